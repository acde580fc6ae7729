"""From one case's evidence to its entry in the report: findings, gates and status."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, cast

from music_eval.core.evidence import Finding, Severity, flatten
from music_eval.core.fields import COMMON_FIELDS
from music_eval.core.gates import Gate
from music_eval.core.measure import open_declaration
from music_eval.core.outcome import FindingData, finding_data, unreadable
from music_eval.core.rules import folded
from music_eval.core.set_metric import SetMetric
from music_eval.reports.shapes import CaseGateOutcome, CaseResult, CheckedGate, Status
from music_eval.run.inputs import fields_read
from music_eval.run.measuring import Measured
from music_eval.run.plan import Plan, Task


def _finding(source: str, code: str, severity: Severity, message: str) -> FindingData:
    return finding_data(Finding(code, severity, message, source))


def _input_findings(measured: Measured, plan: Plan) -> list[FindingData]:
    reported = [found for outcome in measured.outcomes.values() for found in outcome.input_findings]
    reported += [unreadable(address, fault) for address, fault in measured.inputs.faults.items()]
    unique: dict[tuple[str, str], FindingData] = {}
    for address, found in reported:
        field, _, entry = address.partition(".")
        own_codes = (kind.finding_code(field, found["code"]) for kind in plan.kinds)
        renamed = found.copy()
        renamed["code"] = next(filter(None, own_codes), f"{field}_{found['code']}")
        renamed["message"] = f"{entry}: {found['message']}" if entry else found["message"]
        renamed["source"] = "core"
        unique.setdefault((renamed["code"], renamed["message"]), renamed)
    return list(unique.values())


class _Verdict:
    """One case's evidence by full path, and the findings that it gathers."""

    def __init__(self, task: Task, measured: Measured, plan: Plan) -> None:
        self.task, self.metrics, self.named_by_any = task, plan.metrics, plan.instances
        self.findings = _input_findings(measured, plan)
        self.missing: dict[str, str] = {}
        self.counts: dict[str, list[float]] = {}
        self.stopped: dict[str, str] = {}  # metric → why it gave nothing, or not everything
        nested: dict[str, dict[str, object]] = {}
        for name, outcome in measured.outcomes.items():
            self.findings += outcome.findings
            self.counts.update({f"{name}.{path}": pair for path, pair in outcome.counts.items()})
            self.missing.update({f"{name}.{path}": why for path, why in outcome.missing.items()})
            if outcome.error is not None:
                self.stopped[name] = outcome.error
            if outcome.values is not None:
                nested[name] = outcome.values
            else:
                lost = (m.path for m in self.metrics[name].measures if m.is_numeric)
                self.missing.update({f"{name}.{path}": self.stopped[name] for path in lost})
        self._explain_stops()
        for name in task.lacking:
            metric = self.metrics[name]
            absent = metric.absent_needs(task.case)
            why = f'the case has no "{absent[0]}"' if absent else "it is for another kind of case"
            self.stopped[name] = why
            if name in plan.named:
                self.findings.append(_finding(name, "not_run", "notice", f"not run: {why}"))
            if nested and metric.empty_when_absent and metric.covers(task.case):
                nested[name] = {}
        self.findings += () if plan.named else self._unused_fields()
        self.nested = {name: nested[name] for name in self.metrics if name in nested}

    def _unused_fields(self) -> Iterator[FindingData]:
        """Yield a warning for each field that no metric reads, unless it only accompanies one."""
        case, task = self.task.case, self.task
        read = {field for name in task.metrics for field in fields_read(self.metrics[name], case)}
        # The columns of a data set describe its music. Nobody wrote them to ask for a check.
        is_packed = any(case.holder(name) != case.path(name) for name in case.files())
        severity: Severity = "notice" if is_packed else "warning"
        for field in case.fields:
            if field in read or field in COMMON_FIELDS or case.is_context(field):
                continue
            readers = (n for n in task.lacking if field in fields_read(self.metrics[n], case))
            source = next(readers, "core")
            why = self.stopped.get(
                source, 'no metric reads it; name one with --metrics, or move it into "extra"'
            )
            yield _finding(source, "unused_field", severity, f'"{field}" was not measured: {why}')

    def _explain_stops(self) -> None:
        """A metric that gave up fails the case, unless a finding already says what is wrong."""
        if not any(found["severity"] == "failure" for found in self.findings):
            self.findings += [
                _finding(name, "not_measured", "failure", why) for name, why in self.stopped.items()
            ]

    def _why_absent(self, gate: Gate) -> str | None:
        """Return why a gated measure is missing; it is if its metric stopped short of it."""
        own = open_declaration(gate.measure, self.metrics[gate.metric].measures)
        why = self.stopped.get(gate.metric) or (
            own and self.missing.get(f"{gate.metric}.{own.path}")
        )
        if why:
            path = f"{gate.metric}.{own.path}" if own and gate.is_wildcard else gate.path
            return self.missing.setdefault(path, why)
        if why := self.metrics[gate.metric].why_absent(self.task.case, gate.measure):
            return self.missing.setdefault(gate.path, why)
        return self.missing.get(gate.path)

    def _instances(self, gate: Gate, values: Mapping[str, object]) -> list[Gate]:
        """Return the gate on each instance of an open path that it names in this case."""
        metric = self.metrics[gate.metric]
        own = metric.declaration(gate.measure)
        if not (own.is_open if own else gate.is_wildcard):
            return [gate]
        paths = {f"{gate.metric}.{path}" for path in values}.union(self.missing)
        if gate.is_wildcard and gate not in self.task.gates:
            own_names = set(map(folded, paths))
            paths.update(path for path in self.named_by_any if folded(path) not in own_names)
        found = [g for g in gate.instances(paths) if metric.declaration(g.measure) is own]
        cut_short = gate.is_wildcard and self._why_absent(gate)
        return [*found, gate] if cut_short or not found else found

    def check(self, gate: Gate, *, required: bool) -> CheckedGate | None:
        """Judge one gate. One that is not `required` passes over a measure that does not apply."""
        values = flatten(self.nested.get(gate.metric, {}))
        outcomes = {self._outcome(own, values, required) for own in self._instances(gate, values)}
        if gate.function:
            return None
        if "fail" in outcomes:
            return {"gate": str(gate), "outcome": "fail"}
        return {"gate": str(gate), "outcome": "pass" if "pass" in outcomes else "inapplicable"}

    def _outcome(self, gate: Gate, values: Mapping[str, Any], required: bool) -> CaseGateOutcome:
        value = values.get(gate.measure)
        why = self._why_absent(gate) if value is None else None
        if gate.function or (gate.measure not in values and not why and not required):
            return "inapplicable"
        if gate.passes(value):
            return "pass"
        self._report_breach(gate, value, why)
        return "fail"

    def _report_breach(self, gate: Gate, value: Any, why: str | None) -> None:
        if value is not None:
            code, message = gate.code, gate.breach(value)
        else:
            reason = why or "the measure has no value for this case"
            shared_code = None if gate.metric in self.stopped else gate.unmeasured_code
            if shared_code and any(found["code"] == shared_code for found in self.findings):
                return
            code, message = shared_code or "gate_unmeasured", f"{gate} cannot be checked: {reason}"
        if (finding := _finding(gate.metric, code, "failure", message)) not in self.findings:
            self.findings.append(finding)


def _status(findings: list[FindingData]) -> Status:
    severities = {found["severity"] for found in findings}
    return "fail" if "failure" in severities else "warning" if "warning" in severities else "pass"


def judge(task: Task, measured: Measured, plan: Plan) -> CaseResult:
    """Return a case's entry in ``results``."""
    case, names = task.case, (*task.metrics, *task.lacking)
    verdict = _Verdict(task, measured, plan)
    own_gates = [verdict.check(gate, required=True) for gate in task.gates]
    run_gates = [
        verdict.check(gate, required=False)
        for gate in plan.gates
        if gate.metric in names and not isinstance(plan.metrics[gate.metric], SetMetric)
    ]
    verdict.findings += [_finding("core", "idle_expectation", "warning", why) for why in task.idle]
    order = {name: position for position, name in enumerate(("core", *names))}
    findings = sorted(map(plan.levels.applied, verdict.findings), key=lambda f: order[f["source"]])
    result: CaseResult = {
        "id": case.id,
        "status": _status(findings),
        "metrics": verdict.nested,
        "findings": [found for found in findings if found["severity"] != "notice"],
        "notices": [found for found in findings if found["severity"] == "notice"],
        "prompt": case.prompt,
        "negative_prompts": list(case.negative_prompts),
        "seed": case.seed,
        "labels": {dimension: list(values) for dimension, values in case.labels.items()},
        "source": case.source,
        "missing": verdict.missing,
        "counts": verdict.counts,
        "gates": list(filter(None, own_gates)),
        "run_gates": list(filter(None, run_gates)),
        "inputs": measured.inputs.files,
    }
    paths = {address: case.written_path(address) for address in case.files()}
    added = {key: value for kind in plan.kinds for key, value in kind.result_keys(paths).items()}
    for outcome in measured.outcomes.values():
        added.update({key: [*added.get(key, ()), *rows] for key, rows in outcome.lists.items()})
    return cast(CaseResult, {"id": case.id, **added, **result})
