"""Whole-file levels: peaks, RMS, DC offset and how the channels relate."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.units import decibels, power_decibels
from music_eval.dsp.windows import cuts_within, window_bounds
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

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


def level_dbfs(signals: Samples) -> float:
    """Return the RMS level of samples of shape (signals, frames)."""
    return float(power_decibels(sum(row @ row for row in signals) / signals.size))


def fold_loss_db(products: FloatArray) -> float:
    """Return how much quieter the channels' mean is than the channels; 0 for silence.

    `products` holds the sum of the product of each pair of channels. The loss is at most 120.
    """
    total = float(np.trace(products)) / len(products)
    return max(0.0, -decibels((max(products.mean(), 0) / total) ** 0.5)) if total else 0.0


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
        return fold_loss_db(self.products)

    @property
    def downmix_cancels(self) -> bool:
        return self.mono_fold_loss_db >= CANCELLED_FOLD_LOSS_DB


class LevelSums:
    """Gathers `Levels` from consecutive blocks, in double precision."""

    def __init__(self, audio: Audio) -> None:
        self._audio, channels = audio, audio.channels
        self._sums, self._peaks = np.zeros(channels), np.zeros(channels)
        self._products = np.zeros((channels, channels))
        self._pairs = list(combinations_with_replacement(range(channels), 2))
        length = max(64, -(-audio.frames // _ENVELOPE_POINTS))
        self._starts, self._stops = window_bounds(audio.frames, length)
        self._low = np.full(len(self._starts), np.inf)
        self._high = -self._low

    def add(self, start: int, block: Samples) -> None:
        """Add samples of shape (channels, frames) that begin at frame `start`."""
        points, cuts = cuts_within(self._starts, start, block.shape[1])
        lows, highs = np.minimum.reduceat(block, cuts, 1), np.maximum.reduceat(block, cuts, 1)
        self._low[points] = np.minimum(self._low[points], lows.min(axis=0))
        self._high[points] = np.maximum(self._high[points], highs.max(axis=0))
        self._peaks = np.maximum(self._peaks, np.maximum(highs, -lows).max(axis=1))
        wide = block.astype(np.float64, copy=False)
        self._sums += np.einsum("cn->c", wide)
        for row, column in self._pairs:
            self._products[row, column] += wide[row] @ wide[column]

    def levels(self) -> Levels:
        products = self._products + np.triu(self._products, 1).T
        middles = (self._starts + self._stops) / 2 / self._audio.sample_rate
        return Levels(
            self._audio.frames, self._sums, products, self._peaks, middles, self._low, self._high
        )


def measure_levels(audio: Audio) -> Levels:
    """Return the levels of the whole audio."""
    sums = LevelSums(audio)
    for start, block in audio.blocks():
        sums.add(start, block)
    return sums.levels()
