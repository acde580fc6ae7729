"""The parts of a report that describe its run, its metrics and its inputs."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Sequence

import numpy as np

from music_eval.core.case import Case
from music_eval.core.kind import Skipped
from music_eval.core.measure import Measure, MeasureData, open_declaration
from music_eval.core.metric import Metric
from music_eval.core.set_metric import SetMetric
from music_eval.core.version import VERSION
from music_eval.reports.columns import Columns
from music_eval.reports.shapes import MetricEntry, RunFacts, SkippedFile


def with_reference_set(signature: str, sha256: str) -> str:
    """Return a set metric's signature, given the hash of what it compares with."""
    settings, _, version = signature.rpartition("|")
    return f"{settings}|reference_set:{sha256[:16]}|{version}"


def describe_metric(metric: Metric, reference_sha256: str | None = None) -> MetricEntry:
    """Return a metric's entry in ``metrics``, given the hash of its reference set, if any."""
    entry: MetricEntry = {
        "signature": metric.signature,
        "version": metric.version,
        "options": metric.option_values,
        "provenance": {**metric.identity(), **metric.provenance()},
        "open_ended": metric.open_ended,
        "measures": {measure.path: measure.to_data() for measure in metric.measures},
    }
    if isinstance(metric, SetMetric):
        entry["of_set"] = True
    if reference_sha256:
        entry["signature"] = with_reference_set(metric.signature, reference_sha256)
        entry["provenance"]["reference_set_sha256"] = reference_sha256
    return entry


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


def with_found_measures(name: str, entry: MetricEntry, columns: Columns) -> MetricEntry:
    """Declare what only the results show: instances of open paths, and undeclared numbers."""
    declared = {
        path: data
        for path, data in entry["measures"].items()
        if not (data.get("undeclared") or data.get("instance_of"))
    }
    known = [Measure.from_data(path, data) for path, data in declared.items() if "{" in path]
    unknown = Measure("", "reported by the plugin, which does not declare it").to_data()
    found: dict[str, MeasureData] = {}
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


def label_spellings(cases: Iterable[Case]) -> dict[str, dict[str, str]]:
    """Return label → folded value → the first other spelling that a case gives it."""
    found: dict[str, dict[str, str]] = {}
    for case in cases:
        for label, spellings in case.spellings.items():
            for value, written in spellings.items():
                found.setdefault(label, {}).setdefault(value, written)
    return found


def describe_skipped(skipped: Sequence[Skipped]) -> list[SkippedFile]:
    """Return the files that no case holds, as a report lists them."""
    return [{"path": file.path.as_posix(), "reason": file.reason} for file in skipped]
