"""Exact binomial tests, and the interval of a rate whose observations come in clusters."""

from __future__ import annotations

import math

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.bootstrap import MINIMUM_SOURCES
from music_eval.stats.student import critical_t, two_sided_p
from music_eval.stats.two_way import Crossing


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


def wilson_interval(rate: float, size: float, critical: float) -> tuple[float, float]:
    """Return Wilson's interval of a rate; `critical` is about 1.96 for 95 %."""
    spread = critical**2 / size
    centre = (rate + spread / 2) / (1 + spread)
    half = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4) / (1 + spread)
    return max(0.0, centre - half), min(1.0, centre + half)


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
    return wilson_interval(rate, size, critical_t(count - 1))


def crossed_rate(
    values: FloatArray, raters: IntArray, items: IntArray
) -> tuple[tuple[float, float] | None, float | None]:
    """Return the 95 % interval of a mean of votes in [0, 1], and its p value against a half.

    Both raters and items are a sample: this is Wilson's interval at the sample size that the
    two-way error implies. With one rater or one item there is no interval. With fewer than
    `MINIMUM_SOURCES` of either there is no p value, and the interval is at least as wide as
    that many unanimous votes would leave it.
    """
    fewest = min(len(np.unique(raters)), len(np.unique(items)))
    if fewest < 2:
        return None, None
    rate, size, degrees = float(values.mean()), float(len(values)), fewest - 1
    if error := Crossing(raters, items).error((values - rate) / len(values)):
        size, degrees = min(size, rate * (1 - rate) / error.standard_error**2), error.degrees
    low, high = wilson_interval(rate, size, critical_t(degrees))
    if fewest < MINIMUM_SOURCES:
        surest = 0.05 ** (1 / fewest)
        return (min(low, surest), max(high, 1 - surest)), None
    score = abs(2 * rate - 1) * math.sqrt(size)
    return (low, high), two_sided_p(score, degrees)
