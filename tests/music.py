"""Mono music of shape (frames,) whose notes, beats and faults are known."""

import numpy as np

RATE = 16_000


def plucks(seconds, seed=0, cents=lambda at: 0.0, rate=RATE):
    """Overlapping notes of a scale at uneven times. `cents` gives the tuning at a time."""
    random, time = np.random.default_rng(seed), np.arange(rate) / rate
    envelope = np.exp(-3 * time) * np.minimum(1, np.minimum(200 * time, 10 * time[::-1]))
    sound, at = np.zeros(round((seconds + 1) * rate) + 1), 0.0
    while at < seconds:
        hz = 220 * 2 ** ((random.choice([0, 2, 3, 5, 7, 10, 12, 14, 15]) + cents(at) / 100) / 12)
        note = sum(np.sin(2 * np.pi * n * hz * time) / n**2 for n in (1, 2, 4))
        sound[round(at * rate) :][:rate] += random.uniform(0.05, 0.1) * envelope * note
        at += random.uniform(0.12, 0.3)
    return sound[: round(seconds * rate)]


def hiss(seconds, size=0.05, seed=0):
    return size * np.random.default_rng(seed).standard_normal(round(seconds * RATE))


def sine(seconds, hz=250.0, size=0.2):
    return size * np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE)) / RATE)


def beats(seconds, period=0.5):
    """Bursts of fresh noise that die away to a bed 20 dB under them."""
    return hiss(seconds, 0.2) * (
        0.1 + np.exp(-30 * (np.arange(round(seconds * RATE)) / RATE % period))
    )


def below(sound, hz, rate=RATE):
    """Return the sound after a brick wall, which the product's resampler plays no part in."""
    return np.fft.irfft(np.fft.rfft(sound) * (np.fft.rfftfreq(len(sound), 1 / rate) < hz))


def muted(sound, start, seconds, ramp=0.0):
    """Return a copy with a silent gap, faded into and out of over `ramp` seconds."""
    first, frames = round(start * RATE), np.arange(len(sound))
    outside = np.maximum(first - frames, frames + 1 - first - round(seconds * RATE))
    return sound * np.clip(outside / max(ramp * RATE, 1), 0, 1)
