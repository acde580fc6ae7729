"""Power spectra of many windows at once, and the Welch spectrum of a whole file."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray
from music_eval.dsp.units import EPSILON, power_decibels
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

# Makes |FFT|² / length² a mean square: 2 for the negative frequencies, 8/3 for the Hann taper.
HANN_POWER_GAIN = 16 / 3
_SEGMENT = 8192
_SEGMENTS_PER_CALL = 16
_PICTURE_BANDS = 40
_PICTURE_COLUMNS = 160
_PICTURE_LOWEST_HZ = 40.0
_STRIP_HZ = 100.0


def analysed_signals(block: Samples, downmix: bool) -> Samples:
    """Return the channel mean as one row, or the channels themselves where that mean cancels."""
    if not downmix or len(block) == 1:
        return block
    mono: Samples = block[0] + block[1]
    for channel in block[2:]:
        mono += channel
    mono *= 1 / len(block)
    return mono[None]


def power_spectra(tapered: Samples) -> Samples:
    """Return |FFT|² of (signals, windows, frames), averaged over the signals."""
    # With this norm numpy stays in single precision; the default makes it three times slower.
    power: Samples = np.abs(np.fft.rfft(tapered, norm="forward"))
    power *= tapered.shape[-1]
    np.square(power, out=power)
    return power[0] if len(power) == 1 else power.mean(axis=0)


def short_spectra(signals: Samples, length: int, hop: int) -> Samples:
    """Return the power spectra of the whole Hann windows of (signals, frames), one a row."""
    windows = sliding_window_view(signals, length, axis=1)[:, ::hop]
    return power_spectra(windows * _hann(length, signals.dtype))


@lru_cache(maxsize=8)
def _hann(length: int, dtype: np.dtype[Any]) -> Samples:
    return np.hanning(length + 1)[:-1].astype(dtype)


def power_of_two_near(frames: float) -> int:
    """Return a window length of about this many frames that transforms quickly."""
    return 1 << max(1, round(math.log2(frames)))


def rolloff_bin(power: Samples, share: float) -> int:
    """Return the first bin at which the cumulative power reaches `share` of the total."""
    stride = 256
    coarse = np.cumsum(np.add.reduceat(power, np.arange(0, len(power), stride)), dtype=np.float64)
    target = share * coarse[-1]
    group = int(coarse.searchsorted(target))
    fine = np.cumsum(power[group * stride : (group + 1) * stride], dtype=np.float64)
    within = int(fine.searchsorted(target - (coarse[group - 1] if group else 0.0)))
    return group * stride + min(within, len(fine) - 1)


@dataclass(frozen=True)
class Spectrum:
    """A one-sided Welch spectrum, and two coarse spectrograms with the same equal columns.

    `picture_db` is in dBFS on a log-frequency axis. `strips` holds, for each column, the summed
    power of strips that are `strip_hz` wide.
    """

    frequencies_hz: FloatArray
    power: FloatArray
    nyquist_hz: float
    picture_db: FloatArray
    picture_range_hz: tuple[float, float]
    strips: FloatArray
    strip_hz: float

    def rolloff_hz(self, share: float) -> float:
        """Return the frequency below which `share` of the power lies; 0 for silence."""
        if self.power.sum() <= EPSILON:
            return 0.0
        return float(self.frequencies_hz[rolloff_bin(self.power, share)])

    def share_above(self, frequency_hz: float) -> float | None:
        """Return the share of the power at or above a frequency; None above Nyquist."""
        if frequency_hz > self.nyquist_hz:
            return None
        total = self.power.sum()
        return (
            float(self.power[self.frequencies_hz >= frequency_hz].sum() / total)
            if total > EPSILON
            else 0.0
        )


def welch_spectrum(audio: Audio, *, downmix: bool = True) -> Spectrum:
    """Return the mean spectrum of half-overlapping Hann segments, each without its mean."""
    length = min(_SEGMENT, audio.frames)
    hop = length - length // 2
    count = (audio.frames - length) // hop + 1
    taper = _hann(length, audio.dtype)
    frequencies = np.arange(length // 2 + 1) * float(audio.sample_rate) / length
    picture_range = _PICTURE_LOWEST_HZ, min(audio.sample_rate / 2, 24_000.0)
    band_edges = frequencies.searchsorted(np.geomspace(*picture_range, _PICTURE_BANDS + 1))
    band_edges = np.minimum(band_edges, len(frequencies) - 1)
    total = np.zeros(len(frequencies))
    columns = min(count, _PICTURE_COLUMNS)
    column_of = np.arange(count) * columns // count
    picture = np.zeros((columns, _PICTURE_BANDS))
    strip = max(1, round(_STRIP_HZ * length / audio.sample_rate))
    strip_edges = np.arange(0, len(frequencies), strip)
    strips = np.zeros((columns, len(strip_edges) - 1))
    for first in range(0, count, _SEGMENTS_PER_CALL):
        last = min(first + _SEGMENTS_PER_CALL, count)
        signals = analysed_signals(audio.read(first * hop, (last - 1) * hop + length), downmix)
        segments = sliding_window_view(signals, length, axis=1)[:, ::hop]
        centred = segments - segments.mean(axis=2, keepdims=True)
        centred *= taper
        power = power_spectra(centred)
        own = slice(column_of[first], column_of[last - 1] + 1)
        members = column_of[first:last] == np.arange(own.start, own.stop)[:, None]
        by_column = members.astype(power.dtype) @ power
        total += by_column.sum(axis=0)
        picture[own] += np.add.reduceat(by_column, band_edges, axis=1)[:, :-1]
        strips[own] += np.add.reduceat(by_column, strip_edges, axis=1)[:, :-1]
    total[1 : (length + 1) // 2] *= 2
    picture *= HANN_POWER_GAIN / length**2 / np.bincount(column_of)[:, None]
    return Spectrum(
        frequencies,
        total / count,
        audio.sample_rate / 2,
        power_decibels(picture.T),
        picture_range,
        strips,
        strip * audio.sample_rate / length,
    )
