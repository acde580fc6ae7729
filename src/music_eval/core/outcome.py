"""What one metric made of one case, checked against its declarations and ready for JSON."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict, get_args

import numpy as np

from music_eval.core import limits
from music_eval.core.case import Case, FieldError
from music_eval.core.errors import MusicEvalError, Unmeasurable, quoted, suggestion, traced
from music_eval.core.evidence import (
    Finding,
    LeftOut,
    Listed,
    Missing,
    Severity,
    Table,
    Value,
    flatten,
    nest,
    values,
)
from music_eval.core.left_out import check_left_out, consequences
from music_eval.core.measure import TYPE_NAMES, Measure
from music_eval.core.metric import Metric
from music_eval.core.views import View, view_data
from music_eval.core.watching import NEIGHBOUR, OPENED, reads_of, remedy, undeclared_reads


class _Finding(TypedDict):
    code: str
    severity: Severity
    message: str
    source: str


class FindingData(_Finding, total=False):
    """A `Finding` as it stands in a report. It has both times or neither."""

    start_seconds: float
    end_seconds: float
    bands_hz: list[list[float]]
    usual_severity: Severity  # where the user's levels moved it


@dataclass
class Outcome:
    """One metric's evidence on one case, as plain data.

    Attributes
    ----------
    values : nested by path; None when the metric could not run at all
    missing : path → reason
    counts : path → [numerator, denominator]
    input_findings : (file, finding) for findings about an input
    lists : key → the `Listed` records under it
    error : why the metric stopped early, if it did
    repeatable : False after a crash or unreadable input, which a rerun might not meet
    opened_by_path : it was handed a file's path, and so may depend on it
    """

    values: dict[str, Any] | None = None
    missing: dict[str, str] = field(default_factory=dict)
    counts: dict[str, list[float]] = field(default_factory=dict)
    findings: list[FindingData] = field(default_factory=list)
    input_findings: list[tuple[str, FindingData]] = field(default_factory=list)
    lists: dict[str, list[dict[str, float]]] = field(default_factory=dict)
    views: list[dict[str, object]] = field(default_factory=list)
    error: str | None = None
    repeatable: bool = True
    opened_by_path: bool = False


def finding_data(finding: Finding) -> FindingData:
    """Return a finding as it stands in a report."""
    if finding.severity not in get_args(Severity):
        found = quoted(finding.severity)
        raise ValueError(f'severity must be "notice", "warning" or "failure", not {found}')
    data: FindingData = {
        "code": str(finding.code),
        "severity": finding.severity,
        "message": str(finding.message),
        "source": finding.source,
    }
    if finding.start_seconds is not None:
        end = finding.start_seconds if finding.end_seconds is None else finding.end_seconds
        data["start_seconds"], data["end_seconds"] = _finite(finding.start_seconds), _finite(end)
    if finding.bands_hz:
        data["bands_hz"] = [[_finite(low), _finite(high)] for low, high in finding.bands_hz]
    return data


def crashed(metric_name: str, message: str, code: str = "plugin_error") -> Outcome:
    """Return the outcome of a metric that raised, hung or took its process down."""
    finding = Finding(code, "failure", message, metric_name)
    return Outcome(findings=[finding_data(finding)], error=message, repeatable=False)


def _finite(number: Any) -> float:
    if not math.isfinite(number):
        raise ValueError(f"a time, frequency or count must be finite, not {number}")
    return float(number)


def _plain(value: Any, path: str, non_finite: list[str], depth: int = 0) -> Any:
    """Return JSON data. NaN and infinities become None, and their paths are noted."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, float):
        if math.isfinite(value):
            return value
        non_finite.append(path)
        return None
    if value is None or isinstance(value, str | int):
        return value
    if depth > limits.JSON_NESTING:
        raise ValueError(f"{quoted(path)} is nested too deeply")
    if isinstance(value, Mapping):
        return {str(k): _plain(v, f"{path}.{k}", non_finite, depth + 1) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, path, non_finite, depth + 1) for item in value]
    raise TypeError(f"{quoted(path)} is a {type(value).__name__}, which JSON cannot hold")


def _typed(measure: Measure, value: Any) -> Any:
    if measure.columns:
        unknown = {key for row in value for key in row}.difference(measure.columns)
        if unknown:
            raise ValueError(f'table "{measure.path}" has no column {quoted(min(unknown))}')
        return value
    if measure.type is float and type(value) is int:
        return float(value)
    if not isinstance(value, measure.type) or (measure.type is int and isinstance(value, bool)):
        expected = TYPE_NAMES[measure.type]
        raise TypeError(f'"{measure.path}" is declared as {expected}, found {quoted(value)}')
    return value


class _Collector:
    """Gathers a metric's records, refusing what its declarations do not allow."""

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.outcome = Outcome()
        self.leaves: dict[str, Any] = {}
        self.undeclared: dict[str, Any] = {}
        self.non_finite: list[str] = []
        self.left_out: list[LeftOut] = []

    def add(self, record: object) -> None:
        if isinstance(record, Value):
            self._add_value(record.path, record.value)
            if record.counts is not None:
                self.outcome.counts[record.path] = [_finite(count) for count in record.counts]
        elif isinstance(record, Missing):
            self._add_missing(record.path, record.reason)
        elif isinstance(record, Table):
            self._add_value(record.path, list(record.rows))
        elif isinstance(record, Finding):
            if self.metric.codes is not None and record.code not in self.metric.codes:
                raise ValueError(f"{quoted(record.code)} is not among its declared codes")
            self._note(record)
        elif isinstance(record, LeftOut):
            self.left_out.append(record)
        elif isinstance(record, Listed):
            numbers = {name: _finite(number) for name, number in vars(record).items()}
            self.outcome.lists.setdefault(record.key, []).append(numbers)
        elif isinstance(record, View):
            self.outcome.views.append(view_data(record))
        else:
            raise TypeError(f"measure() gave a {type(record).__name__}, which is not evidence")

    def _note(self, finding: Finding) -> None:
        self.outcome.findings.append(finding_data(replace(finding, source=self.metric.name)))

    def _declared(self, path: str) -> Measure:
        declared = self.metric.measures_by_path
        if (measure := self.metric.declaration(path)) is None:
            raise ValueError(
                f"{quoted(path)} is not a declared measure{suggestion(path, declared)}"
            )
        if path in self.leaves:
            raise ValueError(f"{quoted(path)} was given twice")
        if measure.is_open and any(
            path.startswith(f"{other}.") or other.startswith(f"{path}.") for other in declared
        ):
            raise ValueError(f"{quoted(path)} takes the name of a declared measure or group")
        return measure

    def _add_missing(self, path: str, reason: str) -> None:
        self._declared(path)
        self.leaves[path] = None
        self.outcome.missing[path] = str(reason) or "the metric gave no reason"

    def _add_value(self, path: str, given: Any) -> None:
        own = self.metric.measures_by_path.get(path)
        is_plain = own and type(given) in (bool, str) and own.type in (type(given), object)
        if is_plain and path not in self.leaves and "{" not in path:  # nothing to convert or refuse
            self.leaves[path] = given
            return
        value = _plain(given, path, self.non_finite)
        if self.metric.open_ended and self.metric.declaration(path) is None:
            self.undeclared[path] = value
            nulls = [leaf for leaf, item in flatten({path: value}).items() if item is None]
            self.outcome.missing.update(dict.fromkeys(nulls, "the metric gave no finite value"))
        elif value is not None:
            self.leaves[path] = _typed(self._declared(path), value)
        elif given is None and self._declared(path).type in (str, object):
            self.leaves[path] = None  # a text that has nothing to say, such as an absent note
        else:
            self._add_missing(path, f"the metric gave {given}")

    def give_up(self, reason: str) -> None:
        self.outcome.error = reason
        for measure in self.metric.measures:
            if measure.path in self.leaves or measure.setting or measure.columns:
                continue
            if measure.is_open:  # stands for every instance that other cases have
                self.outcome.missing[measure.path] = reason
            else:
                self._add_missing(measure.path, reason)

    def _withhold_partial_scores(self) -> None:
        undeclared = flatten(self.undeclared)
        for record in self.left_out:
            check_left_out(record, [*self.metric.measures_by_path, *self.leaves, *undeclared])
        scores = [
            path
            for path, value in {**self.leaves, **undeclared}.items()
            if isinstance(value, int | float)
            and getattr(self.metric.declaration(path), "is_numeric", True)
        ]
        for item in consequences([record for record in self.left_out if record.share], scores):
            if isinstance(item, Finding):
                self._note(item)
            else:
                (undeclared if item.path in undeclared else self.leaves)[item.path] = None
                self.outcome.missing[item.path] = item.reason
                self.outcome.counts.pop(item.path, None)
        self.undeclared = nest(undeclared.items())

    def finish(self) -> Outcome:
        if self.left_out:
            self._withhold_partial_scores()
        self.outcome.values = {**nest(self.leaves.items()), **self.undeclared}
        if self.non_finite:
            paths = ", ".join(list(dict.fromkeys(self.non_finite))[:5])
            message = f"ValueError: NaN or infinity in {paths}; give Missing with a reason instead"
            self._note(Finding("plugin_error", "failure", message))
            self.outcome.repeatable = False
        return self.outcome


def _collect(metric: Metric, case: Case) -> Outcome:
    collector = _Collector(metric)
    try:
        evidence: Any = metric.measure(case)
        if evidence is None:
            raise TypeError("measure() returned None; yield evidence or return a dict")
        if isinstance(evidence, Mapping):
            evidence = values(evidence, reason="the metric gave None")
        for record in [evidence] if isinstance(evidence, Value | Missing) else evidence:
            collector.add(record)
    except Unmeasurable as error:
        collector.give_up(str(error))
    return collector.finish()


def unreadable(field_name: str, message: str, code: str = "unreadable") -> tuple[str, FindingData]:
    """Return the input finding for a field that cannot be read."""
    return field_name, finding_data(Finding(code, "failure", message))


def run_metric(metric: Metric, case: Case) -> Outcome:
    """Measure one case. Whatever the metric does wrong ends up in the outcome, not raised."""
    try:
        outcome = _collect(metric, case)
    except FieldError as error:
        problem = unreadable(error.field, str(error), error.code)
        outcome = Outcome(input_findings=[problem], error=str(error), repeatable=False)
    except MusicEvalError as error:
        outcome = crashed(metric.name, str(error))
    except (Exception, SystemExit) as error:
        outcome = crashed(metric.name, traced(error))
    reads = reads_of(case)
    if undeclared := undeclared_reads(reads, metric.declared_reads):
        fixes = "; it ".join(dict.fromkeys(map(remedy, undeclared)))
        outcome = crashed(metric.name, f"the metric {fixes}")
    outcome.repeatable &= NEIGHBOUR not in reads  # no key of the cache covers such a file
    outcome.opened_by_path = OPENED in reads
    outcome.input_findings += [(name, finding_data(f)) for name, f in case.take_input_findings()]
    return outcome
