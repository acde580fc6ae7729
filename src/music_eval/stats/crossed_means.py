"""Means of ratings, and their differences, when both the raters and the items are a sample.

A bootstrap that resamples raters and items together gives the interval its shape. That bootstrap
is too wide (see `two_way`), so the interval is scaled to the width of the two-way t interval.
"""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.bootstrap import resample_counts
from music_eval.stats.student import two_sided_p
from music_eval.stats.two_way import Crossing, TwoWayError

# From this many raters times items on, the t interval is as good as the bootstrap's.
_MANY_CELLS = 250_000


@dataclass(frozen=True)
class CrossedEstimate:
    """A value with its 95 % interval and its p value against zero.

    Both are None with one rater or one item.
    """

    value: float
    interval: tuple[float, float] | None = None
    p_value: float | None = None


def _resampled(
    values: FloatArray, signs: FloatArray, rows: IntArray, columns: IntArray, draws: int, seed: int
) -> FloatArray:
    """Return the estimate in each resample that has ratings of every group."""
    shape = (int(rows.max()) + 1, int(columns.max()) + 1)
    generator = np.random.default_rng(seed)
    raters, items = (np.vstack(list(resample_counts(n, draws, generator))) for n in shape)
    estimates = np.zeros(draws)
    for sign in np.unique(signs):
        members = signs == sign
        cells = rows[members] * shape[1] + columns[members]
        totals, counts = (
            (raters @ np.bincount(cells, weights, math.prod(shape)).reshape(shape) * items).sum(1)
            for weights in (values[members], None)
        )
        estimates += sign * totals / np.where(counts > 0, counts, np.nan)
    return estimates[~np.isnan(estimates)]


def crossed_mean(
    values: FloatArray,
    raters: IntArray,
    items: IntArray,
    *,
    minus: FloatArray | None = None,
    step: float = 1.0,
    draws: int = 1000,
    seed: int = 0,
) -> CrossedEstimate:
    """Return the mean of ratings, or the difference of two groups' means.

    Parameters
    ----------
    values, raters, items : a value and two codes for each rating
    minus : true for the ratings whose mean is subtracted from that of the others
    step : of the scale. Ratings are rounded to it, so even equal ones leave some doubt.
    draws : of the bootstrap; 0 gives no interval
    """
    signs = np.ones(len(values)) if minus is None else np.where(minus, -1.0, 1.0)
    value, rounding, influence = 0.0, 0.0, np.zeros(len(values))
    for sign in np.unique(signs).tolist():
        group = values[signs == sign]
        value += sign * float(group.mean())
        rounding += step**2 / 12 / len(group)
        influence[signs == sign] = sign * (group - group.mean()) / len(group)
    rows, columns = (np.unique(codes, return_inverse=True)[1] for codes in (raters, items))
    sizes = (int(rows.max()) + 1, int(columns.max()) + 1)
    if min(sizes) < 2:
        return CrossedEstimate(value)
    found = Crossing(rows, columns).error(influence) or TwoWayError(0.0, min(sizes) - 1, 0.0)
    error = dataclasses.replace(found, standard_error=max(found.standard_error, rounding**0.5))
    p_value = two_sided_p(value / error.standard_error, error.degrees)
    if not draws:
        return CrossedEstimate(value, None, p_value)
    low, high = -error.margin, error.margin
    if error == found and math.prod(sizes) < _MANY_CELLS:
        resampled = _resampled(values, signs, rows, columns, draws, seed)
        ends = np.percentile(resampled, [2.5, 97.5]) - value if len(resampled) else (0, 0)
        if ends[0] < 0 < ends[1]:
            low, high = (float(2 * error.margin * end / (ends[1] - ends[0])) for end in ends)
    return CrossedEstimate(value, (value + low, value + high), p_value)
