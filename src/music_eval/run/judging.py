"""From one case's evidence to its entry in the report: findings, gates and status."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from music_eval.compat.named_gates import unmeasured_code, with_duration_error
from music_eval.compat.names import input_finding_code
from music_eval.core.evidence import Finding, flatten
from music_eval.core.gates import Gate
from music_eval.core.metric import Metric
from music_eval.core.outcome import finding_data, unreadable
from music_eval.run.catalog import manifest_gates
from music_eval.run.measuring import Measured
from music_eval.run.plan import Task


def _failure(source: str, code: str, message: str) -> dict[str, Any]:
    return finding_data(Finding(code, "failure", message, source))


def _input_findings(measured: Measured) -> list[dict[str, Any]]:
    reported = [found for outcome in measured.outcomes.values() for found in outcome.input_findings]
    reported += [unreadable(field, fault) for field, fault in measured.inputs.faults.items()]
    unique: dict[tuple[str, str], dict[str, Any]] = {}
    for found in reported:
        code = input_finding_code(found["field"], found["code"])
        entry = {key: value for key, value in found.items() if key != "field"}
        unique.setdefault((code, found["message"]), {**entry, "code": code, "source": "core"})
    return list(unique.values())


class _Verdict:
    """One case's evidence by full path, and the findings that it gathers."""

    def __init__(self, task: Task, measured: Measured, metrics: Mapping[str, Metric]) -> None:
        self.task, self.metrics = task, metrics
        self.findings = _input_findings(measured)
        self.missing: dict[str, str] = {}
        self.counts: dict[str, list[float]] = {}
        self.gates: list[dict[str, str]] = []
        self.stopped: dict[str, str] = {}  # metric → why it gave nothing, or not everything
        nested = {}
        for name, outcome in measured.outcomes.items():
            self.findings += outcome.findings
            self.counts.update({f"{name}.{path}": pair for path, pair in outcome.counts.items()})
            self.missing.update({f"{name}.{path}": why for path, why in outcome.missing.items()})
            if outcome.error is not None:
                self.stopped[name] = outcome.error
            if outcome.values is not None:
                nested[name] = outcome.values
            else:
                lost = (m.path for m in metrics[name].measures if m.is_numeric)
                self.missing.update({f"{name}.{path}": self.stopped[name] for path in lost})
        self._explain_stops(bool(nested))
        for name in task.lacking:
            absent = metrics[name].absent_needs(task.case)
            self.stopped[name] = (
                f'the case has no "{absent[0]}"'
                if absent
                else f'"{name}" is for another kind of case'
            )
            if nested and metrics[name].empty_when_absent and metrics[name].covers(task.case):
                nested[name] = {}
        ordered = {name: nested[name] for name in metrics if name in nested}
        self.nested = with_duration_error(ordered, task.case.expectations)

    def _explain_stops(self, anything_measured: bool) -> None:
        """A metric that gave up fails the case, unless a finding already says what is wrong."""
        if anything_measured and not any(found["severity"] == "failure" for found in self.findings):
            self.findings += [
                _failure(name, "not_measured", why) for name, why in self.stopped.items()
            ]

    def check(self, gate: Gate, *, required: bool) -> None:
        """Judge one gate. One that is not `required` passes over a measure that does not apply."""
        values = flatten(self.nested.get(gate.metric, {}))
        value = values.get(gate.measure)
        if value is None and gate.metric in self.stopped:
            self.missing.setdefault(gate.path, self.stopped[gate.metric])
        if gate.function:
            return
        if gate.measure not in values and gate.path not in self.missing and not required:
            outcome = "inapplicable"
        elif gate.passes(value):
            outcome = "pass"
        else:
            outcome = "fail"
            self._report_breach(gate, value)
        self.gates.append({"gate": str(gate), "outcome": outcome})

    def _report_breach(self, gate: Gate, value: Any) -> None:
        if value is not None:
            finding = _failure(gate.metric, gate.code, gate.breach(value))
        else:
            reason = self.missing.get(gate.path, "the measure has no value for this case")
            shared_code = None if gate.metric in self.stopped else unmeasured_code(gate)
            if shared_code and any(found["code"] == shared_code for found in self.findings):
                return
            finding = _failure(
                gate.metric, shared_code or "gate_unmeasured", f"{gate} cannot be checked: {reason}"
            )
        if finding not in self.findings:
            self.findings.append(finding)


def judge(
    task: Task, measured: Measured, metrics: Mapping[str, Metric], run_gates: Sequence[Gate]
) -> dict[str, Any]:
    """Return a case's entry in ``results``."""
    case = task.case
    verdict = _Verdict(task, measured, metrics)
    own_gates = manifest_gates(case.expectations)
    for gate in own_gates:
        verdict.check(gate, required=True)
    for gate in run_gates:
        if gate.metric in (*task.metrics, *task.lacking):
            verdict.check(gate, required=False)
    order = {name: position for position, name in enumerate(("core", *task.metrics, *task.lacking))}
    findings = sorted(verdict.findings, key=lambda found: order[found["source"]])
    severities = {found["severity"] for found in findings}
    return {
        "id": case.id,
        "audio": case.written_path("audio"),
        "status": "fail" if "failure" in severities else "warning" if severities else "pass",
        "metrics": verdict.nested,
        "findings": findings,
        "dropouts": [gap for outcome in measured.outcomes.values() for gap in outcome.dropouts],
        "prompt": case.prompt,
        "negative_prompts": list(case.negative_prompts),
        "seed": case.seed,
        "reference": case.written_path("reference"),
        "labels": {dimension: list(values) for dimension, values in case.labels.items()},
        "source": case.source,
        "missing": verdict.missing,
        "counts": verdict.counts,
        "gates": verdict.gates[: len(own_gates)],
        "run_gates": verdict.gates[len(own_gates) :],
        "inputs": measured.inputs.files,
    }
