"""The verdict of a run, which the terminal, report.md and the page all begin with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from music_eval.core.wording import agreeing, counted, joined, with_verb
from music_eval.reports import overview
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import (
    Point,
    Verdict,
    format_estimate,
    format_interval,
)
from music_eval.reports.shapes import GateVerdict
from music_eval.reports.survey import FindingKind
from music_eval.reports.wording import NOTICES, cases_with_finding, finding_words, in_sentence

_FINDING_TAGS = {"failure": "FAIL", "warning": "warn", "notice": "note"}
_MOST_NOTICE_KINDS = 6
_MOST_DECIMALS = 12  # beyond them lies only the rounding of a value that is 0


def failed_gate_points(gates: Iterable[GateVerdict]) -> Iterator[Point]:
    for gate in (gate for gate in gates if not gate["passed"]):
        group = gate.get("group")
        is_one_label = group and ", " not in group["label"]
        address = {"label": f"{group['label']}: {group['value']}"} if group and is_one_label else {}
        yield Point("FAIL", f"gate {overview.gate_name(gate)}: {gate['message']}", address=address)


def _kind_point(kind: FindingKind, noun: str) -> Point:
    return Point(
        _FINDING_TAGS[kind.severity],
        cases_with_finding(kind.cases, noun, kind),
        address={"finding": kind.name},
        examples=[(case_id, f"{kind.name}: {message}") for case_id, message in kind.examples],
    )


def _level_points(report: ReportRecord, severity: str) -> Iterator[Point]:
    for found in report.findings:
        if found["severity"] == severity:
            # The code is what --ignore takes, and a notice needs no ignoring.
            code = "" if severity == "notice" else f" ({found['code']})"
            yield Point(_FINDING_TAGS[severity], found["message"] + code)
    if severity != "notice":
        kinds = (kind for kind in report.survey.kinds if kind.severity == severity)
        yield from (_kind_point(kind, report.case_noun) for kind in kinds)


def _set_value(entry: Mapping[str, Any], unit: str, noun: str) -> str:
    interval = format_interval(entry["ci95"])
    number = round(entry["value"], _MOST_DECIMALS)
    value = f"{format_estimate(number, entry['ci95'])} {unit}".rstrip()
    return f"{value} ({f'{interval}, ' if interval else ''}{counted(entry['n'], noun)})"


def _set_points(report: ReportRecord) -> Iterator[Point]:
    """Yield each headline measure of the whole set; where the run has none, its groups' values."""
    entries = list(overview.set_entries(report))
    paths = list(dict.fromkeys(path for path, _, _ in entries))
    declared = report.declarations
    absent: dict[str, list[str]] = {}
    for path in [path for path in paths if declared[path].headline] or paths:
        title = in_sentence(declared[path].title) or f"the measure {path}"
        unit = declared[path].unit
        scopes = [(scope, entry) for name, scope, entry in entries if name == path]
        values = {
            scope: _set_value(entry, unit, report.case_noun)
            for scope, entry in scopes
            if entry["value"] is not None
        }
        if values:
            parts = [f"{value} for {scope}" for scope, value in values.items()]
            yield Point("set", f"{title} is {values.get('all') or joined(parts)}")
        else:
            absent.setdefault(scopes[0][1]["reason"], []).append(title)
    for reason, titles in absent.items():
        verb = agreeing(len(titles), "has", "have")
        yield Point("note", f"{joined(titles)} {verb} no value: {reason}")


def _shard_name(report: ReportRecord) -> str:
    shard = report.head.get("shard")
    return f"shard {shard['index']}/{shard['count']}" if shard and shard["count"] > 1 else ""


def _note_points(report: ReportRecord) -> Iterator[Point]:
    noun = report.case_noun
    if part := _shard_name(report):
        yield Point("note", f"this is only {part} of its run; merge-reports judges the whole")
    for gate in report.gates:
        if gate["inapplicable"] and not gate["group"]:
            others = counted(gate["inapplicable"], noun)
            text = f"gate {gate['gate']} covers {counted(gate['n'], noun)}"
            yield Point("note", f"{text}; its measure does not apply to {others}")
    if skipped := report.head["skipped"]:
        first = f"{skipped[0]['path']} ({skipped[0]['reason']})"
        count = f"{counted(len(skipped), 'input')}, such as " if len(skipped) > 1 else ""
        yield Point("note", f"skipped {count}{first}")
    yield from _level_points(report, "notice")
    if kinds := [kind for kind in report.survey.kinds if kind.severity == "notice"]:
        named = [finding_words(kind.code) for kind in kinds]
        if report.summary["total"] > 1:
            named = [f"{finding_words(kind.code)} ({counted(kind.cases, noun)})" for kind in kinds]
        if len(named) > _MOST_NOTICE_KINDS:
            named[_MOST_NOTICE_KINDS:] = [counted(len(named) - _MOST_NOTICE_KINDS, "other")]
        yield Point("note", f"{NOTICES}: {joined(named)}")


def _judged_part(report: ReportRecord) -> str:
    """Return "1 of " or "1 to 2 of " where some gate judged only a part of the cases."""
    judged: dict[str, int] = {}
    for gate in (gate for gate in report.gates if gate["scope"] != "warnings"):
        if gate["group"] is None:
            judged[gate["gate"]] = gate["n"]
    counts = [*judged.values(), *filter(None, [sum(report.survey.judged)])]
    if min(counts, default=report.summary["total"]) == report.summary["total"]:
        return ""
    return " to ".join(f"{count:,}" for count in sorted({min(counts), max(counts)})) + " of "


def _reason(report: ReportRecord, gated: bool) -> str:
    counts, noun = report.summary, report.case_noun
    everyone = counted(counts["total"], noun)
    if report.passed:
        if _shard_name(report):
            return f"nothing fails among this shard's {everyone}. The whole run is not yet judged."
        if gated:
            return f"every gate holds, on {_judged_part(report)}{everyone}."
        return f"{everyone} could be measured. No gate was set, so no value was judged."
    causes = []
    if counts["failed"]:
        causes.append(
            f"{counts['failed']:,} of {everyone} {agreeing(counts['failed'], 'fails', 'fail')}"
        )
    if failed := sum(not gate["passed"] for gate in report.gates):
        causes.append(with_verb(failed, "gate", "fails", "fail"))
    if any(found["severity"] == "failure" for found in report.findings):
        causes.append("the run as a whole has a failure")
    return f"{joined(causes)}."


def run_verdict(report: ReportRecord) -> Verdict:
    """Return passed or failed, with a point for each failed gate and each kind of finding."""
    gated = bool(report.gates) or any(report.survey.judged)
    points = [
        *failed_gate_points(report.gates),
        *_level_points(report, "failure"),
        *_set_points(report),
        *_level_points(report, "warning"),
        *_note_points(report),
    ]
    return Verdict(report.passed, gated, _reason(report, gated), points)
