"""Student's t distribution for whole degrees of freedom, without scipy."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np


def central_probability(t: float, degrees: int) -> float:
    """Return P(|T| <= t), by the finite series in cos(atan(t / sqrt(degrees)))."""
    angle = math.atan(t / math.sqrt(degrees))
    odd = degrees % 2
    steps = np.arange(1 + odd, degrees - 2, 2)
    series = 1 + float(np.cumprod(steps / (steps + 1) * math.cos(angle) ** 2).sum())
    if not odd:
        return math.sin(angle) * series
    tail = math.sin(angle) * math.cos(angle) * series if degrees > 1 else 0.0
    return 2 / math.pi * (angle + tail)


@lru_cache(maxsize=256)
def critical_t(degrees: int, level: float = 0.95) -> float:
    """Return the t for which P(|T| <= t) equals `level`."""
    low, high = 0.0, 1.0
    while central_probability(high, degrees) < level:
        high *= 2
    for _ in range(45):
        middle = (low + high) / 2
        if central_probability(middle, degrees) < level:
            low = middle
        else:
            high = middle
    return high


def two_sided_p(t: float, degrees: int) -> float:
    """Return P(|T| > |t|)."""
    return max(0.0, 1 - central_probability(abs(t), degrees))
