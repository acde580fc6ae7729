"""Columns of figures as a report holds them: in rows, or as a few statistics."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from music_eval.core.arrays import FloatArray

STATISTICS = ("mean", "p05", "p95", "minimum", "maximum")


def percentiles(values: FloatArray, shares: tuple[float, ...]) -> list[float]:
    """Return linearly interpolated percentiles of non-empty values; 0.5 is the median."""
    # np.quantile imports numpy.ma, which takes longer than measuring a short clip.
    positions = np.multiply(shares, len(values) - 1)
    return [float(v) for v in np.interp(positions, np.arange(len(values)), np.sort(values))]


def describe(values: FloatArray) -> dict[str, float | None]:
    """Return the `STATISTICS` of the values that are not NaN; all None if there are none."""
    known = values[~np.isnan(values)]
    if not len(known):
        return dict.fromkeys(STATISTICS)
    figures = [float(known.mean()), *percentiles(known, (0.05, 0.95, 0.0, 1.0))]
    return dict(zip(STATISTICS, figures, strict=True))


def rows_of(columns: Mapping[str, FloatArray]) -> list[dict[str, float | None]]:
    """Return columns of one length as the rows of a table, with None for NaN."""
    cells = np.column_stack(list(columns.values()))
    rows = np.where(np.isnan(cells), np.array(None), cells).tolist()
    return [dict(zip(columns, row, strict=True)) for row in rows]
