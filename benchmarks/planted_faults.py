"""Faults to plant in real recordings, written apart from the probes and the detectors.

Each changes samples of shape (frames, channels) in place, from frame `at` on.
"""

import subprocess

import numpy as np

from music_eval.io.wav import write_wave

HOLE_FILLS = ("zeros", "dither", "held")


def rms(samples):
    return float(np.sqrt(np.mean(np.square(samples))))


def hole(samples, at, frames, fill, random):
    gap = samples[at : at + frames]
    gap[:] = samples[at - 1] if fill == "held" else 0
    if fill == "dither":
        gap += random.triangular(-1, 0, 1, gap.shape) / 32768


def clipping(samples, at, frames, share):
    """Raise the level until this share of the samples is beyond full scale, and cut them off."""
    part = samples[at : at + frames]
    part[:] = np.clip(part / np.quantile(np.abs(part), 1 - share), -1, 1)


def _random_phases(part, magnitudes, random):
    """Fill `part` with steady noise of this spectrum, at the level that it had."""
    phases = np.exp(2j * np.pi * random.random(len(magnitudes)))
    sound = np.fft.irfft(magnitudes * phases, len(part))
    part[:] = np.clip(sound * rms(part) / rms(sound), -1, 1)[:, None]


def noise(samples, at, frames, slope, random):
    """A slope of 0 is white, 1 pink and 2 brown."""
    bins = np.maximum(np.arange(frames // 2 + 1), 400)
    _random_phases(samples[at : at + frames], bins ** (-slope / 2), random)


def drone(samples, at, frames, window, tones, random):
    """Freeze the spectrum of the `window` frames before: as shaped noise, or as steady tones."""
    frozen = np.abs(np.fft.rfft(samples[at - window : at].mean(axis=1) * np.hanning(window)))
    places = np.arange(len(frozen)) * frames / window
    magnitudes = np.interp(np.arange(frames // 2 + 1), places, frozen)
    if tones:
        peaks = 1 + np.flatnonzero((frozen[1:-1] > frozen[:-2]) & (frozen[1:-1] > frozen[2:]))
        magnitudes[:] = 0
        magnitudes[places[peaks].astype(int)] = frozen[peaks]
    _random_phases(samples[at : at + frames], magnitudes, random)


def loop(samples, at, frames, period, random):
    """Repeat the `period` frames before, under fresh noise 40 dB down."""
    looped = samples[at - period : at][np.arange(frames) % period]
    samples[at : at + frames] = looped + 0.01 * rms(looped) * random.standard_normal(looped.shape)


def drifted(samples, cents):
    """Return the samples played ever faster or slower, to end this many cents away."""
    places = np.cumsum(2 ** (np.linspace(0, cents, len(samples)) / 1200))
    places = places[places < len(samples) - 1]
    whole, part = places.astype(int), (places % 1).astype(np.float32)[:, None]
    return samples[whole] * (1 - part) + samples[whole + 1] * part


def through_mp3(samples, rate, path):
    """Write the samples as an MP3 file of 128 kbit/s, and return its path."""
    wave, coded = path.with_suffix(".wav"), path.with_suffix(".mp3")
    write_wave(wave, samples, rate, floats=True)
    subprocess.run(
        ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", wave, "-b:a", "128k", coded], check=True
    )
    wave.unlink()
    return coded
