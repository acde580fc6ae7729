"""The one pass over the samples that gives every level: of the file, its windows and its frames."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.dsp.levels import Levels, LevelSums
from music_eval.dsp.units import decibels, power_decibels
from music_eval.dsp.windows import SpanSums, cuts_within, largest_between, window_bounds
from music_eval.io.audio import Audio

_FRAME_SECONDS = 0.01
WINDOW_SECONDS = 0.25
BLOCK_SECONDS, BLOCK_HOP_SECONDS = 0.4, 0.1
_TYPICAL_FRAMES, _TYPICAL_SHARE = 40, 0.6
_TYPICAL_RANGE_DB = 40.0
_STILL_DBFS = -80.0
# Single precision leaves a constant a variance of less than this, against its own level.
_ROUNDING_DB = -60.0


@dataclass(frozen=True)
class Survey:
    """Levels at four scales.

    Attributes
    ----------
    frame_power : the mean square of each channel in consecutive 10 ms frames
    frame_variance : the same over all channels, less what is constant, so a held sample has none
    frame_peak : the size of the largest sample of any channel in each of those frames
    window_dbfs : the RMS level of consecutive windows
    block_dbfs : the RMS level of 400 ms blocks, ten a second
    frame_length, frame_seconds : the size of a frame, which is not exactly 10 ms at 22,050 Hz
    """

    levels: Levels
    frame_power: FloatArray
    frame_variance: FloatArray
    frame_peak: FloatArray
    window_dbfs: FloatArray
    block_dbfs: FloatArray
    frame_length: int
    frame_seconds: float

    @cached_property
    def typical_dbfs(self) -> float:
        """The music's level: the 60th percentile of 400 ms levels within 40 dB of the loudest."""
        starts, stops = window_bounds(len(self.frame_variance), _TYPICAL_FRAMES)
        means = np.add.reduceat(self.frame_variance, starts) / (stops - starts)
        ranked = np.sort(power_decibels(means))
        sounding = ranked[ranked >= ranked[-1] - _TYPICAL_RANGE_DB]
        return float(sounding[int(_TYPICAL_SHARE * len(sounding))])

    @property
    def is_still(self) -> bool:
        """Whether there is nothing but silence, dither or a constant."""
        return self.typical_dbfs <= max(_STILL_DBFS, decibels(self.levels.peak) + _ROUNDING_DB)


def survey_audio(audio: Audio, window_seconds: float = WINDOW_SECONDS) -> Survey:
    """Return the levels of non-empty audio."""
    frame_length = audio.frames_in(_FRAME_SECONDS)
    frames = window_bounds(audio.frames, frame_length)
    windows = window_bounds(audio.frames, audio.frames_in(min(window_seconds, 1e9)))
    blocks = window_bounds(
        audio.frames, audio.frames_in(BLOCK_SECONDS), audio.frames_in(BLOCK_HOP_SECONDS)
    )
    whole = LevelSums(audio)
    sums = SpanSums(audio.channels, frames[1])
    squares = SpanSums(audio.channels, frames[1], windows[1], *blocks)
    peaks = np.zeros(len(frames[0]))
    for start, block in audio.blocks():
        whole.add(start, block)
        sums.add(start, block)
        squares.add(start, squared := np.square(block))
        own, cuts = cuts_within(frames[0], start, block.shape[1])
        peaks[own] = np.maximum(peaks[own], largest_between(squared, cuts).max(axis=0))

    def means(totals: SpanSums, bounds: tuple[IntArray, IntArray]) -> FloatArray:
        return totals.over(*bounds) / (bounds[1] - bounds[0])

    power = means(squares, frames)
    return Survey(
        whole.levels(),
        power,
        np.maximum((power - means(sums, frames) ** 2).mean(axis=0), 0),
        np.sqrt(peaks),
        power_decibels(means(squares, windows).mean(axis=0)),
        power_decibels(means(squares, blocks).mean(axis=0)),
        frame_length,
        frame_length / audio.sample_rate,
    )
