"""The systems of a paper's table, gathered from reports."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from music_eval.core.errors import InputError, UsageError, quoted, suggestion
from music_eval.core.gates import with_unlabelled
from music_eval.core.measure import Measure
from music_eval.core.text import StrPath
from music_eval.reports.document import Document
from music_eval.reports.loading import load_report, report_file, stored_data
from music_eval.reports.report import Report
from music_eval.run.summaries import summarise_measures

Run = StrPath | Report | Document


@dataclass(frozen=True)
class System:
    """One row of the table. A corpus measure has no cases, hence no `report`."""

    name: str
    summaries: Mapping[str, Mapping[str, Any]]
    declarations: Mapping[str, Measure]
    signatures: Mapping[str, str]
    headlines: list[str]
    report: Report | None = None
    rows: list[int] = field(default_factory=list)

    def source_means(self, path: str) -> dict[str, float]:
        """Return a measure's mean for each source that has a value."""
        found: dict[str, list[float]] = {}
        if self.report:
            values = self.report.columns.values(path)[self.rows]
            for row, value in zip(self.rows, values.tolist(), strict=True):
                if not np.isnan(value):
                    found.setdefault(self.report.columns.sources[row], []).append(value)
        return {source: sum(values) / len(values) for source, values in found.items()}


def _of_cases(name: str, prefix: str, report: Report, by: str | None) -> Iterator[System]:
    columns = report.columns
    signatures = {metric: entry["signature"] for metric, entry in report.head["metrics"].items()}
    shared = (report.declarations, signatures, report.headline_paths, report)
    by = by or report.head.get("kept_apart_by")
    if by is None:
        yield System(name, report.measures, *shared, list(range(len(columns))))
        return
    if by not in columns.groups:
        raise UsageError(f"no case has the label {quoted(by)}{suggestion(by, columns.groups)}")
    for value, rows in with_unlabelled(columns.groups[by], len(columns)).items():
        summaries = summarise_measures(columns, rows, report.measured_paths)
        yield System(f"{prefix}/{value}" if prefix else value, summaries, *shared, rows)


def _of_corpora(name: str, table: Mapping[str, Any]) -> Iterator[System]:
    declared = {path: Measure.from_data(path, data) for path, data in table["measures"].items()}
    signatures = {path.partition(".")[0]: table["signature"] for path in declared}
    headlines = [path for path, measure in declared.items() if measure.headline]
    for system, summaries in table["systems"].items():
        shown = name if len(table["systems"]) == 1 else f"{name}/{system}"
        yield System(shown if name else system, summaries, declared, signatures, headlines)


def gather_systems(runs: Mapping[str, Run], by: str | None) -> list[System]:
    """Return a system per report, per value of the label `by`, or per corpus of a report."""
    systems: list[System] = []
    for name, run in runs.items():
        own = name if len(runs) > 1 else ""
        if isinstance(run, Report):
            systems += _of_cases(name, own, run, by)
            continue
        data = run.data if isinstance(run, Document) else stored_data(run)
        if isinstance(data, dict) and "tabulation" in data:
            try:
                systems += _of_corpora(own, data["tabulation"])
            except (KeyError, TypeError, AttributeError):
                file = name if isinstance(run, Document) else report_file(run)
                raise InputError("is a damaged report; run its command again", file) from None
        elif isinstance(run, Document):
            raise UsageError(f"{quoted(name)} is a {run.title}, which has no systems to tabulate")
        else:
            systems += _of_cases(name, own, load_report(run), by)
    return systems
