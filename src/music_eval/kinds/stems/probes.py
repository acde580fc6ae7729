"""Damage for separated stems."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.probe import Probe
from music_eval.dsp.units import amplitude_of
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples
from music_eval.io.wav import write_wave
from music_eval.kinds.stems.cases import REFERENCE_STEMS, STEMS
from music_eval.kinds.stems.names import groups_of
from music_eval.kinds.stems.song import load_song

_BAND_CENTRE_HZ = 300.0


@dataclass(frozen=True)
class Stems:
    """Samples of shape (channels, frames) by stem, all of one format and length."""

    estimates: Mapping[str, Samples]
    references: Mapping[str, Samples]
    rate: int


def _whole(audio: Audio) -> Samples:
    return audio.read(0, audio.frames, dtype=np.float32)


def _stems_of(case: Case) -> Stems:
    song = load_song(case)
    if song.absent:
        raise Unmeasurable(next(iter(song.absent.values())))
    return Stems(
        {name: _whole(estimate) for name, (estimate, _) in song.pairs.items()},
        {name: _whole(reference) for name, (_, reference) in song.pairs.items()},
        next(iter(song.pairs.values()))[1].sample_rate,
    )


class StemProbe(Probe):
    """A probe for stems: write `change`. A case without references gets its own stems as them."""

    field = STEMS.name

    def change(self, name: str, stems: Stems, dose: float) -> Samples:
        """Return the damaged estimate of one stem."""
        raise NotImplementedError

    def damage(self, subject: Stems, dose: float, random: Generator) -> Stems:
        changed = {name: self.change(name, subject, dose) for name in subject.estimates}
        return replace(subject, estimates=changed)

    def completed(self, case: Case) -> Case:
        return case.with_fields(reference_stems=case.get(REFERENCE_STEMS, case[STEMS]))

    def load(self, case: Case, options: Mapping[str, Any]) -> Stems:
        return case.derive(_stems_of)

    def length(self, subject: Stems) -> float:
        return next(iter(subject.estimates.values())).shape[1] / subject.rate

    def is_same(self, subject: Stems, damaged: Stems) -> bool:
        return all(
            np.array_equal(own, damaged.estimates[n]) for n, own in subject.estimates.items()
        )

    def save(self, subject: Stems, stem: Path) -> dict[str, object]:
        paths = {}
        for number, (name, samples) in enumerate(subject.estimates.items(), 1):
            paths[name] = stem.with_name(f"{stem.name}-stem-{number}.wav")
            write_wave(paths[name], samples.T, subject.rate, floats=True)
        return {self.field: paths}


class Bleed(StemProbe):
    name, doses = "bleed", (30, 20, 10)
    meaning = "the other true stems leak into each estimate, this many dB down"

    def change(self, name: str, stems: Stems, dose: float) -> Samples:
        group = next(group for group, own in groups_of(list(stems.references)) if name in own)
        others = sum(stems.references[other] for other in group if other != name)
        return stems.estimates[name] + amplitude_of(-dose) * others


class MissingBands(StemProbe):
    name, doses = "missing_bands", (1, 2.5, 5)
    meaning = "each estimate loses this many octaves around 300 Hz"

    def change(self, name: str, stems: Stems, dose: float) -> Samples:
        samples = stems.estimates[name]
        size = 1 << (samples.shape[1] - 1).bit_length()
        spectrum, hz = np.fft.rfft(samples, size), np.fft.rfftfreq(size, 1 / stems.rate)
        low, high = _BAND_CENTRE_HZ / 2 ** (dose / 2), _BAND_CENTRE_HZ * 2 ** (dose / 2)
        spectrum[:, (low <= hz) & (hz <= high)] = 0
        return np.fft.irfft(spectrum, size)[:, : samples.shape[1]].astype(np.float32)
