"""Nearest neighbours and the balls that they span.

Distances are screened in single precision, and whatever lies near a decision is computed again
in double, so the counts are those of double precision at about a third of its cost.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.squared_distances import Points, Tile

_SPARE_CANDIDATES = 4
_SCREEN_ERROR, _EXACT_ERROR = 3e-5, 1e-12


def _smallest(squared: Tile, count: int) -> tuple[IntArray, Tile]:
    """Return the columns of each row's few smallest values, and those. It spoils `squared`."""
    if count > 16:  # for fewer, one minimum after another is faster
        found = np.argpartition(squared, count - 1, axis=1)[:, :count]
        return found, np.take_along_axis(squared, found, axis=1)
    rows, found = np.arange(len(squared)), np.empty((len(squared), count), np.intp)
    values = np.empty(found.shape, squared.dtype)
    for at in range(count):
        found[:, at] = squared.argmin(axis=1)
        values[:, at] = squared[rows, found[:, at]]
        squared[rows, found[:, at]] = np.inf
    return found, values


@dataclass(frozen=True, eq=False)
class Balls:
    """Each point's ball reaches its k-th nearest other point.

    `neighbour_squares` are the squared distances to the k nearest, rising.
    """

    points: Points
    neighbour_squares: FloatArray

    @property
    def radii(self) -> FloatArray:
        """Each ball's squared radius."""
        return self.neighbour_squares[:, -1]


class Neighbours:
    """Observes a sweep within one set, and finds each point's k nearest."""

    def __init__(self, points: Points, k: int) -> None:
        self._points, self._k = points, k
        self._count = min(k + _SPARE_CANDIDATES, len(points) - 1)
        self._nearest = np.zeros((len(points), self._count), np.intp)
        self._least = np.full(self._nearest.shape, np.inf, np.float32)

    def _offer(self, rows: slice, squared: Tile, first_column: int) -> None:
        nearer = np.flatnonzero(squared.min(axis=1) < self._least[rows].max(axis=1))
        points = rows.start + nearer
        columns, values = _smallest(squared[nearer], min(self._count, squared.shape[1]))
        kept, self._least[points] = _smallest(np.hstack([self._least[points], values]), self._count)
        both = np.hstack([self._nearest[points], first_column + columns])
        self._nearest[points] = np.take_along_axis(both, kept, axis=1)

    def add(self, tile: Tile, rows: slice, columns: slice) -> None:
        squared = self._points.own_tile(tile, rows, self._points, columns)
        if rows == columns:
            squared = squared.copy()
            np.fill_diagonal(squared, np.inf)
        else:
            self._offer(columns, squared.T, rows.start)
        self._offer(rows, squared, columns.start)

    def balls(self) -> Balls:
        """Return the result, once the sweep is over."""
        points, rows = self._points, np.repeat(np.arange(len(self._points)), self._count)
        exact = points.exact(rows, points, self._nearest.ravel()).reshape(-1, self._count)
        return Balls(points, np.sort(exact, axis=1)[:, : self._k])


@dataclass(frozen=True)
class Overlap:
    """One side against the other: per point, the balls that hold it and its nearest point there."""

    held_by: IntArray
    ball_is_visited: Any
    nearest: IntArray
    nearest_squares: FloatArray


class Overlaps:
    """Observes a sweep across two sets, and finds how they lie in each other's balls.

    `inclusive` counts a ball's boundary.
    """

    def __init__(self, first: Balls, second: Balls, *, inclusive: bool) -> None:
        self._balls, self._inclusive = (first, second), inclusive
        sizes = len(first.points), len(second.points)
        self._held = [np.zeros(size, np.intp) for size in sizes]
        self._visited = [np.zeros(size, bool) for size in sizes]
        self._nearest = [np.zeros(size, np.intp) for size in sizes]
        self._least = [np.full(size, np.inf, np.float32) for size in sizes]

    def _inside(self, squared: Tile, rows: slice, columns: slice, radii: Any) -> list[IntArray]:
        """Return the pairs that lie within `radii`, which is a row or a column."""
        first, second = (balls.points for balls in self._balls)
        margin = _SCREEN_ERROR * float(first.squares[rows].max() + second.squares.max())
        near = squared <= (radii / first.scale**2 + margin).astype(np.float32)
        row, column = np.divmod(np.flatnonzero(near), squared.shape[1])
        limits = np.broadcast_to(radii, squared.shape)[row, column]
        doubtful = np.flatnonzero(squared[row, column] >= limits / first.scale**2 - margin)
        row, column = row + rows.start, column + columns.start
        exact = first.exact(row[doubtful], second, column[doubtful])
        edge = limits[doubtful] * _EXACT_ERROR + 1e-28 * first.scale**2
        keep = np.ones(len(row), bool)
        keep[doubtful] = (
            exact <= limits[doubtful] + edge if self._inclusive else exact < limits[doubtful] - edge
        )
        return [row[keep], column[keep]]

    def add(self, tile: Tile, rows: slice, columns: slice) -> None:
        first, second = self._balls
        squared = first.points.own_tile(tile, rows, second.points, columns)
        radii = second.radii[columns], first.radii[rows, None]
        for side, (run, other) in enumerate(((rows, columns), (columns, rows))):
            facing = squared.T if side else squared
            lowest = facing.min(axis=1)
            closer = np.flatnonzero(lowest < self._least[side][run])
            self._nearest[side][run.start + closer] = other.start + facing[closer].argmin(axis=1)
            self._least[side][run.start + closer] = lowest[closer]
            pairs = self._inside(squared, rows, columns, radii[side])
            np.add.at(self._held[side], pairs[side], 1)
            self._visited[1 - side][pairs[1 - side]] = True

    def sides(self) -> tuple[Overlap, Overlap]:
        """Return the result for the first set and for the second, once the sweep is over."""

        def overlap(side: int) -> Overlap:
            points, other = self._balls[side].points, self._balls[1 - side].points
            nearest = self._nearest[side]
            squares = points.exact(np.arange(len(points)), other, nearest)
            return Overlap(self._held[side], self._visited[side], nearest, squares)

        return overlap(0), overlap(1)
