"""Putting a report together from judged cases."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping, Sequence

import numpy as np

from music_eval.core.gates import Gate
from music_eval.core.kind import Skipped
from music_eval.core.measure import Measure, open_declaration
from music_eval.core.metric import Metric
from music_eval.core.version import VERSION
from music_eval.reports.columns import Columns
from music_eval.reports.schema import SCHEMA_VERSION
from music_eval.reports.shapes import MetricEntry, ReportHead, RunFacts, SkippedFile
from music_eval.run.run_gates import judge_run
from music_eval.run.summaries import count_statuses, summarise_groups, summarise_measures


def describe_metric(metric: Metric) -> MetricEntry:
    """Return a metric's entry in ``metrics``."""
    return {
        "signature": metric.signature,
        "version": metric.version,
        "options": metric.option_values,
        "provenance": {**metric.identity(), **metric.provenance()},
        "open_ended": metric.open_ended,
        "measures": {measure.path: measure.to_data() for measure in metric.measures},
    }


def describe_run(started: float, command: Sequence[str] | None) -> RunFacts:
    """Return ``run``: the only part of a report that differs between equal runs."""
    return {
        "tool": "music-eval",
        "version": VERSION,
        "started_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
        "seconds": round(time.time() - started, 3),
        "command": None if command is None else list(command),
        "platform": f"{sys.platform}, Python {sys.version.split()[0]}, numpy {np.__version__}",
    }


def _with_found_measures(name: str, entry: MetricEntry, columns: Columns) -> MetricEntry:
    """Declare what only the results show: instances of open paths, and undeclared numbers."""
    declared = {
        path: data
        for path, data in entry["measures"].items()
        if not (data.get("undeclared") or data.get("instance_of"))
    }
    known = [Measure.from_data(path, data) for path, data in declared.items() if "{" in path]
    unknown = Measure("", "reported by the plugin, which does not declare it").to_data()
    found = {}
    for path in sorted(p.partition(".")[2] for p in columns.paths if p.startswith(f"{name}.")):
        if path not in declared:
            own = open_declaration(path, known)
            found[path] = (
                {**own.to_data(), "instance_of": own.path}
                if own
                else {**unknown, "undeclared": True}
            )
    completed = entry.copy()
    completed["measures"] = {**found, **declared}
    return completed


def report_head(
    run: RunFacts,
    metrics: Mapping[str, MetricEntry],
    columns: Columns,
    gates: Sequence[Gate],
    gate_by: Sequence[str],
) -> ReportHead:
    """Return everything in a report but its ``results``."""
    described = {
        name: _with_found_measures(name, entry, columns) for name, entry in metrics.items()
    }
    paths = [f"{name}.{path}" for name, entry in described.items() for path in entry["measures"]]
    everyone = range(len(columns))
    return {
        "schema_version": SCHEMA_VERSION,
        "run": run,
        "summary": count_statuses(columns, everyone),
        "gates": list(judge_run(gates, gate_by, columns)),
        "findings": [],
        "skipped": [],
        "metrics": described,
        "measures": summarise_measures(columns, everyone, paths),
        "groups": summarise_groups(columns, paths),
    }


def describe_skipped(skipped: Sequence[Skipped]) -> list[SkippedFile]:
    """Return the files that no case holds, as a report lists them."""
    return [{"path": file.path.as_posix(), "reason": file.reason} for file in skipped]
