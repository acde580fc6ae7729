"""Counts, means and intervals over a run and over each label value."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from music_eval.core.declarations import Declarations
from music_eval.reports.columns import Columns
from music_eval.reports.shapes import GroupSummary, MeasureSummary, StatusCounts
from music_eval.stats.bootstrap import Interval, mean_intervals

_MEASURES_AT_ONCE, _NUMBERS_AT_ONCE = 64, 1_000_000


def count_statuses(columns: Columns, rows: Sequence[int]) -> StatusCounts:
    """Return how many of these cases pass, warn and fail."""
    counts = Counter(columns.statuses[row] for row in rows)
    return {
        "total": len(rows),
        "passed": counts["pass"],
        "warnings": counts["warning"],
        "failed": counts["fail"],
        "pass_rate": counts["pass"] / len(rows) if rows else 0.0,
    }


def _describe(values: np.ndarray, missing: int, interval: Interval | None) -> MeasureSummary:
    ordered = np.sort(values[~np.isnan(values)])
    count = len(ordered)
    summary: MeasureSummary = {
        "n": count,
        "missing": missing,
        "mean": None,
        "ci95": [interval.low, interval.high] if interval else None,
        "ci95_method": interval.method if interval else None,
        "min": None,
        "median": None,
        "max": None,
    }
    if count:
        low, high = float(ordered[0]), float(ordered[-1])
        summary["min"], summary["max"] = low, high
        summary["mean"] = min(max(float(ordered.mean()), low), high)
        summary["median"] = float(ordered[(count - 1) // 2]) / 2 + float(ordered[count // 2]) / 2
    return summary


def summarise_measures(
    columns: Columns, rows: Sequence[int], paths: Iterable[str]
) -> dict[str, MeasureSummary]:
    """Return the summary of each measure that applies to any of these cases."""
    chosen = np.asarray(rows, dtype=np.intp)
    listed = [path for path in paths if path in columns.paths]
    summaries = {}
    at_once = min(_MEASURES_AT_ONCE, _NUMBERS_AT_ONCE // max(1, len(chosen)) + 1)
    for first in range(0, len(listed), at_once):
        batch = listed[first : first + at_once]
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


def summarise_groups(columns: Columns, paths: Sequence[str]) -> dict[str, dict[str, GroupSummary]]:
    """Return ``groups``: dimension → value → counts, findings and measure summaries."""
    named = {key: path for kind in Declarations().kinds for key, path in kind.group_means.items()}
    groups: dict[str, dict[str, GroupSummary]] = {}
    for dimension, members in sorted(columns.groups.items()):
        for value, rows in sorted(members.items()):
            measures = summarise_measures(columns, rows, paths)
            findings = Counter(code for row in rows for code in columns.finding_codes[row])
            means = {
                f"mean_{key}": measures[path]["mean"]
                for key, path in named.items()
                if path in measures and measures[path]["n"]
            }
            summary = {
                **count_statuses(columns, rows),
                "finding_counts": dict(sorted(findings.items())),
                **means,
                "measures": measures,
            }
            groups.setdefault(dimension, {})[value] = cast(GroupSummary, summary)
    return groups
