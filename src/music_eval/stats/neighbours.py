"""Nearest neighbours and the balls that they span, in blocks of bounded size.

Distances are screened in single precision, and whatever lies near a decision is computed again
in double, so the counts are those of double precision at about half its cost.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.stats.bootstrap import FloatArray, IntArray

_BLOCK_CELLS = 1 << 22
_SPARE_CANDIDATES = 4
_SCREEN_ERROR, _EXACT_ERROR = 1e-5, 1e-12


def blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(1, _BLOCK_CELLS // max(1, columns))
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


class Points:
    """Vectors, and their single-precision copy around a centre that both sets share."""

    def __init__(self, vectors: FloatArray, centre: FloatArray, scale: float) -> None:
        self.vectors, self.scale = vectors, scale
        self.rough = np.empty(vectors.shape, np.float32)
        for rows in blocks(*vectors.shape):
            self.rough[rows] = (vectors[rows] - centre) / scale
        self.squares = np.einsum("ij,ij->i", self.rough, self.rough)

    def __len__(self) -> int:
        return len(self.vectors)

    def screen(self, rows: slice, other: Points) -> Any:
        """Return rough squared distances, in units of `scale`."""
        squared = (-2 * self.rough[rows]) @ other.rough.T
        squared += other.squares
        squared += self.squares[rows, None]
        return squared

    def exact(self, rows: IntArray, other: Points, columns: IntArray) -> FloatArray:
        """Return the squared distances of listed pairs."""
        found = np.empty(len(rows))
        for part in blocks(len(rows), 4 * self.vectors.shape[1]):
            gaps = self.vectors[rows[part]] - other.vectors[columns[part]]
            found[part] = np.einsum("ij,ij->i", gaps, gaps)
        return found


def _smallest(squared: Any, count: int) -> IntArray:
    """Return the columns of each row's few smallest values; for a few, faster than a partition."""
    if count > 16:
        return np.argpartition(squared, count - 1, axis=1)[:, :count]
    found = np.empty((len(squared), count), np.intp)
    for at in range(count):
        found[:, at] = squared.argmin(axis=1)
        squared[np.arange(len(squared)), found[:, at]] = np.inf
    return found


def _neighbour_squares(points: Points, k: int) -> FloatArray:
    count = min(k + _SPARE_CANDIDATES, len(points) - 1)
    nearest = np.empty((len(points), count), np.intp)
    for rows in blocks(len(points), len(points)):
        squared = points.screen(rows, points)
        squared[np.arange(len(squared)), np.arange(rows.start, rows.stop)] = np.inf
        nearest[rows] = _smallest(squared, count)
    exact = points.exact(np.repeat(np.arange(len(points)), count), points, nearest.ravel())
    return np.sort(exact.reshape(-1, count), axis=1)[:, :k]


@dataclass(frozen=True, eq=False)
class Balls:
    """Each point's ball reaches its k-th nearest other point.

    `neighbour_squares` are the squared distances to the k nearest, rising.
    """

    points: Points
    neighbour_squares: FloatArray

    @property
    def radii(self) -> FloatArray:
        """Squared."""
        return self.neighbour_squares[:, -1]


@dataclass(frozen=True)
class Overlap:
    """One side against the other: per point, the balls that hold it and its nearest point there."""

    held_by: IntArray
    ball_is_visited: Any
    nearest: IntArray
    nearest_squares: FloatArray


def _inside(
    squared: Any, rows: slice, first: Points, second: Points, radii: Any, inclusive: bool
) -> tuple[IntArray, IntArray]:
    """Return the pairs that lie within `radii`, which is a row or a column."""
    margin = _SCREEN_ERROR * float(first.squares[rows].max() + second.squares.max())
    row, column = np.divmod(
        np.flatnonzero(squared <= (radii / first.scale**2 + margin).astype(np.float32)), len(second)
    )
    limits = np.broadcast_to(radii, squared.shape)[row, column]
    doubtful = np.flatnonzero(squared[row, column] >= limits / first.scale**2 - margin)
    exact = first.exact(row[doubtful] + rows.start, second, column[doubtful])
    edge = limits[doubtful] * _EXACT_ERROR + 1e-28 * first.scale**2
    keep = np.ones(len(row), bool)
    keep[doubtful] = (
        exact <= limits[doubtful] + edge if inclusive else exact < limits[doubtful] - edge
    )
    return row[keep] + rows.start, column[keep]


def overlaps(first: Balls, second: Balls, *, inclusive: bool) -> tuple[Overlap, Overlap]:
    """Return how two sets lie in each other's balls. `inclusive` counts a ball's boundary."""
    one, other = first.points, second.points
    held = [np.zeros(len(side), np.intp) for side in (one, other)]
    visited = [np.zeros(len(side), bool) for side in (one, other)]
    nearest = [np.zeros(len(side), np.intp) for side in (one, other)]
    least = np.full(len(other), np.inf, np.float32)
    for rows in blocks(len(one), len(other)):
        squared = one.screen(rows, other)
        nearest[0][rows] = squared.argmin(axis=1)
        lowest = squared.min(axis=0)
        closer = np.flatnonzero(lowest < least)
        nearest[1][closer], least[closer] = (
            rows.start + squared[:, closer].argmin(axis=0),
            lowest[closer],
        )
        row, column = _inside(squared, rows, one, other, second.radii, inclusive)
        held[0] += np.bincount(row, minlength=len(one))
        visited[1][column] = True
        row, column = _inside(squared, rows, one, other, first.radii[rows, None], inclusive)
        held[1] += np.bincount(column, minlength=len(other))
        visited[0][row] = True
    ours, theirs = (
        Overlap(
            held[at],
            visited[at],
            nearest[at],
            own.exact(np.arange(len(own)), opposite, nearest[at]),
        )
        for at, (own, opposite) in enumerate(((one, other), (other, one)))
    )
    return ours, theirs


def balls_around(
    vectors: FloatArray, k: int, reference: FloatArray, known: FloatArray | None = None
) -> Balls:
    """Return balls in the reference's frame. `known` are their neighbours from an earlier call."""
    centre = reference.mean(axis=0)
    scale = float(max(reference.max(), -reference.min())) or 1.0
    points = Points(vectors, centre, scale)
    return Balls(points, _neighbour_squares(points, k) if known is None else known)
