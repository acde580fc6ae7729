"""A chart placed on its grid and tempo: what every chart measure starts from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.kinds.charts.readers.chart import Chart
from music_eval.kinds.charts.readers.grid import Grid

# Hits sit exactly on beats and bar lines; this keeps rounding from choosing their side.
EDGE_SECONDS = 0.002

BINS = np.array([1 / 12, 1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 1.5, 2, 3, 4])
BIN_NAMES = (*(f"b{at:02d}" for at in range(len(BINS))), "short", "long", "off", "bad", "start")
CODE_NAMES = ("DS", "KS", "DB", "KB")
TOKEN_NAMES = tuple(f"{name}:{code}" for name in BIN_NAMES for code in CODE_NAMES)
_SHORT, _LONG, _OFF, _BAD, _START = range(len(BINS), len(BIN_NAMES))


@dataclass(frozen=True, eq=False)
class Placed:
    """Hits and grid, both counted from the first hit, so that a common shift changes nothing.

    `origin` is that hit's time in the audio. With `follows_map`, beats come from the grid's
    tempo changes; otherwise from the one `bpm`.
    """

    times: FloatArray
    codes: IntArray
    bpm: float | None
    grid: Grid | None
    origin: float
    course: str | None
    follows_map: bool

    def __len__(self) -> int:
        return len(self.times)

    @cached_property
    def microseconds(self) -> IntArray:
        """Each time rounded to a whole µs, halves down, less the first."""
        return np.ceil(self.times * 1e6 - 0.5 - 1e-6).astype(np.intp)

    def beats(self, times: FloatArray) -> FloatArray | None:
        """Return beats since the first hit; None without a tempo."""
        if self.follows_map and self.grid:
            return self.grid.beats_at(times) - self.grid.beats_at(np.zeros(1))
        return times * self.bpm / 60 if self.bpm else None

    @cached_property
    def gaps_in_beats(self) -> FloatArray | None:
        if not self.follows_map:
            return np.diff(self.microseconds) / 1e6 * self.bpm / 60 if self.bpm else None
        return np.diff(np.asarray(self.beats(self.microseconds / 1e6))).round(9)

    @cached_property
    def bins(self) -> IntArray:
        """Per hit, the position in `BIN_NAMES` of the gap before it."""
        bins = np.full(len(self), _START)
        if (gaps := self.gaps_in_beats) is not None and len(gaps):
            errors = np.abs(gaps[:, None] - BINS) / BINS
            conditions = [gaps <= 0, errors.min(axis=1) <= 0.18, gaps < BINS[0], gaps > BINS[-1]]
            bins[1:] = np.select(conditions, [_BAD, errors.argmin(axis=1), _SHORT, _LONG], _OFF)
        return bins

    @cached_property
    def tokens(self) -> IntArray:
        """Positions in `TOKEN_NAMES`."""
        return 4 * self.bins + self.codes


def place(chart: Chart, grid: Grid | None = None, *, single_tempo: bool = False) -> Placed:
    """Return a chart on a grid. Its tempo is the grid's map, else its own bpm, else the grid's."""
    origin = float(chart.times[0]) if len(chart) else 0.0
    has_map = grid is not None and len(grid.tempos) > 0
    bpm = chart.bpm or (grid.bpm if grid else None)
    if grid and has_map and not bpm:
        bpm = float(np.median(grid.tempos[:, 1]))
    return Placed(
        (chart.times - origin).round(9),
        chart.codes,
        bpm,
        grid and grid.shifted(-origin),
        origin,
        chart.course,
        has_map and not single_tempo,
    )
