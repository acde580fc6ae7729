"""Damage of the kinds that music generators and their servers really do."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from music_eval.dsp.resample import resample
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.probes import AudioProbe, Lowpass

_FROZEN_SECONDS = 0.1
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
        lost[:] = _at_level_of(random.standard_normal(lost.shape), samples)
        return samples


class DroneCollapse(AudioProbe):
    name, doses = "drone_collapse", (0.3, 0.6, 0.9)
    meaning = "this last share holds the spectrum of the 100 ms before it"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        start = _last_share(samples, dose)
        last, lost = samples[max(0, start - round(_FROZEN_SECONDS * rate)) : start], samples[start:]
        if not len(lost):
            return None
        sizes = np.abs(np.fft.rfft(last.mean(axis=1) * np.hanning(len(last)), len(lost)))
        drone = np.fft.irfft(sizes * np.exp(2j * np.pi * random.random(len(sizes))), len(lost))
        lost[:] = _at_level_of(drone, samples)[:, None]
        return samples


class PitchDrift(AudioProbe):
    name, doses = "pitch_drift", (25, 50, 100)
    meaning = "played ever slower, to end this many cents flat, and cut to its length"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        speeds = 2 ** (np.linspace(0, -dose, len(samples)) / 1200)
        places = _OVERSAMPLING * (np.cumsum(speeds) - 1)
        for channel in samples.T:
            fine = resample(channel[None], 1, _OVERSAMPLING)[0]
            channel[:] = np.interp(places, np.arange(len(fine)), fine)
        return samples


class LateLowpass(Lowpass):
    name, meaning = "late_lowpass", "nothing left above this many Hz in the second half"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        dull, middle = super().change(samples, rate, dose, random), len(samples) // 2
        return None if dull is None else np.concatenate([samples[:middle], dull[middle:]])
