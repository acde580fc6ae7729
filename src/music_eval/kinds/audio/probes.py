"""Damage for audio."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from music_eval.core.case import Case
from music_eval.core.probe import Probe
from music_eval.dsp.resample import resample
from music_eval.io.audio import open_audio
from music_eval.io.pcm import Samples
from music_eval.io.wav import write_wave_blocks

_AGAINST_REFERENCE = ("pairwise.*", "fidelity.*", "spectral_distances.*")


@dataclass(frozen=True)
class Sound:
    """Read-only samples of shape (frames, channels), at full scale 1.0."""

    samples: Samples
    rate: int


class AudioProbe(Probe):
    """A probe for audio: write `change`. A case without a reference gets its clean audio as one."""

    field = "audio"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        """Return damaged samples of shape (frames, channels). `samples` is yours to change."""
        raise NotImplementedError

    def damage(self, subject: Sound, dose: float, random: Generator) -> Sound | None:
        changed = self.change(subject.samples.copy(), subject.rate, dose, random)
        return None if changed is None else Sound(np.asarray(changed, np.float32), subject.rate)

    def load(self, case: Case, options: Mapping[str, Any]) -> Sound:
        audio = case.load("audio", open_audio)
        audio.check_measurable()
        return Sound(audio.read(0, audio.frames, dtype=np.float32).T, audio.sample_rate)

    def length(self, subject: Sound) -> float:
        return len(subject.samples) / subject.rate

    def is_same(self, subject: Sound, damaged: Sound) -> bool:
        return np.array_equal(subject.samples, damaged.samples)

    def save(self, subject: Sound, stem: Path) -> dict[str, Any]:
        path = stem.with_suffix(".wav")
        samples, step = subject.samples, 1 << 16
        blocks = (samples[at : at + step] for at in range(0, len(samples), step))
        write_wave_blocks(path, blocks, subject.rate, samples.shape[1], floats=True)
        return {"audio": path}

    def completed(self, case: Case) -> Case:
        return case.with_fields(reference=case.get("reference", case["audio"]))


def last_share(samples: Samples, share: float) -> int:
    """Return the frame at which this last share of the samples begins, leaving one before it."""
    return max(1, round(len(samples) * (1 - share)))


def looped(loop: Samples, frames: int) -> Samples:
    """Return a loop played again and again for so many frames."""
    return np.resize(loop, (frames, loop.shape[1]))


class Noise(AudioProbe):
    name, doses, meaning = "noise", (40, 25, 10), "white noise, this many dB below the music"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        level = float(np.sqrt(np.square(samples).mean(dtype=np.float64))) * 10 ** (-dose / 20)
        samples += level * random.standard_normal(samples.shape, np.float32)
        return samples


class Clipping(AudioProbe):
    name, doses, meaning = "clipping", (0.002, 0.02, 0.1), "gain until this share of samples clips"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        ceiling = float(np.quantile(np.abs(samples).ravel("K"), 1 - dose, overwrite_input=True))
        return np.clip(samples / ceiling, -1, 1, out=samples) if ceiling else None


class Dropout(AudioProbe):
    name, doses, meaning = "dropout", (0.25, 0.5, 1.0), "one silent gap of this many seconds"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        frames, margin = round(dose * rate), len(samples) // 5
        if len(samples) - frames <= 2 * margin:
            return None
        samples[random.integers(margin, len(samples) - margin - frames) :][:frames] = 0
        return samples


class Clicks(AudioProbe):
    name, doses, meaning = "clicks", (2, 8, 32), "this many one-sample clicks, as high as the peak"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        places = random.integers(0, len(samples), int(dose))
        samples[places] = -np.copysign(np.abs(samples).max(), samples[places])
        return samples


class Lowpass(AudioProbe):
    name, doses, meaning = "lowpass", (8000, 4000, 1000), "nothing left above this many Hz"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        if 2 * dose >= rate:
            return None
        # Down to twice the cut-off and up again, in a ratio of small numbers.
        kept = max(1, round(1000 * 2 * dose / rate))
        return resample(resample(samples.T, 1000, kept), kept, 1000)[:, : len(samples)].T


class BitCrush(AudioProbe):
    name, doses, meaning = "bit_crush", (10, 7, 4), "rounded to this many bits below the peak"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        step = float(np.abs(samples).max()) / 2 ** (dose - 1)
        if not step:
            return None
        samples /= step
        return np.multiply(np.rint(samples, out=samples), step, out=samples)


class LoopCollapse(AudioProbe):
    name, doses = "loop_collapse", (0.3, 0.6, 0.9)
    meaning = "this last share repeats the 2 s before it"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        start = last_share(samples, dose)
        loop = samples[max(0, start - 2 * rate) : start]
        samples[start:] = looped(loop, len(samples) - start)
        return samples


class SegmentShuffle(AudioProbe):
    name, doses, meaning = "segment_shuffle", (0.3, 0.6, 1.0), "this share of 1 s pieces is moved"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        count = len(samples) // rate
        pieces = samples[: count * rate].reshape(count, rate, samples.shape[1])
        moved = random.permutation(count)[: round(dose * count)]
        pieces[moved] = pieces[np.roll(moved, 1)]
        return samples


class Truncation(AudioProbe):
    name, doses, meaning = "truncation", (0.1, 0.3, 0.6), "this last share is cut off"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        return samples[: last_share(samples, dose)]


class DeadChannel(AudioProbe):
    name, doses = "dead_channel", (0.3, 0.6, 1.0)
    meaning = "the last channel is silent for this last share"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        samples[round(len(samples) * (1 - dose)) :, -1] = 0
        return samples if samples.shape[1] > 1 else None


class Detune(AudioProbe):
    name, doses = "detune", (10, 25, 50)
    meaning = "played this many cents flat, so slower too, and cut to its length"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        return resample(samples.T, 1000, round(1000 * 2 ** (dose / 1200)))[:, : len(samples)].T


class Polarity(AudioProbe):
    name, doses, meaning, is_control = "polarity", (1,), "every sample changes sign", True
    exempt = (*_AGAINST_REFERENCE, "*.dc_offset")

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        return -samples


class ChannelSwap(AudioProbe):
    name, doses, meaning, is_control = "channel_swap", (1,), "left and right change places", True
    exempt = _AGAINST_REFERENCE

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        return samples[:, ::-1] if samples.shape[1] == 2 else None
