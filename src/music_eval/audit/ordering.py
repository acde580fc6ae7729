"""`analyze_metric_ordering`: whether scores follow levels of damage."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Final, TypedDict

import numpy as np

from music_eval.audit.commands import AnalyzeMetricOrdering
from music_eval.core import rules
from music_eval.core.errors import (
    InputError,
    UsageError,
    quoted,
    read_each,
    suggestion,
)
from music_eval.core.json_input import is_number, read_records, refuse_unknown_keys
from music_eval.core.project_keywords import takes
from music_eval.core.rules import folded
from music_eval.core.text import StrPath
from music_eval.core.views import Curve, Series
from music_eval.core.wording import counted
from music_eval.io.tables import parse_number
from music_eval.reports.document import Document
from music_eval.reports.loading import load_report, refuse_to_replace
from music_eval.reports.report import Report
from music_eval.reports.sections import DataTable, Section
from music_eval.stats.ranks import kendall_tau_b

SCHEMA_VERSION = 1
_KEYS = ("id", "condition", "metric", "level", "score", "expected_direction")
_DIRECTIONS = {"lower": "increase", "higher": "decrease"}
_NOTES = {
    "ordering": "Pairs of levels are compared by their mean scores; ties are exact.",
    "replicates": (
        "Means can hide sources that go the other way; per_source shows them where known."
    ),
    "interpretation": (
        "ordered_pair_accuracy drops ties, so a flat measure can score 1; the form with ties "
        "counts them as misses."
    ),
}


@dataclass(frozen=True)
class _Score:
    condition: str
    metric: str
    direction: str
    level: float
    score: float
    source: str | None = None


def _finite(value: object) -> object:
    if not is_number(value):
        raise InputError(f"must be a finite number, found {quoted(value)}")
    return value


class _Level(TypedDict):
    """The scores at one level of damage."""

    level: float
    samples: int
    score_mean: float
    score_std: float
    score_min: float
    score_max: float


class _PerSource(TypedDict):
    mean_tau_b: float
    minimum_tau_b: float
    tau_b: dict[str, float]  # by source


class _Group(TypedDict):
    """One metric under one condition. Its pairs are pairs of levels, compared by their means."""

    condition: str
    metric: str
    expected_direction: str
    observations: int
    levels: list[_Level]
    ordered_pairs: dict[str, int]  # concordant, discordant and tied
    kendall_tau_b: float | None
    ordered_pair_accuracy: float | None  # None if every pair is tied
    ordered_pair_accuracy_with_ties: float
    per_source: _PerSource | None


def _row(record: Mapping[str, Any]) -> _Score:
    refuse_unknown_keys(record, _KEYS)
    texts = {
        key: rules.checked(record, key, _finite if key in ("level", "score") else rules.non_blank)
        for key in _KEYS
    }
    if texts["expected_direction"] not in _DIRECTIONS.values():
        raise InputError('"expected_direction" must be increase or decrease')
    return _Score(
        texts["condition"],
        texts["metric"],
        texts["expected_direction"],
        record["level"],
        record["score"],
    )


def _from_rows(records: list[tuple[int, dict[str, Any]]], path: StrPath) -> list[_Score]:
    seen: set[str] = set()

    def read(record: Mapping[str, Any]) -> _Score:
        score = _row(record)
        if record["id"].strip() in seen:
            raise InputError(f"duplicate id {quoted(record['id'])}")
        seen.add(record["id"].strip())
        return score

    return read_each(records, read, path)


def _from_report(report: Report, label: str) -> Iterator[_Score]:
    """Yield the scores of every measure that has a direction and a value at two levels."""
    columns = report.columns
    if label not in columns.groups:
        hint = suggestion(label, columns.groups) or "; name the levels with --level-label"
        raise UsageError(f"no case has the label {quoted(label)}{hint}")
    levels = {
        row: parse_number(value) for value, rows in columns.groups[label].items() for row in rows
    }
    if not all(level is not None and math.isfinite(level) for level in levels.values()):
        raise UsageError(f"the values of the label {quoted(label)} must be numbers")
    for condition, rows in columns.groups.get("condition", {label: list(levels)}).items():
        for path in report.measured_paths:
            values, direction = (
                columns.values(path),
                _DIRECTIONS.get(report.declarations[path].direction),
            )
            known = [row for row in rows if row in levels and not np.isnan(values[row])]
            if direction and len({levels[row] for row in known}) > 1:
                yield from (
                    _Score(
                        condition, path, direction, levels[r] or 0.0, values[r], columns.sources[r]
                    )
                    for r in known
                )


def _per_source(scores: list[_Score], sign: int) -> _PerSource | None:
    sources: dict[str, list[_Score]] = {}
    for score in (score for score in scores if score.source):
        sources.setdefault(str(score.source), []).append(score)
    taus = {
        name: kendall_tau_b([s.level for s in own], [sign * s.score for s in own]) or 0.0
        for name, own in sorted(sources.items())
        if len({s.level for s in own}) > 1
    }
    return (
        {
            "mean_tau_b": float(np.mean(list(taus.values()))),
            "minimum_tau_b": min(taus.values()),
            "tau_b": taus,
        }
        if taus
        else None
    )


def _group(condition: str, metric: str, scores: list[_Score]) -> _Group:
    by_level: dict[float, list[float]] = {}
    for score in sorted(scores, key=lambda score: score.level):
        by_level.setdefault(float(score.level), []).append(float(score.score))
    if len({score.direction for score in scores}) > 1 or len(by_level) < 2:
        raise InputError(
            f"{quoted(metric)} under {quoted(condition)} needs one expected_direction and at "
            "least 2 levels"
        )
    levels: list[_Level] = [
        {
            "level": level,
            "samples": len(own),
            "score_mean": float(np.mean(own)),
            "score_std": float(np.std(own)),
            "score_min": min(own),
            "score_max": max(own),
        }
        for level, own in by_level.items()
    ]
    sign = 1 if scores[0].direction == "increase" else -1
    means = sign * np.array([level["score_mean"] for level in levels])
    right, wrong = (
        sum(int((way * (means[at:] - mean) > 0).sum()) for at, mean in enumerate(means))
        for way in (1, -1)
    )
    pairs, untied = len(means) * (len(means) - 1) // 2, right + wrong
    return {
        "condition": condition,
        "metric": metric,
        "expected_direction": scores[0].direction,
        "observations": len(scores),
        "levels": levels,
        "ordered_pairs": {"concordant": right, "discordant": wrong, "tied": pairs - untied},
        "kendall_tau_b": kendall_tau_b(range(len(means)), means),
        "ordered_pair_accuracy": right / untied if untied else None,
        "ordered_pair_accuracy_with_ties": right / pairs,
        "per_source": _per_source(scores, sign),
    }


def _curve(group: _Group) -> Curve:
    points = (
        (own["level"], own["score_mean"], own["score_min"], own["score_max"])
        for own in group["levels"]
    )
    level, mean, low, high = map(list, zip(*points, strict=True))
    title = f"{group['metric']} under {group['condition']}: should {group['expected_direction']}"
    return Curve(
        title, [Series("mean and range", level, mean, low, high, "line+points")], "level", "score"
    )


@takes(AnalyzeMetricOrdering)
def analyze_metric_ordering(
    source: StrPath | Report, *, level_label: str = "noise_sigma", output: StrPath | None = None
) -> Document:
    """Check rows of scores, or an `evaluate` report whose cases carry their level as a label.

    Parameters
    ----------
    source : a file of score rows, or a report, its report.json or its folder
    level_label : for a report, the label that holds each case's level of damage
    output : a folder for the reports; by default nothing is written

    Returns
    -------
    A report of whether each measure gets worse as the level rises.

    Raises
    ------
    InputError : if the rows cannot be read, or no measure has values at two levels
    UsageError : if no case has the label, or its values are not numbers
    """
    records = [] if isinstance(source, Report) or os.path.isdir(source) else read_records(source)
    if isinstance(source, Report) or not records or "results" in records[0][1]:
        scores = list(_from_report(load_report(source), folded(level_label)))
    else:
        scores = _from_rows(records, source)
    grouped: dict[tuple[str, str], list[_Score]] = {}
    for score in scores:
        grouped.setdefault((score.condition, score.metric), []).append(score)
    if not (groups := [_group(*key, own) for key, own in sorted(grouped.items())]):
        raise InputError("no measure with a direction has values at two levels")
    keys: Final = (
        "condition",
        "metric",
        "expected_direction",
        "kendall_tau_b",
        "ordered_pair_accuracy",
        "ordered_pair_accuracy_with_ties",
    )
    rows = [
        {
            **{key: g[key] for key in keys},
            "worst_source_tau_b": g["per_source"]["minimum_tau_b"] if g["per_source"] else None,
        }
        for g in groups
    ]
    heads = [
        "Condition",
        "Metric",
        "Should",
        "Tau-b",
        "Pairs in order",
        "With ties as misses",
        "Worst source's tau-b",
    ]
    sections = [
        Section(
            "Ordering", [DataTable(heads, [list(row.values()) for row in rows]), *_NOTES.values()]
        ),
        Section(
            "Scores by level",
            [_curve(group) for group in groups if group["kendall_tau_b"] is not None],
        ),
    ]
    data = {"schema_version": SCHEMA_VERSION, "kind": "ordering", "notes": _NOTES, "groups": groups}
    refuse_to_replace(output, source)
    document = Document(
        "music-eval ordering report",
        f"analyzed {counted(len(groups), 'metric-condition group')}",
        data,
        sections,
        rows,
    )
    if output is not None:
        document.write(output)
    return document
