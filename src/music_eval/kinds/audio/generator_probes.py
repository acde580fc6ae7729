"""Damage of the kinds that music generators and their servers really do."""

from __future__ import annotations

import numpy as np
from numpy.random import Generator

from music_eval.dsp.resample import resample
from music_eval.dsp.spectrum import fast_length
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.probes import AudioProbe, Clipping, Lowpass, last_share, looped

_FROZEN_SECONDS = 0.1
_BURST_SECONDS, _SPIKE_SECONDS = 0.02, 0.0003
_BLOCK_FRAMES, _MARGIN_FRAMES = 1 << 17, 256
# Straight lines between samples dull the top octave unless the samples lie this much closer.
_OVERSAMPLING = 4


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
        samples[last_share(samples, dose) :] = 0
        return samples


class NoiseCollapse(AudioProbe):
    name, doses = "noise_collapse", (0.3, 0.6, 0.9)
    meaning = "this last share is white noise at the level of the music"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        lost = samples[last_share(samples, dose) :]
        if not len(lost):
            return None
        lost[:] = _at_level_of(random.standard_normal(lost.shape, np.float32), samples)
        return samples


def _frozen(moment: Samples, frames: int, random: Generator) -> Samples:
    """Return a sound that holds a moment's spectrum, with random phases and at no set level."""
    size, tapered = fast_length(frames), (moment * np.hanning(len(moment))).astype(np.float32)
    # With `norm`, numpy stays in single precision.
    sizes = np.abs(np.fft.rfft(tapered, size, norm="ortho"))
    spectrum = np.exp(2j * np.pi * random.random(len(sizes), np.float32))
    spectrum *= sizes
    return np.fft.irfft(spectrum, size, norm="ortho")[:frames]


class DroneCollapse(AudioProbe):
    name, doses = "drone_collapse", (0.3, 0.6, 0.9)
    meaning = "this last share holds the spectrum of the 100 ms before it"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        start = last_share(samples, dose)
        last, lost = samples[max(0, start - round(_FROZEN_SECONDS * rate)) : start], samples[start:]
        if not len(lost):
            return None
        lost[:] = _at_level_of(_frozen(last.mean(axis=1), len(lost), random), samples)[:, None]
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
        if dull is not None:
            dull[:middle] = samples[:middle]
        return dull


def _mixed_under(sound: Samples, music: Samples, decibels: float) -> Samples:
    """Return the music with a sound this far below it. Both arrays are changed."""
    sound *= music.std() / (sound.std() or 1) * 10 ** (-decibels / 20)
    music += sound
    return music


class EdgeBurst(AudioProbe):
    name, doses = "edge_burst", (8, 14, 20)
    meaning = "the last 20 ms are noise, this many dB over the music's peak; all is turned down"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        peak, burst = np.abs(samples).max(), samples[-round(_BURST_SECONDS * rate) :]
        samples *= 10 ** (-dose / 20)
        burst[:] = peak * random.uniform(-1, 1, burst.shape)
        return samples


class Spikes(AudioProbe):
    name, doses = "spikes", (1, 3, 9)
    meaning = "this many band-limited spikes, 0.3 ms wide, in music that is turned down by 14 dB"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        peak = np.abs(samples).max()
        samples /= 5
        for place in (np.arange(dose) + random.uniform(0.3, 0.7, int(dose))) / dose:
            at = int(place * len(samples))
            near = np.arange(max(0, at - rate // 200), min(at + rate // 200, len(samples)))
            samples[near] += peak * np.sinc((near - at)[:, None] / rate / _SPIKE_SECONDS)
        return samples


class SteadyTone(AudioProbe):
    name, doses = "steady_tone", (50, 35, 20)
    meaning = "a tone at 7/32 of the rate, this many dB below the music"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        period = np.sin(2 * np.pi * 7 / 32 * np.arange(32))[:, None]
        return _mixed_under(looped(period, len(samples)), samples, dose)


class ToneComb(AudioProbe):
    name, doses = "tone_comb", (40, 30, 20)
    meaning = "the same 20 ms of noise in every frame, this many dB below the music"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        frame = random.standard_normal((max(1, rate // 50), 1))
        return _mixed_under(looped(frame, len(samples)), samples, dose)


class Hiss(AudioProbe):
    name, doses = "hiss", (35, 25, 15)
    meaning = "noise that rises with frequency, this many dB below the music"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        noise = np.diff(random.standard_normal((len(samples) + 1, 1)), axis=0)
        return _mixed_under(noise, samples, dose)


class Splatter(AudioProbe):
    name, doses = "splatter", (0.0001, 0.0005, 0.002)
    meaning = "nothing left above a fifth of the rate, and then this share of samples is clipped"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        dull = Lowpass().change(samples, rate, rate / 5, random)
        return None if dull is None else Clipping().change(dull, rate, dose, random)


class Upsampling(Lowpass):
    name, doses = "upsampling", (32_000, 22_050, 16_000)
    meaning = "resampled to this rate, and back again"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples | None:
        return super().change(samples, rate, dose / 2, random)


class OnePattern(AudioProbe):
    name, doses = "one_pattern", (0.5, 0.75, 1.0)
    meaning = "this last share repeats 2 s from the middle, at another level each time"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        bar = samples[len(samples) // 2 :][: 2 * rate].copy()
        for at in range(last_share(samples, dose), len(samples), len(bar)):
            samples[at : at + len(bar)] = bar[: len(samples) - at] * random.uniform(0.7, 1)
        return samples


class FallAway(AudioProbe):
    name, doses = "fall_away", (0.25, 0.4, 0.6)
    meaning = "this last share falls by 30 dB within half a second"

    def change(self, samples: Samples, rate: int, dose: float, random: Generator) -> Samples:
        lost = samples[last_share(samples, dose) :]
        falling = lost[: rate // 2]
        falling *= 10 ** (-3 * np.arange(len(falling))[:, None] / rate)
        lost[rate // 2 :] *= 10**-1.5
        return samples
