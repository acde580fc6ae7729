"""Both runs judged by the gates and levels of both, so that adding or dropping one is no change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from music_eval.compare.case_changes import KindChange
from music_eval.compare.pairing import Pairing
from music_eval.core.evidence import flatten
from music_eval.core.gates import SYSTEM, Gate, parse_gate
from music_eval.core.outcome import FindingData
from music_eval.reports.overview import gate_name
from music_eval.reports.record import ReportRecord
from music_eval.reports.shapes import CaseResult, GateOutcome, LabelValue
from music_eval.reports.survey import all_gates
from music_eval.run.levels import Levels
from music_eval.run.run_gates import judge_run, set_gate_outcome
from music_eval.run.set_summaries import SetSummaries

_OF_CASES, _OF_WARNINGS = "cases", "warnings"


def _gates_of(report: ReportRecord, scope: str) -> set[str]:
    return {outcome["gate"] for outcome in report.gates if outcome["scope"] == scope}


def _values(gate: Gate, result: CaseResult) -> list[Any]:
    """Return what a gate would test in a stored case, with None for each missing value."""
    stored = flatten(result["metrics"].get(gate.metric, {}), gate.metric)
    found = {**stored, **dict.fromkeys(result["missing"])}
    return [found[instance.path] for instance in gate.instances(found)]


def _judged(result: CaseResult) -> set[str]:
    return {gate["gate"] for gate in all_gates(result) if gate["outcome"] != "inapplicable"}


def _differing_levels(reports: Sequence[ReportRecord]) -> list[Levels]:
    """Return both runs' levels; none if they are alike, or an earlier release recorded none."""
    stored = [codes for report in reports if (codes := report.head.get("levels"))]
    levels = [Levels(frozenset(codes["warn"]), frozenset(codes["ignore"])) for codes in stored]
    return levels if len(set(levels)) > 1 else []


def _broken(result: CaseResult) -> set[str]:
    return {gate["gate"] for gate in all_gates(result) if gate["outcome"] == "fail"}


class JointVerdict:
    """Which cases and which gates of the run fail, when each side has the other's gates too.

    Attributes
    ----------
    before, after : per case of the baseline and of the candidate, whether it fails
    """

    def __init__(self, baseline: ReportRecord, candidate: ReportRecord, pairing: Pairing) -> None:
        self._old, self._new, self._pairing = baseline, candidate, pairing
        # The baseline's rows whose status differs only because the runs' gates do.
        self._excused: set[int] = set()
        self._worse: set[int] = set()  # those that break a gate which they held
        self._parsed: dict[str, Gate] = {}
        self._warnings_fail = baseline.warnings_fail or candidate.warnings_fail
        failing = ("fail", "warning") if self._warnings_fail else ("fail",)
        self.before, self.after = (
            [status in failing for status in report.columns.statuses]
            for report in (baseline, candidate)
        )
        self._levels = _differing_levels([baseline, candidate])
        self._relevelled: set[tuple[int, str, str]] = set()
        if self._levels and self._warnings_fail:
            for fails, report in ((self.before, baseline), (self.after, candidate)):
                for row, result in enumerate(report.results):
                    fails[row] |= any(level != "notice" for *_, level in self._findings(result))
        for row, partner in enumerate(pairing.partners.tolist()):
            is_gated = baseline.survey.judged[row] or candidate.survey.judged[partner]
            if partner >= 0 and (is_gated or self._levels):
                self._judge_pair(row, partner)
        dropped = _gates_of(baseline, _OF_CASES) - _gates_of(candidate, _OF_CASES)
        for row in pairing.added if dropped else ():
            self.after[row] |= self._breaks(dropped, candidate.results[row])

    def _judge_pair(self, row: int, partner: int) -> None:
        old, new = self._old.results[row], self._new.results[partner]
        if self._levels:
            alike = self._findings(old) & self._findings(new)
            self._relevelled.update((row, source, code) for source, code, _ in alike)
        stored = self.before[row], self.after[partner]
        self.before[row] |= self._breaks(_judged(new) - _judged(old), old)
        lost = _judged(old) - _judged(new)
        # What the candidate did not even measure cannot be said to hold.
        unmeasured = any(self._gate(text).metric not in new["metrics"] for text in lost)
        self.after[partner] |= unmeasured or self._breaks(lost, new)
        if stored[0] != stored[1] and self.before[row] == self.after[partner]:
            self._excused.add(row)
        if self.before[row] and self._breaks_more(old, new):
            self._worse.add(row)

    def _severity(self, found: FindingData) -> str:
        """Return the graver of the levels that the two runs give a finding."""
        given = {levels.applied(found)["severity"] for levels in self._levels}
        return "warning" if "warning" in given else found["severity"]

    def _findings(self, result: CaseResult) -> set[tuple[str, str, str]]:
        found = (*result["findings"], *result.get("notices", ()))
        return {(item["source"], item["code"], self._severity(item)) for item in found}

    def _gate(self, text: str) -> Gate:
        if text not in self._parsed:
            self._parsed[text] = parse_gate(text)
        return self._parsed[text]

    def _breaks(self, texts: set[str], result: CaseResult) -> bool:
        gates = map(self._gate, texts)
        return not all(gate.passes(value) for gate in gates for value in _values(gate, result))

    def _breaks_more(self, old: CaseResult, new: CaseResult) -> bool:
        """Return whether a case breaks a gate that it held, which an old fault must not excuse."""
        lost, gained = _judged(old) - _judged(new), _judged(new) - _judged(old)
        now = _broken(new) | {text for text in lost if self._breaks({text}, new)}
        before = _broken(old) | {text for text in gained if self._breaks({text}, old)}
        return bool(now - before)

    def is_change(self, row: int, kind: KindChange) -> bool:
        """Return False for a finding that came or went only with a gate or a level."""
        if kind.severity == "failure":
            return row not in self._excused
        return (row, kind.source, kind.code) not in self._relevelled

    def status_changes(self) -> dict[str, list[str]]:
        """Return the ids that newly fail, are fixed, were removed, or were added (and fail)."""
        old, new, added = self._old.columns.ids, self._new.columns.ids, self._pairing.added
        changes: dict[str, list[str]] = {"newly_failing": [], "fixed": [], "removed": []}
        for row, partner in enumerate(self._pairing.partners.tolist()):
            if partner < 0:
                changes["removed"].append(old[row])
            elif row in self._worse:
                changes["newly_failing"].append(new[partner])
            elif self.before[row] != self.after[partner]:
                changes["fixed" if self.before[row] else "newly_failing"].append(new[partner])
        changes["added"] = [new[row] for row in added]
        changes["added_failing"] = [new[row] for row in added if self.after[row]]
        return changes

    def _outcomes(self, report: ReportRecord) -> Iterator[GateOutcome]:
        """Yield what the gates of both runs make of one run as a whole."""
        stored = [o for side in (self._old, self._new) for o in side.gates]
        for text, scope in {o["gate"]: o["scope"] for o in stored}.items():
            groups = [o["group"] for o in stored if o["gate"] == text and o["group"]]
            labels = list(dict.fromkeys(group["label"].split(", ")[-1] for group in groups))
            # A failure of single cases is told case by case.
            recorded = [o for o in report.gates if o["gate"] == text and not o.get("failed")]
            if scope == "set":
                yield from _of_stored_sets(self._gate(text), labels, report)
            elif scope not in (_OF_CASES, _OF_WARNINGS):
                yield from judge_run([self._gate(text)], labels, SetSummaries({}, report.columns))
            yield from recorded if scope != _OF_WARNINGS else ()

    def _run_failures(self, report: ReportRecord) -> Iterator[str]:
        failing = ("failure", "warning") if self._warnings_fail else ("failure",)
        for found in report.findings:
            if (severity := self._severity(found)) in failing:
                yield f"the {severity} {found['code']}"

    def new_run_failures(self) -> list[str]:
        """Return the gates of the whole run, and findings about it, that fail only now."""
        # A gate on what the baseline did not measure never failed there.
        known = {gate_name(o) for o in self._outcomes(self._old) if not o["passed"] and o["n"]}
        known.update(gate_name(gate) for gate in self._old.gates if not gate["passed"])
        known.update(self._run_failures(self._old))
        failing = [gate_name(gate) for gate in self._outcomes(self._new) if not gate["passed"]]
        names = dict.fromkeys([*failing, *self._run_failures(self._new)])
        return [name for name in names if name not in known]


def _of_stored_sets(
    gate: Gate, labels: Sequence[str], report: ReportRecord
) -> Iterator[GateOutcome]:
    systems = report.groups.get(SYSTEM, {})
    scopes: list[tuple[LabelValue | None, Mapping[str, Any]]] = [
        ({"label": label, "value": value}, group)
        for label in dict.fromkeys([*labels, SYSTEM] if len(systems) > 1 else labels)
        for value, group in report.groups.get(label, {}).items()
        if group.get("set_measures") and (label == SYSTEM or len(systems) < 2)
    ]
    for group, summary in scopes if len(systems) > 1 else [(None, report.head), *scopes]:
        measures = summary.get("set_measures", {})
        of_metric = {
            path: one for path, one in measures.items() if path.startswith(f"{gate.metric}.")
        }
        yield set_gate_outcome(gate, of_metric, len(report.results), group)
