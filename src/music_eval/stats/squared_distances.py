"""Squared distances between many vectors, a tile at a time, shared by all who need them.

The matrix products are most of the cost of KAD and PRDC, so one sweep feeds several observers.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from music_eval.core.arrays import FloatArray, IntArray

_TILE_ROWS = 768
_CELLS_AT_ONCE = 1 << 16

Tile = NDArray[Any]


def _runs(count: int, step: int) -> list[slice]:
    return [slice(first, min(first + step, count)) for first in range(0, count, step)]


class Points:
    """Vectors, and a copy around the centre of the set `frame`, from which tiles are made.

    Attributes
    ----------
    scale : the unit of length of the copy, and so of its tiles
    squares : each copy's squared length, to which a tile's rounding errors are proportional
    """

    def __init__(
        self, vectors: FloatArray, frame: FloatArray, dtype: DTypeLike = np.float32
    ) -> None:
        self.vectors, self.frame = vectors, frame
        self.scale = float(max(frame.max(), -frame.min())) or 1.0
        centre = frame.mean(axis=0)
        self._step = max(1, _CELLS_AT_ONCE // len(centre))
        # Its rows are (y, 1, ‖y‖²), whose product with (−2x, ‖x‖², 1) is ‖x − y‖².
        self._factor: NDArray[Any] = np.ones((len(vectors), len(centre) + 2), dtype)
        for rows in _runs(len(vectors), self._step):
            gaps = (vectors[rows] - centre) / self.scale
            self._factor[rows, :-2] = gaps
            self._factor[rows, -1] = np.einsum("ij,ij->i", gaps, gaps)
        self.squares = self._factor[:, -1].copy()

    def __len__(self) -> int:
        return len(self.vectors)

    def tiles(self, rows: slice, other: Points, columns: Sequence[slice]) -> Iterator[Tile]:
        """Yield the squared distances from some rows to each run of another set's."""
        left = -2 * self._factor[rows]
        left[:, -2], left[:, -1] = self.squares[rows], 1
        return (left @ other._factor[run].T for run in columns)

    def own_tile(self, tile: Tile, rows: slice, other: Any, columns: slice) -> Tile:
        """Return this kind of distance, given the Euclidean tile of the same pairs."""
        return tile

    def exact(self, rows: IntArray, other: Points, columns: IntArray) -> FloatArray:
        """Return the squared distances of listed pairs, in double precision and true units."""
        found = np.empty(len(rows))
        for part in _runs(len(rows), self._step):
            gaps = self.vectors[rows[part]] - other.vectors[columns[part]]
            found[part] = np.einsum("ij,ij->i", gaps, gaps)
        return found


def lengths_of(vectors: FloatArray) -> FloatArray:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


class Directions(Points):
    """The same points at unit length. Half of a squared distance is then the cosine distance."""

    # A tile is derived from the Euclidean one while that multiplies its error by less than this.
    _MOST_LOSS = 16

    def __init__(self, points: Points, frame: Directions | None = None) -> None:
        lengths = lengths_of(points.vectors)
        units = points.vectors / lengths[:, None]
        super().__init__(units, frame.vectors if frame else units)
        self._lengths = lengths / points.scale
        self._error = float(points.squares.max())

    def own_tile(self, tile: Tile, rows: slice, other: Any, columns: slice) -> Tile:
        first, second = self._lengths[rows], other._lengths[columns]
        derived_error = (self._error + other._error) / (first.min() * second.min() * self.scale**2)
        if not derived_error < self._MOST_LOSS * (self.squares[rows].max() + other.squares.max()):
            return next(self.tiles(rows, other, [columns]))
        # ‖x/a − y/b‖² = (‖x − y‖² − (a − b)²) / ab, for lengths a and b
        middle = first.mean()
        derived: Tile = np.subtract.outer(
            *((side - middle).astype(tile.dtype) for side in (first, second))
        )
        np.subtract(tile, np.square(derived, out=derived), out=derived)
        derived *= (1 / (first * self.scale**2)).astype(tile.dtype)[:, None]
        derived *= (1 / second).astype(tile.dtype)
        return derived


class Observer(Protocol):
    """Something that is computed from all the squared distances of a sweep."""

    def add(self, tile: Tile, rows: slice, columns: slice) -> None:
        """Take in one tile, without changing it."""


def sweep(first: Points, second: Points | None, observers: Sequence[Observer]) -> None:
    """Show the observers every tile. Within one set, only the diagonal and what is above it."""
    other = first if second is None else second
    runs = _runs(len(other), _TILE_ROWS)
    for number, rows in enumerate(_runs(len(first), _TILE_ROWS) if observers else ()):
        columns = runs[number:] if second is None else runs
        for tile, run in zip(first.tiles(rows, other, columns), columns, strict=True):
            for observer in observers:
                observer.add(tile, rows, run)
