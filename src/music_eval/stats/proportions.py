"""Exact binomial tests, and the interval of a rate whose observations come in clusters."""

from __future__ import annotations

import math

import numpy as np

from music_eval.stats.bootstrap import MINIMUM_SOURCES, FloatArray, IntArray
from music_eval.stats.student import critical_t


def binomial_at_most(successes: int, trials: int, chance: float) -> float:
    """Return P(X <= successes) for X binomial."""
    if successes >= trials or chance <= 0:
        return 1.0
    if chance >= 1:
        return 0.0
    steps = np.arange(successes)
    ratios = np.log((trials - steps) / (steps + 1) * chance / (1 - chance))
    logs = trials * math.log1p(-chance) + np.concatenate([[0.0], np.cumsum(ratios)])
    return min(1.0, float(np.exp(logs).sum()))


def fair_coin_p_value(heads: int, tails: int) -> float | None:
    """Return the exact two-sided p value of a fair coin; None without a toss."""
    if not heads + tails:
        return None
    return min(1.0, 2 * binomial_at_most(min(heads, tails), heads + tails, 0.5))


def clustered_rate_interval(values: FloatArray, clusters: IntArray) -> tuple[float, float] | None:
    """Return a 95 % Wilson interval for the mean of values in [0, 1].

    The sample size is cut to what the clusters are worth, so alike observations count about
    once. Unlike a bootstrap, it keeps its width when every value is 1. None for few clusters.
    """
    codes = np.unique(clusters, return_inverse=True)[1]
    count = int(codes.max(initial=-1)) + 1
    if count < MINIMUM_SOURCES:
        return None
    rate = float(values.mean())
    residuals = np.bincount(codes, values - rate)
    variance = float(residuals @ residuals) / len(values) ** 2
    size = min(len(values), rate * (1 - rate) / variance) if variance > 1e-20 else count
    spread = critical_t(count - 1) ** 2 / size
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    return max(0.0, centre - half), min(1.0, centre + half)
