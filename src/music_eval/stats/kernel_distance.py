"""Kernel Audio Distance (Chung et al., 2025): an unbiased MMD² with a Gaussian kernel."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from music_eval.stats.bootstrap import MINIMUM_SOURCES, SEED, FloatArray, IntArray
from music_eval.stats.neighbours import blocks
from music_eval.stats.student import critical_t

_SAMPLED_PAIRS = 20_000
_MOST_KEPT = 4_000_000


def _squared_distances(first: FloatArray, second: FloatArray | None) -> Iterator[tuple[slice, Any]]:
    """Yield blocks of rows. Within one set, only later columns come, and the rest is infinite."""
    other = first if second is None else second
    squares = np.einsum("ij,ij->i", other, other)
    for rows in blocks(len(first), len(other)):
        start = rows.start if second is None else 0
        squared = (-2 * first[rows]) @ other[start:].T
        squared += squares[start:]
        squared += np.einsum("ij,ij->i", first[rows], first[rows])[:, None]
        np.maximum(squared, 0, out=squared)
        if second is None:
            size = len(squared)
            squared[:, :size][np.tri(size, dtype=bool)] = np.inf
        yield rows, squared


def median_distance(vectors: FloatArray) -> float:
    """Return the median distance over distinct pairs, without holding them all.

    A sample of pairs brackets the median, and only distances inside the bracket are kept. It is
    exact up to 17,000 vectors; beyond, those distances are thinned to a few million.
    """
    pairs = len(vectors) * (len(vectors) - 1) // 2
    low, high = -1.0, float(np.finfo(float).max)
    if pairs > _MOST_KEPT:
        chosen = np.random.default_rng(SEED).integers(0, len(vectors), (2, _SAMPLED_PAIRS))
        sample = np.concatenate(
            [
                np.square(vectors[a] - vectors[b]).sum(axis=1)
                for a, b in np.array_split(chosen, 20, axis=1)
            ]
        )
        low, high = np.quantile(sample, [0.48, 0.52]) * [1 - 1e-6, 1 + 1e-6] + [-1e-12, 1e-12]
    while True:
        below, kept = 0, []
        stride = max(1, round(0.04 * pairs / _MOST_KEPT))
        inside = 0
        for _, squared in _squared_distances(vectors, None):
            below += int(np.count_nonzero(squared < low))
            values = squared[(squared >= low) & (squared <= high)]
            inside += len(values)
            kept.append(values[::stride].copy())
        ranks = np.array([(pairs - 1) // 2, pairs // 2]) - below
        ordered = np.sort(np.concatenate(kept))
        if ranks[0] < 0 or ranks[1] >= inside:
            low, high = (-1.0, high) if ranks[0] < 0 else (low, float(np.finfo(float).max))
        else:
            return float(
                np.sqrt(
                    ordered[np.minimum(ranks * len(ordered) // inside, len(ordered) - 1)]
                ).mean()
            )


def kernel_means(
    first: FloatArray, second: FloatArray | None, bandwidth: float
) -> tuple[FloatArray, FloatArray]:
    """Return each row's and each column's mean kernel; within one set, without the point itself."""
    across, down = np.zeros(len(first)), np.zeros(len(first if second is None else second))
    for rows, squared in _squared_distances(first, second):
        squared *= -1 / (2 * bandwidth**2 + 1e-8)
        kernel = np.exp(squared, out=squared)
        across[rows] = kernel.sum(axis=1)
        down[len(down) - kernel.shape[1] :] += kernel.sum(axis=0)
    if second is None:
        both = (across + down) / (len(first) - 1)
        return both, both
    return across / len(second), down / len(first)


def kernel_distance(
    candidate: FloatArray,
    reference: FloatArray,
    within_reference: FloatArray,
    bandwidth: float,
    sources: tuple[IntArray, IntArray],
) -> tuple[float, list[float] | None]:
    """Return KAD, which may be negative, and a 95 % interval from each source's influence."""
    within, (across, down) = (
        kernel_means(candidate, None, bandwidth)[0],
        kernel_means(candidate, reference, bandwidth),
    )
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
        np.array([means[own != group].mean() for group in np.unique(own)])
        for means, own in zip(kernel_means(candidate, reference, bandwidth), groups, strict=True)
    )
    ours = within_means_without(candidate, within, groups[0], bandwidth)
    return (
        100 * (ours + within_reference[0] - 2 * across),
        100 * (within.mean() + within_reference[1] - 2 * down),
    )
