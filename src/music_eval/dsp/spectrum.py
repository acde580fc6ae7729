"""Power spectra of many windows at once, and the Welch spectrum of a whole file."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike, NDArray

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.dsp.picture import HIGHEST_HZ, LOWEST_HZ, band_peaks
from music_eval.dsp.units import EPSILON, power_decibels, spectral_decibels
from music_eval.dsp.windows import periodic_hann
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

# Makes |FFT|² / length² a mean square: 2 for the negative frequencies, 8/3 for the Hann taper.
HANN_POWER_GAIN = 16 / 3
_SEGMENT = 8192
_SEGMENTS_PER_CALL = 32
_PICTURE_COLUMNS = 160
_HANN_BANDWIDTH_BINS = 1.5  # over which a tone's power is spread
_STRIP_HZ = 100.0
_STRETCHES = 32
_MOST_MOMENTS = 4096
_SEMITONE_EDGES_HZ = 440 * 2 ** ((np.arange(-24, 70) - 0.5) / 12)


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
    return periodic_hann(length).astype(dtype)


def power_of_two_near(frames: float) -> int:
    """Return a window length of about this many frames that transforms quickly."""
    return 1 << max(1, round(math.log2(frames)))


def fast_length(least: int) -> int:
    """Return the smallest even length of at least this size that has no prime factor above 5.

    A transform whose length has a large prime factor takes many times the time and memory.
    """
    odd = (3**threes * 5**fives for threes in range(6) for fives in range(5))
    return min(factor << max(1, (-(-least // factor) - 1).bit_length()) for factor in odd)


def autocorrelation(values: FloatArray) -> FloatArray:
    """Return the sum of the products of values with themselves, at each lag from 0 up."""
    return np.fft.irfft(np.abs(np.fft.rfft(values, 2 * len(values))) ** 2)[: len(values)]


def rolloff_bin(power: Samples, share: float) -> int:
    """Return the first bin at which the cumulative power reaches `share` of the total."""
    stride = 256
    coarse = np.cumsum(np.add.reduceat(power, np.arange(0, len(power), stride)), dtype=np.float64)
    target = share * coarse[-1]
    group = int(coarse.searchsorted(target))
    fine = np.cumsum(power[group * stride : (group + 1) * stride], dtype=np.float64)
    within = int(fine.searchsorted(target - (coarse[group - 1] if group else 0.0)))
    return group * stride + min(within, len(fine) - 1)


def _is_sounding(spectra: Samples) -> NDArray[np.bool_]:
    totals = spectra.sum(axis=1)
    sounding: NDArray[np.bool_] = totals >= 1e-4 * totals.max()
    return sounding


@dataclass(frozen=True)
class Moments:
    """The mean square in semitone bands from 107 Hz up, of shape (moments, bands).

    A moment is one segment, or in long audio the mean of several, so memory stays flat.
    """

    power: Samples
    edges_hz: FloatArray
    first_seconds: float
    hop_seconds: float

    @property
    def seconds(self) -> FloatArray:
        """The middle of each moment."""
        return self.first_seconds + self.hop_seconds * np.arange(len(self.power))

    @cached_property
    def sounding(self) -> NDArray[np.bool_]:
        """Which moments lie within 40 dB of the loudest."""
        return _is_sounding(self.power)

    @property
    def sounding_span(self) -> slice:
        """The moments without the silence at either end."""
        own = np.flatnonzero(self.sounding)
        return slice(own[0], own[-1] + 1)

    def between(self, low_hz: float, high_hz: float) -> Samples:
        """Return the bands that lie wholly within a range."""
        return self.power[:, (self.edges_hz[:-1] >= low_hz) & (self.edges_hz[1:] <= high_hz)]


@dataclass(frozen=True)
class Spectrum:
    """A one-sided Welch spectrum, and the same segments pooled in four other ways.

    Attributes
    ----------
    picture_db : a spectrogram of peaks in dBFS, on a log-frequency axis
    strips : for each column of the picture, the summed power of strips that are `strip_hz` wide
    stretches : the mean square in every bin, for up to 32 equal stretches of the audio
    """

    frequencies_hz: FloatArray
    power: FloatArray
    nyquist_hz: float
    picture_db: FloatArray
    picture_range_hz: tuple[float, float]
    strips: FloatArray
    strip_hz: float
    stretches: Samples
    moments: Moments

    @property
    def bin_hz(self) -> float:
        return float(self.frequencies_hz[1]) if len(self.frequencies_hz) > 1 else self.nyquist_hz

    @cached_property
    def sounding(self) -> Samples:
        """The stretches within 40 dB of the loudest."""
        return self.stretches[_is_sounding(self.stretches)]

    @cached_property
    def usual_dbfs(self) -> float:
        """The level of the music: the median of the sounding stretches."""
        return float(spectral_decibels(np.sort(self.sounding.sum(axis=1))[len(self.sounding) // 2]))

    @cached_property
    def usual(self) -> Samples:
        """Each bin's median over the sounding stretches. No note or click shows in it."""
        return np.sort(np.ascontiguousarray(self.sounding.T))[:, (len(self.sounding) - 1) // 2]

    def rolloff_hz(self, share: float) -> float:
        """Return the frequency below which `share` of the power lies; 0 for silence."""
        if self.power.sum() <= EPSILON:
            return 0.0
        return float(self.frequencies_hz[rolloff_bin(self.power, share)])

    def share_above(self, frequency_hz: float) -> float | None:
        """Return the share of the power at or above a frequency; None above Nyquist."""
        if frequency_hz > self.nyquist_hz:
            return None
        total, above = self.power.sum(), self.power[self.frequencies_hz >= frequency_hz].sum()
        return float(above / total) if total > EPSILON else 0.0


class _Pool:
    """Sums consecutive rows into at most `most` equal groups."""

    def __init__(self, count: int, most: int, width: int, dtype: DTypeLike) -> None:
        self._group_of = np.arange(count) * min(count, most) // count
        self.sums = np.zeros((min(count, most), width), dtype)

    def add(self, first: int, rows: Samples) -> None:
        groups = self._group_of[first : first + len(rows)]
        own = slice(groups[0], groups[-1] + 1)
        if own.stop - own.start < len(rows):
            rows = (groups == np.arange(own.start, own.stop)[:, None]).astype(rows.dtype) @ rows
        self.sums[own] += rows

    def means(self, scale: float) -> Samples:
        factors = (scale / np.bincount(self._group_of)).astype(self.sums.dtype)
        means: Samples = self.sums * factors[:, None]
        return means


def _band_sums(power: Samples, edges: IntArray) -> Samples:
    return np.add.reduceat(power, edges, axis=1)[:, :-1]


def welch_spectrum(audio: Audio, *, downmix: bool = True) -> Spectrum:
    """Return the mean spectrum of half-overlapping Hann segments, each without its mean."""
    length, rate = min(_SEGMENT, audio.frames), audio.sample_rate
    hop = length - length // 2
    count = (audio.frames - length) // hop + 1
    taper = _hann(length, audio.dtype)
    frequencies = np.arange(length // 2 + 1) * float(rate) / length
    bins = len(frequencies)
    semitones = sorted({0, *frequencies.searchsorted(_SEMITONE_EDGES_HZ).clip(max=bins - 1)})
    note_edges = np.array(semitones[len(semitones) > 1 :], np.intp)
    columns = _Pool(count, _PICTURE_COLUMNS, bins, audio.dtype)
    moments = _Pool(count, _MOST_MOMENTS, len(note_edges) - 1, audio.dtype)
    for first in range(0, count, _SEGMENTS_PER_CALL):
        last = min(first + _SEGMENTS_PER_CALL, count)
        signals = analysed_signals(audio.read(first * hop, (last - 1) * hop + length), downmix)
        segments = sliding_window_view(signals, length, axis=1)[:, ::hop]
        centred = segments - segments.mean(axis=2, keepdims=True)
        centred *= taper
        power = power_spectra(centred)
        columns.add(first, power)
        moments.add(first, _band_sums(power, note_edges))

    total = columns.sums.sum(axis=0, dtype=np.float64)
    total[1 : (length + 1) // 2] *= 2
    scale = HANN_POWER_GAIN / length**2
    by_column = columns.means(scale)
    picture_range = LOWEST_HZ, min(rate / 2, HIGHEST_HZ)
    strip = max(1, round(_STRIP_HZ * length / rate))
    stretches = _Pool(len(by_column), _STRETCHES, bins, audio.dtype)
    stretches.add(0, by_column)
    pooled = count / len(moments.sums)
    return Spectrum(
        frequencies,
        total / count,
        rate / 2,
        power_decibels(_HANN_BANDWIDTH_BINS * band_peaks(by_column, frequencies, picture_range[1])),
        picture_range,
        _band_sums(columns.sums, np.arange(0, bins, strip)).astype(np.float64),
        strip * rate / length,
        stretches.means(1),
        Moments(
            moments.means(scale),
            frequencies[note_edges],
            (length + (pooled - 1) * hop) / 2 / rate,
            pooled * hop / rate,
        ),
    )
