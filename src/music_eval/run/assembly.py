"""Putting a report together from judged cases."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from music_eval.core.gates import Gate
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.version import VERSION
from music_eval.reports.columns import Columns
from music_eval.reports.schema import SCHEMA_VERSION
from music_eval.run.run_gates import judge_run
from music_eval.run.summaries import count_statuses, summarise_groups, summarise_measures


def describe_metric(metric: Metric) -> dict[str, Any]:
    """Return a metric's entry in ``metrics``."""
    return {
        "signature": metric.signature,
        "version": metric.version,
        "options": metric.option_values,
        "provenance": {**metric.identity(), **metric.provenance()},
        "open_ended": metric.open_ended,
        "measures": {measure.path: measure.to_data() for measure in metric.measures},
    }


def describe_run(started: float, command: Sequence[str] | None) -> dict[str, Any]:
    """Return ``run``: the only part of a report that differs between equal runs."""
    return {
        "tool": "music-eval",
        "version": VERSION,
        "started_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(started)),
        "seconds": round(time.time() - started, 3),
        "command": None if command is None else list(command),
        "platform": f"{sys.platform}, Python {sys.version.split()[0]}, numpy {np.__version__}",
    }


def _with_found_measures(name: str, entry: dict[str, Any], columns: Columns) -> dict[str, Any]:
    if not entry.get("open_ended"):
        return entry
    found = sorted(path.partition(".")[2] for path in columns.paths if path.startswith(f"{name}."))
    undeclared = Measure("", "reported by the plugin, which does not declare it").to_data()
    undeclared["undeclared"] = True
    return {**entry, "measures": {**dict.fromkeys(found, undeclared), **entry["measures"]}}


def report_head(
    run: dict[str, Any],
    metrics: Mapping[str, dict[str, Any]],
    columns: Columns,
    gates: Sequence[Gate],
    gate_by: Sequence[str],
) -> dict[str, Any]:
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
        "metrics": described,
        "measures": summarise_measures(columns, everyone, paths),
        "groups": summarise_groups(columns, paths),
    }
