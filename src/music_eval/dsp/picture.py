"""A spectrogram for the eye: bands of equal musical width, each as bright as its strongest bin."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.io.pcm import Samples

BANDS = 128
LOWEST_HZ, HIGHEST_HZ = 40.0, 24_000.0
SHADED_DB = (-110.0, -20.0)


def band_peaks(power: Samples, frequencies_hz: FloatArray, top_hz: float) -> Samples:
    """Return (bands, columns) of power that is (columns, bins). Bands above the last bin are 0.

    A sum would drown a thin tone in the noise beside it.
    """
    edges = frequencies_hz.searchsorted(np.geomspace(LOWEST_HZ, top_hz, BANDS + 1))
    peaks = np.maximum.reduceat(power, edges.clip(max=len(frequencies_hz) - 1), axis=1)[:, :-1]
    peaks[:, edges[:-1] >= len(frequencies_hz)] = 0
    return peaks.T
