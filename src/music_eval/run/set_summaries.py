"""Reducing the features of a run, or of a part of it, to the values of its set measures."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from music_eval.core.arrays import IntArray
from music_eval.core.errors import MusicEvalError, UsageError, quoted, traced
from music_eval.core.evidence import Finding, Missing, Value
from music_eval.core.gates import systems_of
from music_eval.core.set_metric import Features, Replicates, SetMetric, SetValue
from music_eval.reports.columns import Columns
from music_eval.reports.set_features import SetFeatures
from music_eval.reports.shapes import MetricEntry, SetSummary
from music_eval.run.catalog import Catalog
from music_eval.stats.jackknife import groups_of, standard_error


def installed_set_metric(name: str, entry: MetricEntry, catalog: Catalog) -> SetMetric:
    """Return the set metric that a stored report names, with the options that it had."""
    metric = catalog.get(name)
    if not isinstance(metric, SetMetric) or metric.version != entry["version"]:
        raise UsageError(
            f"the set metric {quoted(name)} is not installed here in version {entry['version']}"
        )
    return metric.with_options(**entry["options"])


def _checked(record: Any, metric: SetMetric) -> SetValue | Value | Missing:
    if not isinstance(record, SetValue | Value | Missing):
        raise TypeError(f"reduce() gave a {type(record).__name__}, which is not evidence of a set")
    if record.path not in metric.measures_by_path:
        raise ValueError(f"{quoted(record.path)} is not a declared measure")
    if isinstance(record, Missing):
        return record
    ends = record.ci95 if isinstance(record, SetValue) and record.ci95 is not None else ()
    if record.value is None or not all(map(math.isfinite, (record.value, *ends))):
        return Missing(
            record.path,
            f"the metric gave {record.value} with no finite interval"
            if len(ends)
            else f"the metric gave {record.value}",
        )
    return record


def summary_of(record: SetValue | Missing, count: int, missing: int) -> SetSummary:
    """Return a set measure as it stands in a report."""
    if isinstance(record, Missing):
        return {
            "value": None,
            "ci95": None,
            "n": count,
            "missing": missing,
            "reason": record.reason,
        }
    interval = None if record.ci95 is None else list(map(float, record.ci95))
    return {"value": float(record.value), "ci95": interval, "n": count, "missing": missing}


class SetSummaries:
    """The set measures of any rows of one run. Each set of rows is reduced once.

    Attributes
    ----------
    findings : about the whole run, from the sets that were reduced so far
    """

    def __init__(
        self, sets: Mapping[str, SetFeatures], columns: Columns, deferred: str | None = None
    ) -> None:
        self.sets, self.columns = sets, columns
        self.findings: list[Finding] = []
        self._deferred = deferred
        self._systems = [set(rows) for rows in systems_of(columns.groups, len(columns)).values()]
        self._references: dict[str, Features | None] = {}
        self._known: dict[tuple[str, tuple[int, ...]], dict[str, SetSummary]] = {}

    def of_rows(self, rows: Sequence[int]) -> dict[str, SetSummary]:
        """Return every set measure that applies to any of these cases, by full path."""
        return {path: own for name in self.sets for path, own in self.of_metric(name, rows).items()}

    def of_metric(self, name: str, rows: Sequence[int]) -> dict[str, SetSummary]:
        """Return one metric's measures for these cases, by full path."""
        members = tuple(row for row in rows if row in self.sets[name].cases)
        if members and (name, members) not in self._known:
            self._known[name, members] = self._summarise(name, members)
        return self._known.get((name, members), {})

    def pools_systems(self, rows: Sequence[int]) -> bool:
        """Return whether these cases come from more than one system."""
        return bool(self._systems) and not any(own.issuperset(rows) for own in self._systems)

    def _metric(self, name: str) -> SetMetric:
        metric = self.sets[name].metric
        assert metric is not None
        return metric

    def _reference(self, name: str) -> Features | None:
        if name not in self._references:
            self._references[name] = self.sets[name].reference_set()
        return self._references[name]

    def leave_out(
        self, name: str, features: Features, groups: IntArray
    ) -> Mapping[str, Replicates]:
        """Return a metric's values without each group of rows, and of its reference's sources."""
        reference = self._reference(name)
        sources = reference.sources if reference else []
        theirs = groups_of(sources)
        if not len(groups) or len(theirs) < len(sources):
            return {}
        return self._metric(name).leave_out(features, reference, groups, theirs)

    def _obstacle(self, metric: SetMetric, members: Sequence[int], count: int) -> str | None:
        if self._deferred:
            return self._deferred
        if self.pools_systems(members):
            return "the cases come from several systems, and each system has a value of its own"
        if count < metric.minimum_cases:
            return f"it needs at least {metric.minimum_cases} cases, and the set has {count}"
        return None

    def _reduce(self, name: str, members: Sequence[int]) -> list[SetValue | Missing]:
        metric, features = self._metric(name), self.sets[name].of_rows(members, self.columns)
        evidence = metric.evidence(features, self._reference(name))
        # What holds for one label value is not worth a finding about the whole run.
        is_whole = len(members) == len(self.sets[name].cases) or set(members) in self._systems
        for found in (found for found in evidence if isinstance(found, Finding)):
            if is_whole or found.severity == "failure":
                self._note(replace(found, source=name))
        records = [_checked(r, metric) for r in evidence if not isinstance(r, Finding)]
        left_out: Mapping[str, Replicates] = {}
        if any(isinstance(record, Value) for record in records):
            left_out = self.leave_out(name, features, groups_of(features.sources))
        completed: list[SetValue | Missing] = []
        for record in records:
            if isinstance(record, Value):
                error = standard_error(left_out.get(record.path, ()))
                interval = error.interval(record.value) if error else None
                completed.append(SetValue(record.path, record.value, interval))
            else:
                completed.append(record)
        return completed

    def _note(self, finding: Finding) -> None:
        if finding not in self.findings:
            self.findings.append(finding)

    def _summarise(self, name: str, members: Sequence[int]) -> dict[str, SetSummary]:
        metric = self._metric(name)
        count = sum(self.sets[name].cases[row] is not None for row in members)
        records: list[SetValue | Missing] = []
        try:
            if not (why := self._obstacle(metric, members, count)):
                records = self._reduce(name, members)
        except MusicEvalError as error:
            why = str(error)
            self._note(Finding("not_measured", "failure", why, name))
        except Exception as error:  # a plugin's fault fails the run, and loses no other metric
            why = traced(error)
            self._note(Finding("plugin_error", "failure", why, name))
        if why:
            records = [Missing(path, why) for path in metric.computed_paths()]
        missing = len(members) - count
        return {f"{name}.{own.path}": summary_of(own, count, missing) for own in records}
