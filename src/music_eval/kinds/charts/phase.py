"""The one shift that would put a chart's hits best on its beats."""

from __future__ import annotations

from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.kinds.charts.anchors import lay_out
from music_eval.kinds.charts.features import Figures
from music_eval.kinds.charts.readers.grid import Grid
from music_eval.stats.assignment import spread_ranges

_REACH, _STEP, _WIDEST = 0.012, 0.0005, 0.25
_SHIFTS = np.arange(-500, 501) * _STEP
_MOST_BEATS_A_BAR = 256
_HITS_AT_ONCE = 256


def _lattice(grid: Grid, per_beat: int) -> FloatArray:
    """Return points at `per_beat` to the quarter note; 0 gives the bar lines."""

    def template(numerator: float, denominator: float) -> FloatArray:
        beats = min(max(1, round(4 * numerator / denominator)), _MOST_BEATS_A_BAR)
        return np.linspace(0, 1, max(1, per_beat * beats) + 1)[:, None]

    times = lay_out(grid, template)[:, 0]
    return times[np.diff(times, prepend=-np.inf) > 1e-5]


def _support(times: FloatArray, lattice: FloatArray) -> FloatArray:
    """Return, for every shift, the mean of max(0, 1 − distance to the lattice / reach).

    That is piecewise linear in the shift, so it follows from its corners and its two ends.
    """
    reach = np.minimum(np.diff(lattice, prepend=-np.inf, append=np.inf) / 2, _REACH)
    corners = np.column_stack([lattice - reach[:-1], lattice, lattice + reach[1:]]).ravel()
    corners = np.maximum.accumulate(corners)
    bends = np.tile([1.0, -2.0, 1.0], len(lattice))
    curvature = np.zeros(len(_SHIFTS) + 1)
    for first in range(0, len(times), _HITS_AT_ONCE):
        some = times[first : first + _HITS_AT_ONCE]
        hit, corner = spread_ranges(
            corners.searchsorted(some - _WIDEST), corners.searchsorted(some + _WIDEST)
        )
        place = ((some[hit] - corners[corner] + _WIDEST) / _STEP).clip(0, len(_SHIFTS) - 1)
        below = place.astype(np.intp)
        for offset, share in enumerate((1 - (place - below), place - below)):
            curvature += np.bincount(below + offset, share * bends[corner], len(curvature))
    shape = np.append(0.0, np.cumsum(np.cumsum(curvature))[: len(_SHIFTS) - 1]) * _STEP / _REACH

    def directly(shift: float) -> Any:
        padded = np.concatenate([[-np.inf], lattice, [np.inf]])
        after = padded.searchsorted(times - shift)
        distance = np.minimum(padded[after] - (times - shift), times - shift - padded[after - 1])
        return np.maximum(0, 1 - distance / _REACH).sum()

    line = np.linspace(directly(-_WIDEST), directly(_WIDEST) - shape[-1], len(shape))
    return (shape + line) / len(times)


def phase_figures(times: FloatArray, grid: Grid) -> Figures:
    """Return the phase offset; None under 4 hits. Positive means that the hits are late."""
    keys = ("offset_ms", "offset_abs_ms", "support_frac", "step_ms")
    found: list[float | None] = [None] * len(keys)
    fine = _lattice(grid, 2)
    if len(times) >= 4 and len(fine) > 1:
        support = 0.5 * _support(times, fine) + 0.3 * _support(times, _lattice(grid, 1))
        support += 0.2 * _support(times, _lattice(grid, 0))
        good = np.flatnonzero(support >= support.max() - 0.002) - len(_SHIFTS) // 2
        offset = float(good[np.abs(good).argmin()]) * 1000 * _STEP
        found = [
            offset,
            abs(offset),
            max(0.0, float(support.max())),
            1000 * float(np.median(np.diff(fine))),
        ]
    return {f"grid_phase_{key}": value for key, value in zip(keys, found, strict=True)}
