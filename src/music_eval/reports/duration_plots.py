"""For a long-form manifest: each measure against the length that was asked for."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core.views import Curve, Series
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import DataTable, Notice, Section, format_number

GROUP_LABEL = "longform_group"
DURATION_LABEL = "target_duration_seconds"


@dataclass(frozen=True)
class _Trend:
    """One measure's summaries, with an entry per duration; None where there is no value."""

    path: str
    means: list[float | None]
    intervals: list[list[float] | None]
    counts: list[int]


def _durations(report: ReportRecord) -> dict[float, str]:
    """Return seconds → the label's value, in rising order."""
    found = {}
    for text in report.head["groups"].get(DURATION_LABEL, ()):
        try:
            seconds = float(text)
        except ValueError:  # the group of unlabelled cases
            continue
        if math.isfinite(seconds):
            found[seconds] = text
    return dict(sorted(found.items()))


def _trend(report: ReportRecord, path: str, durations: dict[float, str]) -> _Trend:
    groups = report.head["groups"][DURATION_LABEL]
    summaries: list[Mapping[str, Any]] = [
        groups[text]["measures"].get(path, {}) for text in durations.values()
    ]
    return _Trend(
        path,
        [summary.get("mean") for summary in summaries],
        [summary.get("ci95") for summary in summaries],
        [summary.get("n", 0) for summary in summaries],
    )


def _curve(report: ReportRecord, trend: _Trend, seconds: list[float]) -> Curve:
    low, high = np.array([interval or (np.nan, np.nan) for interval in trend.intervals]).T
    means = np.array(trend.means, dtype=np.float64)
    declared = report.declarations.get(trend.path)
    return Curve(
        trend.path,
        [Series("mean", seconds, means, low, high, style="line+points")],
        x_label="requested duration (s)",
        y_label=declared.unit if declared else "",
    )


def duration_sections(report: ReportRecord) -> list[Section]:
    """Return the plots; nothing unless cases carry the long-form labels at two lengths or more."""
    durations = _durations(report)
    if GROUP_LABEL not in report.head["groups"] or len(durations) < 2:
        return []
    seconds = list(durations)
    trends = [
        trend
        for path in report.head["measures"]
        if not (path in report.declarations and report.declarations[path].alias_of)
        and any((trend := _trend(report, path, durations)).counts)
    ]
    if not trends:
        return []
    headlines = set(report.headline_paths)
    leading = [trend for trend in trends if trend.path in headlines]
    others = [trend for trend in trends if trend.path not in headlines]
    varying = [trend for trend in others if len(set(trend.means)) > 1]
    flat = [[trend.path, trend.means[0]] for trend in others if len(set(trend.means)) == 1]
    columns = ["Measure", *(f"{format_number(value)} s" for value in seconds)]
    uneven = [trend.path for trend in leading if len(set(trend.counts)) > 1]
    caution = Notice(
        "Some cases have no value, so the lengths do not average the same prompts for: "
        + ", ".join(uneven)
    )
    sections = [
        Section(
            "Measures against duration",
            [
                "Means over prompts and seeds, with 95 % intervals where there are enough "
                "prompts. Counts and extremes grow with length even when quality holds.",
                *([caution] if uneven else []),
                DataTable(columns, [[trend.path, *trend.means] for trend in leading]),
                *(_curve(report, trend, seconds) for trend in leading),
            ],
        )
    ]
    if others:
        changing = DataTable(columns, [[trend.path, *trend.means] for trend in varying])
        constant = DataTable(["Measure", "Mean"], flat, "The same at every duration")
        curves = [_curve(report, trend, seconds) for trend in varying]
        tables = [table for table in (changing, constant) if table.rows]
        sections.append(
            Section("Other measures against duration", [*curves, *tables], collapsed=True)
        )
    return sections
