"""Kernel Audio Distance (Chung et al., 2025): an unbiased MMD² with a Gaussian kernel."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.bootstrap import MINIMUM_SOURCES, SEED
from music_eval.stats.squared_distances import Points, Tile, sweep
from music_eval.stats.student import critical_t

_SAMPLED_PAIRS = 20_000
_MOST_KEPT = 4_000_000
# Single precision triples the speed. It serves for more pairs than this, over which its errors
# average out, unless a vector's squared distance from the centre is so many times a usual one.
_MANY_PAIRS = 8_000_000
_SINGLE_PRECISION_RANGE = 100


def _single_will_do(first: Points, second: Points, typical_square: float) -> bool:
    largest = float(max(first.squares.max(), second.squares.max())) * first.scale**2
    is_in_range = largest < _SINGLE_PRECISION_RANGE * typical_square
    return is_in_range and len(first) * len(second) > _MANY_PAIRS


class _Bracket:
    """Observes a sweep within one set: counts the pairs below a range, and keeps those in it."""

    def __init__(self, low: float, high: float, stride: int) -> None:
        self.low, self.high, self.stride = low, high, stride
        self.below = self.inside = 0
        self.kept: list[Tile] = []

    def add(self, tile: Tile, rows: slice, columns: slice) -> None:
        squared = tile[np.triu_indices(len(tile), 1)] if rows == columns else tile
        is_below = squared < self.low
        values = squared[(squared <= self.high) & ~is_below]
        self.below += int(np.count_nonzero(is_below))
        self.inside += len(values)
        self.kept.append(values[:: self.stride].copy())


def median_distance(points: Points) -> float:
    """Return the median distance over distinct pairs, without holding them all.

    A sample of pairs brackets the median, and only distances inside the bracket are kept. It is
    exact up to 17,000 vectors; beyond, those distances are thinned to a few million.
    """
    pairs, unit = len(points) * (len(points) - 1) // 2, points.scale**2
    low, high = -np.inf, np.inf
    if pairs > _MOST_KEPT:
        rows, columns = np.random.default_rng(SEED).integers(0, len(points), (2, _SAMPLED_PAIRS))
        ends = np.quantile(points.exact(rows, points, columns), [0.48, 0.52]) / unit
        low, high = (ends * [1 - 1e-6, 1 + 1e-6] + [-1e-12, 1e-12]).tolist()
    if not _single_will_do(points, points, low * unit):
        points = Points(points.vectors, points.frame, np.float64)
    while True:
        bracket = _Bracket(low, high, max(1, round(0.04 * pairs / _MOST_KEPT)))
        sweep(points, None, [bracket])
        ranks = np.array([(pairs - 1) // 2, pairs // 2]) - bracket.below
        if ranks[0] >= 0 and ranks[1] < bracket.inside:
            break
        low, high = (-np.inf, high) if ranks[0] < 0 else (low, np.inf)
    ordered = np.sort(np.concatenate(bracket.kept))
    middle = ordered[np.minimum(ranks * len(ordered) // bracket.inside, len(ordered) - 1)]
    middle = np.where(middle > 1e-13 * points.squares.max(), middle, 0.0)  # equal, but for rounding
    return float(np.sqrt(middle.astype(np.float64) * unit).mean())


class KernelMeans:
    """Observes a sweep, and finds each point's mean kernel; within one set, without itself."""

    def __init__(self, first: Points, second: Points | None, bandwidth: float) -> None:
        self._first, self._second = first, second
        self._factor = -(first.scale**2) / (2 * bandwidth**2 + 1e-8)
        self._across = np.zeros(len(first))
        self._down = self._across if second is None else np.zeros(len(second))
        # If not, it takes no part in a shared sweep, and `means` makes one in double precision.
        self.shares_sweep = _single_will_do(first, second or first, bandwidth**2)

    def add(self, tile: Tile, rows: slice, columns: slice) -> None:
        kernel = np.maximum(tile, 0)
        kernel *= self._factor
        np.exp(kernel, out=kernel)
        if self._second is None and rows == columns:
            np.fill_diagonal(kernel, 0)
        else:
            self._down[columns] += kernel.sum(axis=0, dtype=np.float64)
        self._across[rows] += kernel.sum(axis=1)

    def means(self) -> tuple[FloatArray, FloatArray]:
        """Return the first set's means and the second's. Call it once, after the sweep."""
        first, second = self._first, self._second
        if not self.shares_sweep:
            other = second and Points(second.vectors, second.frame, np.float64)
            sweep(Points(first.vectors, first.frame, np.float64), other, [self])
        if second is None:
            return self._across / (len(first) - 1), self._across / (len(first) - 1)
        return self._across / len(second), self._down / len(first)


def kernel_means(
    first: FloatArray, second: FloatArray | None, bandwidth: float
) -> tuple[FloatArray, FloatArray]:
    """Return what `KernelMeans` finds in a sweep of its own."""
    frame = first if second is None else second
    sets = Points(first, frame), None if second is None else Points(second, frame)
    kernel = KernelMeans(*sets, bandwidth)
    sweep(*sets, [kernel] if kernel.shares_sweep else [])
    return kernel.means()


def kernel_distance(
    within: FloatArray,
    within_reference: FloatArray,
    between: tuple[FloatArray, FloatArray],
    sources: tuple[IntArray, IntArray],
) -> tuple[float, list[float] | None]:
    """Return KAD, which may be negative, and a 95 % interval from each source's influence."""
    across, down = between
    distance = 100 * float(within.mean() + within_reference.mean() - 2 * across.mean())
    counts = [int(codes.max()) + 1 for codes in sources]
    if min(counts) < MINIMUM_SOURCES:
        return distance, None
    variance = 0.0
    for influence, codes, count in zip(
        (within - across, within_reference - down), sources, counts, strict=True
    ):
        totals = np.bincount(codes, 200 * (influence - influence.mean()) / len(influence))
        variance += float(totals @ totals) * count / (count - 1)
    width = critical_t(min(counts) - 1) * variance**0.5
    return distance, [distance - width, distance + width]


def within_means_without(
    vectors: FloatArray, within: FloatArray, groups: IntArray, bandwidth: float
) -> FloatArray:
    """Return a set's mean kernel with each group left out, given each row's mean `within`."""
    means = []
    sums = within * (len(vectors) - 1)
    for group in np.unique(groups):
        gone = vectors[groups == group]
        inner = kernel_means(gone, None, bandwidth)[0].sum() if len(gone) > 1 else 0.0
        total = sums.sum() - 2 * sums[groups == group].sum() + inner * (len(gone) - 1)
        left = len(vectors) - len(gone)
        means.append(total / (left * (left - 1)))
    return np.array(means)


def kernel_distances_without(
    candidate: FloatArray,
    reference: FloatArray,
    within_reference: tuple[float, FloatArray],
    bandwidth: float,
    groups: tuple[IntArray, IntArray],
) -> tuple[FloatArray, FloatArray]:
    """Return KAD without each group of the candidate, and without each of the reference.

    `within_reference` is the reference's mean kernel: whole, and without each of its groups.
    """
    within = kernel_means(candidate, None, bandwidth)[0]
    across, down = (
        np.array([means[codes != group].mean() for group in np.unique(codes)])
        for means, codes in zip(kernel_means(candidate, reference, bandwidth), groups, strict=True)
    )
    ours = within_means_without(candidate, within, groups[0], bandwidth)
    return (
        100 * (ours + within_reference[0] - 2 * across),
        100 * (within.mean() + within_reference[1] - 2 * down),
    )
