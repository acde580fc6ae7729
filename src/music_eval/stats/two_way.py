"""The uncertainty of an estimate whose observations are crossed, such as raters by prompts.

Resampling rows and columns at once (Owen's pigeonhole bootstrap) counts the noise of single
cells three times, which makes intervals on noisy votes far too wide. The two-way cluster variance
of Cameron, Gelbach and Miller counts it once. Its ratio to the bootstrap's variance tells how far
to shrink the bootstrap's interval.
"""

from __future__ import annotations

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.student import critical_t

NORMAL_95 = NormalDist().inv_cdf(0.975)
_NEGLIGIBLE = 1e-24


@dataclass(frozen=True)
class TwoWayError:
    """A standard error, its degrees of freedom, and the one that the bootstrap would show."""

    standard_error: float
    degrees: int
    pigeonhole_error: float

    @property
    def margin(self) -> float:
        """Half the width of the 95 % t interval."""
        return critical_t(self.degrees) * self.standard_error

    @property
    def bootstrap_scale(self) -> float:
        """The factor for the distance from an estimate to its pigeonhole percentiles."""
        return self.margin / (NORMAL_95 * self.pigeonhole_error)


class Crossing:
    """Which row and which column each observation belongs to."""

    def __init__(self, rows: IntArray, columns: IntArray) -> None:
        cells = rows * (int(columns.max(initial=0)) + 1) + columns
        self._groupings = [
            np.unique(codes, return_inverse=True)[1] for codes in (rows, columns, cells)
        ]

    def error(self, influence: FloatArray) -> TwoWayError | None:
        """Return an estimate's error from what each observation adds to it (summing to zero).

        None with a single row or column, or when nothing varies.
        """
        sums = [np.bincount(codes, influence) for codes in self._groupings]
        rows, columns, cells = map(len, sums)
        raw = [float(part @ part) for part in sums]
        if min(rows, columns) < 2 or sum(raw) < _NEGLIGIBLE:
            return None
        by_row, by_column, by_cell = (
            square * count / (count - 1)
            for square, count in zip(raw, (rows, columns, cells), strict=True)
        )
        # The difference can fall below its parts by chance; the truth cannot.
        variance = max(by_row + by_column - by_cell, by_row, by_column, by_cell)
        wobble = by_row**2 / (rows - 1) + by_column**2 / (columns - 1)
        degrees = min(variance**2 / wobble, cells - 1) if wobble else cells - 1
        pigeonhole = raw[0] + raw[1] + raw[2] * (1 - 1 / rows) * (1 - 1 / columns)
        return TwoWayError(
            variance**0.5, max(min(rows, columns) - 1, int(degrees)), pigeonhole**0.5
        )
