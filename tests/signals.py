"""Test signals, of shape (frames, channels)."""

import numpy as np

RATE = 48_000


def tone(seconds, level_dbfs=-20.0, hz=1000.0, rate=RATE, channels=2, phase_degrees=0.0):
    time = np.arange(round(seconds * rate)) / rate
    wave = 10 ** (level_dbfs / 20) * np.sin(2 * np.pi * hz * time + np.radians(phase_degrees))
    return np.repeat(wave[:, None], channels, axis=1)


def noise(seconds, size=0.1, rate=RATE, channels=2, seed=0):
    return size * np.random.default_rng(seed).standard_normal((round(seconds * rate), channels))


def melody(seconds, rate=RATE, seed=0):
    """Smooth notes of random pitch and level, which repeat nowhere."""
    generator = np.random.default_rng(seed)
    time = np.arange(rate // 4) / rate
    notes = [
        np.outer(
            np.sin(2 * np.pi * generator.uniform(100, 2000) * time) * np.hanning(len(time)) ** 0.5,
            generator.uniform(0.1, 0.4, 2),
        )
        for _ in range(int(seconds * 4) + 1)
    ]
    return np.concatenate(notes)[: round(seconds * rate)]
