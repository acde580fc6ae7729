"""Krippendorff's alpha: agreement among raters beyond what their habits alone would give."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike


def nominal_alpha(counts: ArrayLike) -> float | None:
    """Return alpha for unordered categories: 1 is perfect agreement, 0 is chance.

    Parameters
    ----------
    counts : shape (units, categories), how many raters put each unit in each category

    Returns
    -------
    None when no unit has two raters, or only one category was ever used.
    """
    table = np.asarray(counts, dtype=np.float64)
    table = table[table.sum(axis=1) >= 2]
    raters, totals = table.sum(axis=1), table.sum(axis=0)
    expected = totals.sum() ** 2 - (totals**2).sum()
    if not expected:
        return None
    observed = ((raters**2 - (table**2).sum(axis=1)) / (raters - 1)).sum()
    return float(1 - (totals.sum() - 1) * observed / expected)


def interval_alpha(values: ArrayLike, units: ArrayLike) -> float | None:
    """Return alpha for ratings on a scale, where a disagreement counts by its square.

    Parameters
    ----------
    values, units : each rating, and a whole number from 0 up for the thing that it rates

    Returns
    -------
    None when no unit has two ratings, or all ratings are equal.
    """
    codes = np.asarray(units, dtype=np.intp)
    sizes = np.bincount(codes)[codes]
    paired = sizes >= 2
    ratings, codes, sizes = np.asarray(values, np.float64)[paired], codes[paired], sizes[paired]
    if not len(ratings) or ratings.min() == ratings.max():
        return None
    residuals = ratings - np.bincount(codes, ratings)[codes] / sizes
    return float(1 - (residuals**2 * sizes / (sizes - 1)).mean() / ratings.var(ddof=1))
