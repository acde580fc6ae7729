"""The moments in a grid at which a hit may stand, and how salient each is."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.kinds.charts.readers.grid import Grid

_PULSES = {5: (3, 2), 6: (3, 3), 7: (2, 2, 3), 9: (3, 3, 3), 12: (3, 3, 3, 3)}
_BEAT_PARTS = {0.58: (2, 3, 4), 0.44: (6, 8, 12), 0.32: (5,)}
_BAR_PARTS = {0.50: (2, 3, 4), 0.38: (5, 6, 8), 0.28: (10, 12, 16, 20, 24, 32)}
_COARSE_SALIENCE = 0.5
_MERGE_SECONDS = 0.004


@dataclass(frozen=True)
class Anchors:
    """Times in rising order. A hit may match an anchor only within its gate."""

    times: FloatArray
    salience: FloatArray
    gates: FloatArray


@lru_cache(maxsize=512)
def _bar_template(numerator: float, denominator: float, coarse: bool) -> FloatArray:
    """Return rows of (fraction of the bar, salience)."""
    best = {Fraction(0): 1.0, Fraction(1): 1.0}

    def divide(start: Fraction, stop: Fraction, parts: Iterable[int], salience: float) -> None:
        for count in parts:
            for step in range(count + 1):
                position = start + (stop - start) * Fraction(step, count)
                best[position] = max(salience, best.get(position, 0.0))

    beats = int(numerator)
    if denominator == 8 and numerator in _PULSES:
        edges = [Fraction(edge, beats) for edge in itertools.accumulate(_PULSES[beats], initial=0)]
        for start, stop in itertools.pairwise(edges):
            divide(start, stop, (1,), 0.88)
            divide(start, stop, (2, 3, 4), 0.52)
    if denominator in (1, 2, 4, 8, 16) and beats == numerator and beats <= 16:
        divide(Fraction(0), Fraction(1), (beats,), 0.78)
        for salience, parts in _BEAT_PARTS.items():
            divide(Fraction(0), Fraction(1), (beats * count for count in parts), salience)
    for salience, parts in _BAR_PARTS.items():
        divide(Fraction(0), Fraction(1), parts, salience)
    rows = np.array([(float(position), salience) for position, salience in sorted(best.items())])
    return rows[rows[:, 1] >= _COARSE_SALIENCE] if coarse else rows


def lay_out(grid: Grid, template: Callable[[float, float], FloatArray]) -> FloatArray:
    """Return rows of (time, …) in rising order, from each meter's rows of (fraction, …)."""
    meters, kinds = np.unique(grid.meters, axis=0, return_inverse=True)
    parts = []
    for kind, meter in enumerate(meters.tolist()):
        bars, rows = np.flatnonzero(kinds.ravel() == kind), template(*meter)
        part = np.tile(rows, (len(bars), 1))
        part[:, 0] = grid.times(np.repeat(bars, len(rows)), part[:, 0])
        parts.append(part[~np.isnan(part[:, 0])])
    table = np.concatenate(parts)
    return table[np.argsort(table[:, 0], kind="stable")]


def build_anchors(
    grid: Grid, *, coarse: bool = False, within: tuple[float, float] | None = None
) -> Anchors:
    """Return a grid's anchors. `coarse` keeps only beats and their halves, thirds and quarters."""
    times, salience = lay_out(grid, lambda *meter: _bar_template(*meter, coarse)).T
    if within:
        inside = (times >= within[0]) & (times <= within[1])
        times, salience = times[inside], salience[inside]
    if not len(times):
        return Anchors(times, times, times)
    new_chain = np.diff(times, prepend=-np.inf) > _MERGE_SECONDS
    starts, chain = np.flatnonzero(new_chain), np.cumsum(new_chain) - 1
    highest = np.maximum.reduceat(salience, starts)
    leaders = np.flatnonzero(salience == highest[chain])
    kept = times[leaders[np.diff(chain[leaders], prepend=-1) > 0]]
    spacing = np.diff(kept, prepend=-np.inf, append=np.inf)
    return Anchors(
        kept,
        np.minimum(1.0, highest + 0.03 * (np.bincount(chain) - 1)),
        (np.minimum(spacing[:-1], spacing[1:]) / 2).clip(0.010, 0.050),
    )
