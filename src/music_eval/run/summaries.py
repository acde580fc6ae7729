"""Counts, means and intervals over a run and over each label value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from music_eval.compat.names import group_means
from music_eval.reports.columns import Columns
from music_eval.stats.bootstrap import Interval, mean_intervals

_MEASURES_AT_ONCE = 64


def count_statuses(columns: Columns, rows: Sequence[int]) -> dict[str, Any]:
    """Return how many of these cases pass, warn and fail."""
    counts = Counter(columns.statuses[row] for row in rows)
    return {
        "total": len(rows),
        "passed": counts["pass"],
        "warnings": counts["warning"],
        "failed": counts["fail"],
        "pass_rate": counts["pass"] / len(rows) if rows else 0.0,
    }


def _describe(values: np.ndarray, missing: int, interval: Interval | None) -> dict[str, Any]:
    ordered = np.sort(values[~np.isnan(values)])
    count = len(ordered)
    summary: dict[str, Any] = {"n": count, "missing": missing}
    summary.update(dict.fromkeys(("mean", "ci95", "ci95_method", "min", "median", "max")))
    if count:
        low, high = float(ordered[0]), float(ordered[-1])
        median = float(ordered[(count - 1) // 2]) / 2 + float(ordered[count // 2]) / 2
        summary.update(
            mean=min(max(float(ordered.mean()), low), high), min=low, median=median, max=high
        )
    if interval:
        summary.update(ci95=[interval.low, interval.high], ci95_method=interval.method)
    return summary


def summarise_measures(
    columns: Columns, rows: Sequence[int], paths: Iterable[str]
) -> dict[str, dict[str, Any]]:
    """Return the summary of each measure that applies to any of these cases."""
    chosen = np.asarray(rows, dtype=np.intp)
    listed = [path for path in paths if path in columns.paths]
    summaries = {}
    for first in range(0, len(listed), _MEASURES_AT_ONCE):
        batch = listed[first : first + _MEASURES_AT_ONCE]
        matrix = np.array([columns.values(path)[chosen] for path in batch])
        with np.errstate(over="ignore", invalid="ignore"):
            intervals = mean_intervals(matrix.T, columns.source_codes()[chosen])
            for path, values, interval in zip(batch, matrix, intervals, strict=True):
                summary = _describe(values, int(columns.missing(path)[chosen].sum()), interval)
                if interval and path in columns.booleans:
                    summary["ci95"] = [max(interval.low, 0.0), min(interval.high, 1.0)]
                if (counts := columns.counts(path)) is not None:
                    numerator, denominator = np.nansum(counts[:, chosen], axis=1).tolist()
                    summary["pooled"] = numerator / denominator if denominator else None
                    summary["counts"] = [numerator, denominator]
                if summary["n"] or summary["missing"]:
                    summaries[path] = summary
    return summaries


def summarise_groups(columns: Columns, paths: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Return ``groups``: dimension → value → counts, findings and measure summaries."""
    groups: dict[str, dict[str, Any]] = {}
    for dimension, members in sorted(columns.groups.items()):
        for value, rows in sorted(members.items()):
            measures = summarise_measures(columns, rows, paths)
            findings = Counter(code for row in rows for code in columns.finding_codes[row])
            groups.setdefault(dimension, {})[value] = {
                **count_statuses(columns, rows),
                "finding_counts": dict(sorted(findings.items())),
                **group_means(measures),
                "measures": measures,
            }
    return groups
