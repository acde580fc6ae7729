"""Whole-file levels: peaks, RMS, DC offset and how the channels relate."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.dsp.units import FloatArray, decibels, power_decibels
from music_eval.dsp.windows import SpanSums, window_bounds
from music_eval.formats.audio import Audio

# Unrelated channels lose 3 dB in a stereo fold-down; only opposed ones lose much more.
CANCELLED_FOLD_LOSS_DB = 20.0
_ENVELOPE_POINTS = 400


def pearson(
    count: float, sums: tuple[float, float], squares: tuple[float, float], cross: float
) -> float | None:
    """Return the correlation of two signals from their sums; None if one does not vary."""
    spreads = [square - total * total / count for total, square in zip(sums, squares, strict=True)]
    if any(spread <= 1e-13 * square for spread, square in zip(spreads, squares, strict=True)):
        return None
    covariance = cross - sums[0] * sums[1] / count
    return float(np.clip(covariance / (spreads[0] ** 0.5 * spreads[1] ** 0.5), -1, 1))


@dataclass(frozen=True)
class Levels:
    """Sums over all frames, per channel, and a coarse outline of the waveform."""

    frames: int
    sums: FloatArray
    products: FloatArray
    peaks: FloatArray
    envelope_seconds: FloatArray
    envelope_low: FloatArray
    envelope_high: FloatArray

    @property
    def peak(self) -> float:
        return float(self.peaks.max())

    @property
    def channel_mean_squares(self) -> FloatArray:
        return np.diag(self.products) / max(self.frames, 1)

    @property
    def rms(self) -> float:
        return float(np.sqrt(self.channel_mean_squares.mean()))

    @property
    def stereo_correlation(self) -> float | None:
        """Pearson's r of the first two channels; None when one is constant."""
        left, right = self.sums[:2]
        squares = self.products[0, 0], self.products[1, 1]
        return pearson(self.frames, (left, right), squares, self.products[0, 1])

    @property
    def mono_fold_loss_db(self) -> float:
        """How much quieter the channel mean is than the channels; 0 for silence, at most 120."""
        total = float(np.trace(self.products)) / len(self.products)
        return max(0.0, -decibels((max(self.products.mean(), 0) / total) ** 0.5)) if total else 0.0

    @property
    def downmix_cancels(self) -> bool:
        return self.mono_fold_loss_db >= CANCELLED_FOLD_LOSS_DB


def measure_levels(audio: Audio) -> Levels:
    """Return the levels of the whole audio, summed in double precision."""
    channels = audio.channels
    sums, products, peaks = np.zeros(channels), np.zeros((channels, channels)), np.zeros(channels)
    starts, stops = window_bounds(audio.frames, max(64, -(-audio.frames // _ENVELOPE_POINTS)))
    low, high = np.full(len(starts), np.inf), np.full(len(starts), -np.inf)
    for start, block in audio.blocks():
        first = starts.searchsorted(start, "right") - 1
        last = starts.searchsorted(start + block.shape[1])
        cuts = np.maximum(starts[first:last] - start, 0)
        lows, highs = np.minimum.reduceat(block, cuts, 1), np.maximum.reduceat(block, cuts, 1)
        low[first:last] = np.minimum(low[first:last], lows.min(axis=0))
        high[first:last] = np.maximum(high[first:last], highs.max(axis=0))
        peaks = np.maximum(peaks, np.maximum(highs, -lows).max(axis=1))
        wide = block.astype(np.float64, copy=False)
        sums += np.einsum("cn->c", wide)
        for row, column in zip(*np.triu_indices(channels), strict=True):
            products[row, column] += wide[row] @ wide[column]
    products += np.triu(products, 1).T
    middles = (starts + stops) / 2 / audio.sample_rate
    return Levels(audio.frames, sums, products, peaks, middles, low, high)


def block_rms_dbfs(
    audio: Audio, window_seconds: float = 0.4, hop_seconds: float = 0.1
) -> FloatArray:
    """Return the RMS level of overlapping windows, over all channels."""
    starts, stops = window_bounds(
        audio.frames, audio.frames_in(window_seconds), audio.frames_in(hop_seconds)
    )
    energy = SpanSums(audio.channels, starts, stops)
    for start, block in audio.blocks():
        energy.add(start, np.square(block))
    return power_decibels(energy.over(starts, stops).mean(axis=0) / (stops - starts))
