"""The grouped jackknife, for statistics of whole sets that cost too much to bootstrap."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.bootstrap import MINIMUM_SOURCES, SEED, source_codes
from music_eval.stats.student import critical_t, two_sided_p

GROUPS = 20


def source_groups(sources: IntArray, count: int = GROUPS) -> IntArray:
    """Deal whole sources into at most `count` groups; return each row's group."""
    return np.random.default_rng(SEED).permutation(sources.max() + 1)[sources] % count


def groups_of(sources: Iterable[str]) -> IntArray:
    """Return each row's group; nothing if there are too few sources to resample."""
    codes = source_codes(sources)
    enough = codes.max(initial=0) + 1 >= MINIMUM_SOURCES
    return source_groups(codes) if enough else codes[:0]


@dataclass(frozen=True)
class StandardError:
    """A statistic's standard error, and the degrees of freedom of its t distribution."""

    size: float
    degrees: int

    def interval(self, value: float) -> list[float]:
        """Return the 95 % interval around a value."""
        width = critical_t(self.degrees) * self.size
        return [value - width, value + width]

    def p_value(self, value: float) -> float:
        """Return the two-sided p of a value against zero."""
        if not self.size:
            return float(value == 0)
        return two_sided_p(value / self.size, self.degrees)


def standard_error(sides: Iterable[FloatArray]) -> StandardError | None:
    """Return the error from each independent sample's leave-one-group-out values."""
    sampled = [values for values in sides if len(values)]
    if not sampled or not all(np.isfinite(values).all() for values in sampled):
        return None
    variance = sum((len(values) - 1) * float(values.var()) for values in sampled)
    return StandardError(variance**0.5, min(map(len, sampled)) - 1)
