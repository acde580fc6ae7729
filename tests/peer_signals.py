"""Seeded signals, and the values that peer libraries give for them.

tests/extras/ holds the stored values to the libraries themselves.
"""

import json
from pathlib import Path

import numpy as np

_VALUES = Path(__file__).with_name("peer_values.json")
STEM_RATE = 8000
# Name → (seed, rate, channels, frames)
CODEC_CLIPS = {
    "stereo": (0, 44_100, 2, 70_001),
    "mono": (1, 16_000, 1, 24_000),
    "odd_fft": (2, 48_000, 2, 9_600),
}


def stored(section):
    return json.loads(_VALUES.read_text(encoding="utf-8"))[section]


def _coloured(generator, frames, channels, taps):
    """Noise with a spectrum and a swell of its own."""
    white = generator.standard_normal((channels, frames))
    shape = generator.standard_normal(taps) / taps**0.5
    swell = 0.6 + 0.4 * np.sin(np.linspace(0, generator.uniform(5, 20), frames))
    return 0.1 * np.array([np.convolve(row, shape, "same") * swell for row in white]).T


def codec_pair(name):
    """Return (a dulled, noisy and offset copy, its reference, their rate)."""
    seed, rate, channels, frames = CODEC_CLIPS[name]
    generator = np.random.default_rng(seed)
    reference = _coloured(generator, frames, channels, 9) + 0.01
    dulled = 0.8 * reference + 0.15 * np.roll(reference, 1, axis=0)
    audio = dulled + 0.003 * generator.standard_normal(reference.shape) - 0.02
    audio[frames // 2 : frames // 2 + 2500] = 0  # so that every floor counts
    return audio.astype(np.float32), reference.astype(np.float32), rate


def song(names=("vocals", "drums", "bass"), seconds=5.4, channels=2, seed=0):
    """Return (estimates, references) by stem. Each estimate has bleed, an echo and noise.

    The first stem rests in its second second, and the last one's estimate in its fourth.
    """
    generator, frames = np.random.default_rng(seed), round(seconds * STEM_RATE)
    references = {name: _coloured(generator, frames, channels, 5) for name in names}
    references[names[0]][STEM_RATE : 2 * STEM_RATE] = 0
    mixture = sum(references.values())
    estimates = {
        name: 0.8 * own
        + 0.1 * np.roll(own[:, ::-1], 37, axis=0)
        + generator.uniform(0.05, 0.2) * np.roll(mixture - own, 3, axis=0)
        + 0.01 * generator.standard_normal(own.shape)
        for name, own in references.items()
    }
    estimates[names[-1]][3 * STEM_RATE : 4 * STEM_RATE] = 0
    return estimates, references


SONGS = {
    "stereo": {},
    "mono": {"names": ("vocals", "other"), "seconds": 4.0, "channels": 1, "seed": 1},
    "short": {"names": ("vocals", "other"), "seconds": 0.7, "seed": 2},
}


def stem_fields(estimates, references, rate=STEM_RATE):
    """Return the fields of a case."""
    return {
        "stems": {name: (samples, rate) for name, samples in estimates.items()},
        "reference_stems": {name: (samples, rate) for name, samples in references.items()},
    }


def windows_of(found, stems):
    """Return measured windows as museval orders them: (SDR ISR SIR SAR, stems, windows)."""
    return np.array(
        [
            [[row[f"{ratio}_db"] for row in found[f"{stem}.windows"]] for stem in stems]
            for ratio in ("sdr", "isr", "sir", "sar")
        ],
        float,
    )
