"""True peak by the 49-tap interpolator of libebur128: 4× below 96 kHz, 2× below 192 kHz."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray
from music_eval.io.audio import Audio

_ROW = 32
_TAPS = 49


def oversampling(sample_rate: int) -> int:
    """Return the factor by which audio at this rate is interpolated."""
    return 4 if sample_rate < 96_000 else 2 if sample_rate < 192_000 else 1


@cache
def _interpolator(factor: int) -> FloatArray:
    """Return the matrix from a row, led by its history, to the values between its samples."""
    tap = np.arange(_TAPS)
    taps = np.sinc((tap - 24) / factor) * (1 - np.cos(2 * np.pi * tap / 48)) / 2
    history = (_TAPS - 1) // factor
    matrix = np.zeros((history + _ROW, factor - 1, _ROW))
    for phase in range(1, factor):
        weights = taps[phase::factor][::-1]
        for position in range(_ROW):
            matrix[position + 1 : position + 1 + history, phase - 1, position] = weights
    return matrix.reshape(history + _ROW, -1)


def true_peaks(audio: Audio, sample_peaks: FloatArray) -> FloatArray:
    """Return each channel's largest interpolated amplitude, never below its sample peak.

    No output exceeds the largest input times the filter's gain, so only rows near a sample
    that could raise the peak are interpolated. The result is the same as for all rows.
    """
    peaks = np.array(sample_peaks, np.float64)
    factor = oversampling(audio.sample_rate)
    if factor == 1:
        return peaks
    matrix = _interpolator(factor).astype(audio.dtype)
    gain = float(np.abs(matrix).sum(axis=0).max())
    history = len(matrix) - _ROW
    size = -(-min(audio.block_frames, audio.frames + history) // _ROW) * _ROW
    for start in range(0, audio.frames + history, size):
        for channel, samples in enumerate(audio.read_padded(start - _ROW, start + size)):
            loud = np.packbits(np.abs(samples) > float(peaks[channel]) / gain).view(np.uint32)
            rows = np.flatnonzero(loud[1:] | loud[:-1])
            if len(rows):
                inputs = sliding_window_view(samples[_ROW - history :], len(matrix))[::_ROW]
                between = inputs[rows] @ matrix
                peaks[channel] = max(peaks[channel], between.max(), -between.min())
    return peaks
