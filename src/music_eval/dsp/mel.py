"""Mel bands, and the log-mel spectrogram that chart measures are defined on."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray
from music_eval.dsp.resample import read_resampled, resampled_frames
from music_eval.dsp.windows import periodic_hann
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

RATE_HZ, WINDOW, HOP, BANDS = 22_050, 2048, 256, 128
FRAMES_PER_SECOND = RATE_HZ / HOP
_LOWEST_HZ = 20.0
_FRAMES_AT_ONCE = 1024
# Slaney's scale: linear up to 1 kHz, which is mel 15, and logarithmic above.
_LOG_STEP = np.log(6.4) / 27
# A band covers few bins, so small products of neighbouring bands skip most of the zeros.
_BANDS_PER_PRODUCT = 16


def _mel(hz: float) -> float:
    return hz * 3 / 200 if hz < 1000 else 15 + float(np.log(hz / 1000) / _LOG_STEP)


class MelBands:
    """Triangles of equal area on Slaney's scale, by default up to the Nyquist frequency.

    Attributes
    ----------
    weights : of shape (bins, bands), for an FFT of `size`
    """

    def __init__(
        self,
        rate: int,
        size: int,
        count: int,
        lowest_hz: float = 0.0,
        highest_hz: float | None = None,
    ) -> None:
        mels = np.linspace(_mel(lowest_hz), _mel(highest_hz or rate / 2), count + 2)
        edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(_LOG_STEP * (mels - 15)))
        low, centre, high = edges[:-2], edges[1:-1], edges[2:]
        bins = np.fft.rfftfreq(size, 1 / rate)[:, None]
        triangles = np.minimum((bins - low) / (centre - low), (high - bins) / (high - centre))
        self.weights = (np.maximum(0, triangles) * 2 / (high - low)).astype(np.float32)
        self.centres_hz: FloatArray = centre
        self._products = []
        for first in range(0, count, _BANDS_PER_PRODUCT):
            bands = slice(first, first + _BANDS_PER_PRODUCT)
            covered = slice(*bins[:, 0].searchsorted([low[first], high[bands][-1]]))
            self._products.append((covered, bands, self.weights[covered, bands].copy()))

    def of(self, spectra: Samples) -> Samples:
        """Return the bands of spectra whose last axis is the bins."""
        rows = spectra.reshape(-1, len(self.weights))
        mel = np.empty((len(rows), len(self.centres_hz)), rows.dtype)
        for covered, bands, weights in self._products:
            np.matmul(rows[:, covered], weights, out=mel[:, bands])
        return mel.reshape(*spectra.shape[:-1], -1)


mel_bands = lru_cache(maxsize=16)(MelBands)


def log_mel(audio: Audio) -> NDArray[np.float16]:
    """Return ln(power + 1e-5) of the channels' mean, of shape (128, frames), frames centred."""
    count = 1 + resampled_frames(audio.frames, audio.sample_rate, RATE_HZ) // HOP
    hann = periodic_hann(WINDOW).astype(np.float32)
    weights = mel_bands(RATE_HZ, WINDOW, BANDS, _LOWEST_HZ).weights
    mel = np.empty((BANDS, count), np.float16)
    for first in range(0, count, _FRAMES_AT_ONCE):
        frames = min(_FRAMES_AT_ONCE, count - first)
        start, length = first * HOP - WINDOW // 2, (frames - 1) * HOP + WINDOW
        samples = read_resampled(audio, RATE_HZ, max(start, 0), start + length, mono=True)[0]
        lead = max(0, -start)
        padded = np.pad(samples, (lead, length - lead - len(samples)))
        spectra = np.fft.rfft(sliding_window_view(padded, WINDOW)[::HOP] * hann)
        power = spectra.real**2 + spectra.imag**2
        mel[:, first : first + frames] = np.log(power @ weights + 1e-5).T
    return mel
