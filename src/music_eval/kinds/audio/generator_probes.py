"""Damage of the kinds that music generators and their servers really do."""

from __future__ import annotations

import math

import numpy as np
from numpy.random import Generator

from music_eval.dsp.resample import resample
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.probes import AudioProbe, Lowpass

_FROZEN_SECONDS = 0.1
_BLOCK_FRAMES, _MARGIN_FRAMES = 1 << 17, 256
# Straight lines between samples dull the top octave unless the samples lie this much closer.
_OVERSAMPLING = 4


def _last_share(samples: Samples, share: float) -> int:
    """Return the frame at which this last share of the samples begins, leaving one before it."""
    return max(1, round(len(samples) * (1 - share)))


def _at_level_of(sound: Samples, music: Samples) -> Samples:
    return sound * (music.std() / (sound.std() or 1))


class Interruption(AudioProbe):
    name, doses = "interruption", (0.025, 0.08, 0.25)
    meaning = "one sample is held for this many seconds, as when a buffer is lost"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        frames, margin = round(dose * rate), len(samples) // 5
        if len(samples) < 2 * frames:
            return None
        start = random.integers(margin, len(samples) // 2)
        samples[start : start + frames] = samples[start]
        return samples


class LateStart(AudioProbe):
    name, doses, meaning = "late_start", (0.1, 0.3, 0.6), "this first share is silent"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        samples[: round(dose * len(samples))] = 0
        return samples


class PaddedCut(AudioProbe):
    name, doses, meaning = "padded_cut", (0.1, 0.3, 0.6), "this last share is silent"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        samples[_last_share(samples, dose) :] = 0
        return samples


class NoiseCollapse(AudioProbe):
    name, doses = "noise_collapse", (0.3, 0.6, 0.9)
    meaning = "this last share is white noise at the level of the music"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        lost = samples[_last_share(samples, dose) :]
        if not len(lost):
            return None
        lost[:] = _at_level_of(random.standard_normal(lost.shape, np.float32), samples)
        return samples


class DroneCollapse(AudioProbe):
    name, doses = "drone_collapse", (0.3, 0.6, 0.9)
    meaning = "this last share holds the spectrum of the 100 ms before it"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        start = _last_share(samples, dose)
        last, lost = samples[max(0, start - round(_FROZEN_SECONDS * rate)) : start], samples[start:]
        if not len(lost):
            return None
        # A transform whose length has a large prime factor takes many times the time and memory.
        size = min(
            own << max(0, math.ceil(math.log2(len(lost) / own))) for own in (1, 3, 5, 9, 15, 225)
        )
        frozen = (last.mean(axis=1) * np.hanning(len(last))).astype(np.float32)
        sizes = np.abs(np.fft.rfft(frozen, size))
        phases = np.exp(2j * np.pi * random.random(len(sizes), np.float32))
        lost[:] = _at_level_of(np.fft.irfft(sizes * phases, size)[: len(lost)], samples)[:, None]
        return samples


class PitchDrift(AudioProbe):
    name, doses = "pitch_drift", (25, 50, 100)
    meaning = "played ever slower, to end this many cents flat, and cut to its length"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        played, reached = np.empty_like(samples), -1.0
        for at in range(0, len(samples), _BLOCK_FRAMES):
            frames = np.arange(at, min(at + _BLOCK_FRAMES, len(samples)))
            places = reached + np.cumsum(2 ** (-dose * frames / max(1, len(samples) - 1) / 1200))
            first, reached = max(0, int(places[0]) - _MARGIN_FRAMES), places[-1]
            fine = resample(samples[first : int(reached) + _MARGIN_FRAMES].T, 1, _OVERSAMPLING)
            for channel, own in enumerate(fine):
                heard = np.interp(_OVERSAMPLING * (places - first), np.arange(len(own)), own)
                played[frames, channel] = heard
        return played


class LateLowpass(Lowpass):
    name, meaning = "late_lowpass", "nothing left above this many Hz in the second half"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        dull, middle = super().change(samples, rate, dose, random), len(samples) // 2
        return None if dull is None else np.concatenate([samples[:middle], dull[middle:]])
