"""A major or minor key from the pitch classes that sound, by correlation with key profiles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.dsp.hearing import Hearing
from music_eval.io.keys import Key

# Temperley's (2007) shares of each scale degree in the Kostka-Payne corpus: major, then minor.
_PROFILES = np.array(
    [
        [0.748, 0.060, 0.488, 0.082, 0.670, 0.460, 0.096, 0.715, 0.104, 0.366, 0.057, 0.400],
        [0.712, 0.084, 0.474, 0.618, 0.049, 0.460, 0.105, 0.747, 0.404, 0.067, 0.133, 0.330],
    ]
)
_KEYS = [Key(tonic, minor) for minor in (False, True) for tonic in range(12)]
_LEAST_CONTRAST, _LEAST_CHANGE, _LEAST_FIT = 0.12, 0.03, 0.5
_FAINTEST_SHARE = 0.01
FEWEST_SECONDS = 3.0


@dataclass(frozen=True)
class KeyEstimate:
    """`key` is None where `doubt` says why. `fits` holds each key's correlation."""

    key: Key | None
    doubt: str
    fits: dict[Key, float]


def estimate_key(heard: Hearing) -> KeyEstimate:
    """Return the key of audio that lasts at least `FEWEST_SECONDS`."""
    # The squares are the notes' amplitudes, in which a loud note outweighs its overtones.
    chroma = np.square(heard.chroma, dtype=np.float32)
    lengths = np.linalg.norm(chroma, axis=1)
    if not (heard.sounding.any() and lengths.any()):
        return KeyEstimate(None, "no pitch is heard", {})
    clear = lengths > _FAINTEST_SHARE * lengths.max()
    frames = chroma[clear] / lengths[clear, None]
    mean = frames.mean(axis=0, dtype=np.float64)
    if mean.std() < _LEAST_CONTRAST * mean.mean() or not heard.is_pitched:
        return KeyEstimate(None, "no pitch class stands out, as in noise", {})
    if 1 - np.median(frames @ mean) / np.linalg.norm(mean) < _LEAST_CHANGE:
        return KeyEstimate(None, "the pitches never change, as in a drone", {})
    fits = {
        key: float(np.corrcoef(mean, np.roll(_PROFILES[int(key.minor)], key.tonic))[0, 1])
        for key in _KEYS
    }
    best = max(_KEYS, key=fits.__getitem__)
    return KeyEstimate(
        best if fits[best] >= _LEAST_FIT else None, "no major or minor key fits", fits
    )


def relation(requested: Key, heard: Key) -> str:
    """Return same, fifth, relative, parallel or other."""
    steps = (heard.tonic - requested.tonic) % 12
    if heard.minor == requested.minor:
        return "same" if not steps else "fifth" if steps in (5, 7) else "other"
    if not steps:
        return "parallel"
    return "relative" if steps == (3 if requested.minor else 9) else "other"
