"""Ranks and rank correlations, with ties."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


def average_ranks(values: ArrayLike) -> NDArray[np.float64]:
    """Return ranks from 1, lowest first; equal values share the mean of their ranks."""
    _, group, sizes = np.unique(np.ravel(values), return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def _paired(x: ArrayLike, y: ArrayLike) -> tuple[Any, Any] | None:
    """Return both as arrays, or None where a correlation is undefined."""
    first, second = (np.asarray(side, dtype=np.float64).ravel() for side in (x, y))
    if len(first) != len(second):
        raise ValueError(f"cannot pair {len(first)} values with {len(second)}")
    varies = len(first) > 1 and all(side.min() < side.max() for side in (first, second))
    return (first, second) if varies else None


def spearman(x: ArrayLike, y: ArrayLike) -> float | None:
    """Return Spearman's rho; None if either side is constant, holds NaN or has under 2 values."""
    if (pair := _paired(x, y)) is None:
        return None
    first, second = (average_ranks(side) - (len(side) + 1) / 2 for side in pair)
    rho = float(first @ second) / math.sqrt(float(first @ first) * float(second @ second))
    return min(1.0, max(-1.0, rho))


def _tied_pairs(codes: Any) -> int:
    sizes = np.unique(codes, return_counts=True)[1]
    return int((sizes * (sizes - 1) // 2).sum())


def _inversions(codes: Any) -> int:
    """Count the pairs that stand in falling order, by the highest bit in which they differ."""
    total = 0
    for bit in range(int(codes.max()).bit_length()):
        order = np.argsort(codes >> (bit + 1), kind="stable")
        prefixes, ones = codes[order] >> (bit + 1), (codes[order] >> bit) & 1
        ones_before = np.cumsum(ones) - ones
        within_prefix = ones_before - ones_before[np.searchsorted(prefixes, prefixes)]
        total += int(within_prefix[ones == 0].sum())
    return total


def tau_of_counts(surplus: Any, untied_first: Any, untied_second: Any) -> Any:
    """Return tau-b from concordant less discordant pairs, and each side's untied pairs; or NaN."""
    size = np.sqrt(1.0 * untied_first * untied_second)
    return surplus / np.where(size > 0, size, np.nan)


def kendall_tau_b(x: ArrayLike, y: ArrayLike) -> float | None:
    """Return Kendall's tau-b; None where `spearman` is None."""
    if (pair := _paired(x, y)) is None:
        return None
    first, second = (np.unique(side, return_inverse=True)[1].astype(np.int64) for side in pair)
    count = len(first)
    pairs = count * (count - 1) // 2
    untied_first, untied_second = pairs - _tied_pairs(first), pairs - _tied_pairs(second)
    untied = untied_first + untied_second - pairs + _tied_pairs(first * count + second)
    discordant = _inversions(second[np.lexsort((second, first))])
    return float(tau_of_counts(untied - 2 * discordant, untied_first, untied_second))
