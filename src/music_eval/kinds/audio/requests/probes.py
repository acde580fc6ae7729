"""Damage that makes audio depart from a request. Each fits only the cases that make one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from music_eval.core.case import Case
from music_eval.dsp.windows import periodic_hann
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.probes import AudioProbe, Sound

_GRAIN_SECONDS, _SWELL_SECONDS = 0.2, 3.7


def _regrained(samples: Samples, rate: int, *, speed: float = 1, pitch: float = 1) -> Samples:
    """Return audio of the same length whose speed and pitch are changed apart, grain by grain."""
    hop = max(1, round(_GRAIN_SECONDS * rate / 2))
    offsets, window = np.arange(-hop, hop), periodic_hann(2 * hop)[:, None]
    samples = np.ascontiguousarray(samples)  # or `take` would copy all of it for each grain
    out = np.zeros((len(samples) + 4 * hop, samples.shape[1]), np.float32)
    for centre in range(0, len(samples) + hop, hop):
        whole, part = np.divmod(centre * speed + offsets * pitch, 1)
        low, high = (samples.take(whole.astype(np.intp) + n, 0, mode="clip") for n in (0, 1))
        out[centre : centre + 2 * hop] += window * (low + part[:, None] * (high - low))
    return out[hop : hop + len(samples)]


class RequestProbe(AudioProbe):
    requests: Sequence[str] = ()

    def covers(self, case: Case) -> bool:
        return super().covers(case) and any(field in case for field in self.requests)


class WrongKey(RequestProbe):
    name, doses = "wrong_key", (0.25, 0.5, 1)
    meaning = "this last share of the audio is a semitone higher, at the same speed"
    requests = ("chords", "melody", "accompanies", "key")

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        first = round(len(samples) * (1 - dose))
        samples[first:] = _regrained(samples, rate, pitch=2 ** (1 / 12))[first:]
        return samples


class Dragging(RequestProbe):
    name, doses = "dragging", (0.5, 2, 8)
    meaning = "played this many per cent slower at the same pitch, and cut to its length"
    requests = ("beats", "tempo_bpm", "chords", "melody", "accompanies", "original")

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        return _regrained(samples, rate, speed=1 - dose / 100)


class Swell(RequestProbe):
    name, doses, requests = "swell", (3, 10, 30), ("dynamics",)
    meaning = f"the level sinks by this many dB and rises again, every {_SWELL_SECONDS} s"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        depth = np.sin(np.pi * np.arange(len(samples)) / rate / _SWELL_SECONDS) ** 2
        return samples * 10 ** (-dose * depth[:, None] / 20)


class Repaint(RequestProbe):
    name, doses, requests = "repaint", (0.1, 0.3, 1), ("original",)
    meaning = "this share of each second is replaced by the clip played backwards, and higher"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        is_new = np.arange(len(samples)) % rate < dose * rate
        return np.where(is_new[:, None], _regrained(samples[::-1], rate, pitch=1.3), samples)


@dataclass(frozen=True)
class _Joined(Sound):
    joins_seconds: Sequence[float]


class RoughJoin(RequestProbe):
    name, doses, requests = "rough_join", (3, 9, 24), ("joins_seconds",)
    meaning = "every second piece between the joins is this many dB quieter"

    def load(self, case: Case, options: Mapping[str, Any]) -> Sound:
        sound = super().load(case, options)
        return _Joined(sound.samples, sound.rate, case["joins_seconds"])

    def damage(self, subject: Any, dose: float, random: Generator) -> Sound:
        seconds = np.arange(len(subject.samples)) / subject.rate
        is_quiet = np.searchsorted(subject.joins_seconds, seconds, "right") % 2
        gains = (10 ** (-dose * is_quiet / 20)).astype(np.float32)
        damaged: Sound = replace(subject, samples=subject.samples * gains[:, None])
        return damaged
