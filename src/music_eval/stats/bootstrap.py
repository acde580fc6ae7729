"""The one bootstrap: seeded draws of whole sources, and the interval of a mean built on them."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.student import critical_t

SEED = 20260906
DRAWS = 1999
MINIMUM_SOURCES = 5
_LEVEL = 0.95
# From here on the t interval is as good as the bootstrap's, at a fraction of its cost.
MANY_SOURCES = 1000
_CELLS_PER_BATCH = 1 << 20
# Counting is twice as fast while a batch fits the processor's cache.
_PICKS_PER_BATCH = 1 << 16
# Resamples that miss a lone outlier have next to no spread, so their t has no bound.
_DEGENERATE_WIDTH = 10


@dataclass(frozen=True)
class Interval:
    """A confidence interval and how it was found.

    ``t`` stands in where the bootstrap degenerates (mostly equal values) or is not needed (very
    many sources). ``constant`` means that every source had the same mean, so the width is zero.
    """

    low: float
    high: float
    method: Literal["bootstrap_t", "t", "constant"]


def source_codes(sources: Iterable[Hashable]) -> IntArray:
    """Return 0, 1, … for each source, numbered by sorted name so that case order is no matter."""
    listed = list(sources)
    code = {name: index for index, name in enumerate(sorted(set(listed), key=str))}
    return np.array([code[name] for name in listed], dtype=np.intp)


def resample_counts(
    units: int, draws: int = DRAWS, seed: int | np.random.Generator = SEED
) -> Iterator[FloatArray]:
    """Yield batches of shape (draws, units): how often each unit falls into each resample."""
    generator = np.random.default_rng(seed)
    batch = max(1, _PICKS_PER_BATCH // units)
    for done in range(0, draws, batch):
        rows = min(batch, draws - done)
        picks = generator.integers(0, units, (rows, units)) + units * np.arange(rows)[:, None]
        counts = np.bincount(picks.ravel(), minlength=rows * units)
        yield counts.reshape(rows, units).astype(np.float64)


def _critical_values(residuals: FloatArray, sizes: FloatArray, draws: int) -> Any:
    """Return each column's bootstrap quantile of |t|; infinite where resamples lack spread."""
    units = len(sizes)
    moments = np.hstack([residuals, sizes, residuals**2, residuals * sizes, sizes**2])
    statistics = []
    for counts in resample_counts(units, draws):
        total, size, squares, cross, size_squares = np.hsplit(counts @ moments, 5)
        shift = total / size
        spread = squares - 2 * shift * cross + shift**2 * size_squares
        varies = spread > 1e-10 * squares
        error = np.sqrt(np.where(varies, spread, 1.0) * units / (units - 1))
        statistics.append(np.where(varies, np.abs(total) / error, np.inf))
    rank = min(draws, round(_LEVEL * (draws + 1))) - 1
    return np.partition(np.vstack(statistics), rank, axis=0)[rank]


def _intervals(totals: FloatArray, sizes: FloatArray, draws: int) -> Iterator[Interval | None]:
    """Yield an interval per column of (sources, measures), where no source is empty."""
    units = len(sizes)
    means = totals.sum(axis=0) / sizes.sum(axis=0)
    residuals = totals - means * sizes
    scale = np.abs(residuals).max(axis=0)
    constant = scale <= 1e-13 * np.abs(totals).max(axis=0)
    residuals = residuals / np.where(constant, 1.0, scale)
    errors = scale * np.sqrt((residuals**2).sum(axis=0) * units / (units - 1)) / sizes.sum(axis=0)
    critical = np.full(len(means), np.inf)
    if units < MANY_SOURCES and not constant.all():
        varying = ~constant
        critical[varying] = _critical_values(residuals[:, varying], sizes[:, varying], draws)
    student = critical_t(units - 1, _LEVEL)
    for mean, error, value, flat in zip(
        means.tolist(), errors.tolist(), critical.tolist(), constant, strict=True
    ):
        if flat:
            yield Interval(mean, mean, "constant")
            continue
        sound = value <= _DEGENERATE_WIDTH * student
        width = error * (value if sound else student)
        method: Any = "bootstrap_t" if sound else "t"
        yield Interval(mean - width, mean + width, method) if np.isfinite(width) else None


def known_mean(values: Any) -> float | None:
    """Return the mean of the values that are not NaN; None if there are none."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else None


def mean_intervals(
    values: ArrayLike, sources: IntArray, *, draws: int = DRAWS
) -> list[Interval | None]:
    """Return a symmetric 95 % bootstrap-t interval of each column's mean, resampling sources.

    The mean is over cases, and its standard error allows for cases of one source being alike.
    When sources have equal numbers of cases, this is the bootstrap-t on source means.

    Parameters
    ----------
    values : shape (cases, measures); NaN where a case has no value
    sources : shape (cases,), from `source_codes`

    Returns
    -------
    One interval a column; None under `MINIMUM_SOURCES` sources with a value.
    """
    matrix = np.asarray(values, dtype=np.float64)
    result: list[Interval | None] = [None] * matrix.shape[1]
    _, sources = np.unique(sources, return_inverse=True)
    alike: dict[bytes, list[tuple[int, Any, Any]]] = {}
    for index, column in enumerate(matrix.T):
        known = ~np.isnan(column)
        sizes = np.bincount(sources, known)
        present = sizes > 0
        if present.sum() >= MINIMUM_SOURCES:
            totals = np.bincount(sources, np.where(known, column, 0.0))
            alike.setdefault(present.tobytes(), []).append((index, totals[present], sizes[present]))
    for members in alike.values():
        width = max(1, _CELLS_PER_BATCH // len(members[0][1]))
        for start in range(0, len(members), width):
            indices, total_columns, size_columns = zip(*members[start : start + width], strict=True)
            found = _intervals(np.column_stack(total_columns), np.column_stack(size_columns), draws)
            for index, interval in zip(indices, found, strict=True):
                result[index] = interval
    return result


def mean_interval(values: ArrayLike, sources: Iterable[Hashable]) -> Interval | None:
    """Return the 95 % interval of one mean; see `mean_intervals`."""
    return mean_intervals(np.asarray(values, np.float64)[:, None], source_codes(sources))[0]


def bounded_mean_intervals(values: FloatArray) -> list[tuple[float, float] | None]:
    """Return 95 % intervals for means of bounded values, given one row a source.

    Correlations pile up at ±1, where the bootstrap-t explodes. This is the percentile interval,
    widened for few sources as Hesterberg (2015) proposes.
    """
    from statistics import NormalDist  # late, as every run imports this module

    intervals: list[tuple[float, float] | None] = [None] * values.shape[1]
    counts = (~np.isnan(values)).sum(axis=0)
    for units in np.unique(counts[counts >= MINIMUM_SOURCES]).tolist():
        columns = np.flatnonzero(counts == units)
        known = np.sort(values[:, columns], axis=0)[:units]
        means = np.vstack([draws @ known / units for draws in resample_counts(units)])
        tail = NormalDist().cdf(-critical_t(units - 1) * (units / (units - 1)) ** 0.5)
        ends = np.quantile(means, [tail, 1 - tail], axis=0).T.round(12).tolist()
        for column, (low, high) in zip(columns, ends, strict=True):
            intervals[column] = low, high
    return intervals
