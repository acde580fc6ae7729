"""MUSHRA's anchors: the reference through a low-pass filter, with no delay."""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray
from music_eval.io.audio import Audio, open_audio
from music_eval.listening.study import LOW_ANCHOR, MID_ANCHOR

CUTOFFS_HZ = {LOW_ANCHOR: 3500, MID_ANCHOR: 7000}
# ITU-R BS.1534 wants the 3.5 kHz filter flat within 0.1 dB, 25 dB down at 4 kHz and 50 dB down at
# 4.5 kHz. Ours is 60 dB down from 4 kHz on, and the 7 kHz filter is the same an octave higher.
_STOP_RATIO = 4000 / 3500
_ATTENUATION_DB = 62.0
_BLOCK_TAPS = 8  # blocks this much longer than the filter are the quickest


def _taps(cutoff_hz: float, sample_rate: int) -> FloatArray:
    """Return a windowed sinc of odd length, by Kaiser's formulas for its length and shape."""
    width = (_STOP_RATIO - 1) * cutoff_hz / sample_rate
    middle = min(0.5, cutoff_hz / sample_rate + width / 2)
    half = math.ceil((_ATTENUATION_DB - 7.95) / (2.285 * 2 * math.pi * width) / 2)
    window = np.kaiser(2 * half + 1, 0.1102 * (_ATTENUATION_DB - 8.7))
    return 2 * middle * np.sinc(2 * middle * np.arange(-half, half + 1)) * window


def low_passed(audio: Audio, cutoff_hz: float) -> Audio:
    """Return the audio without what lies above `cutoff_hz`, at the same length and timing."""
    taps = _taps(cutoff_hz, audio.sample_rate)
    delay = len(taps) // 2
    size = 1 << (_BLOCK_TAPS * len(taps)).bit_length()
    step, response = size - 2 * delay, np.fft.rfft(taps.astype(audio.dtype), size)
    # Overlap-save: the start of each block wraps around, and is dropped.
    padded = audio.read_padded(-delay, audio.frames + size)
    blocks = sliding_window_view(padded, size, axis=1)[:, ::step]
    filtered = np.fft.irfft(np.fft.rfft(blocks) * response, size)[:, :, 2 * delay :]
    return open_audio(
        (filtered.reshape(audio.channels, -1)[:, : audio.frames].T, audio.sample_rate)
    )
