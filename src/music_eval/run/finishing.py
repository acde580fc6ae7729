"""The one end of every run: summaries, then tables, then levels, then the verdict of the gates."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

from music_eval.core.errors import MusicEvalError, traced
from music_eval.core.evidence import Finding
from music_eval.core.gates import Gate
from music_eval.core.kind import Kind
from music_eval.core.outcome import FindingData, finding_data
from music_eval.core.wording import with_verb
from music_eval.reports.report import Report
from music_eval.reports.schema import SCHEMA_VERSION
from music_eval.reports.sections import Attachment, Heading, ReportKey, Section
from music_eval.reports.shapes import GateOutcome, MetricEntry, ReportHead, RunFacts
from music_eval.run.assembly import describe_skipped, with_found_measures
from music_eval.run.discovery import Gathered
from music_eval.run.levels import Levels
from music_eval.run.run_gates import judge_run
from music_eval.run.set_summaries import SetSummaries
from music_eval.run.summaries import count_statuses, summarise_groups, summarise_measures


@dataclass(frozen=True)
class Ending:
    """All that decides a report besides its judged cases. `kinds` may add their tables."""

    gates: Sequence[Gate] = ()
    gate_by: Sequence[str] = ()
    levels: Levels = field(default_factory=Levels)
    fail_on_warning: bool = False
    findings: Sequence[FindingData] = ()
    gathered: Gathered = field(default_factory=Gathered)
    kinds: Sequence[Kind] = ()


def report_head(
    run: RunFacts, metrics: Mapping[str, MetricEntry], sets: SetSummaries
) -> ReportHead:
    """Return the summaries of a run that is yet to be finished."""
    columns = sets.columns
    described = {name: with_found_measures(name, entry, columns) for name, entry in metrics.items()}
    paths = [f"{name}.{path}" for name, entry in described.items() for path in entry["measures"]]
    everyone = range(len(columns))
    head: ReportHead = {
        "schema_version": SCHEMA_VERSION,
        "run": run,
        "summary": count_statuses(columns, everyone),
        "gates": [],
        "findings": [],
        "skipped": [],
        "metrics": described,
        "measures": summarise_measures(columns, everyone, paths),
        "groups": summarise_groups(columns, paths),
    }
    if sets.sets:
        head["set_measures"] = sets.of_rows(everyone)
        for label, groups in head["groups"].items():
            for value, group in groups.items():
                group["set_measures"] = sets.of_rows(columns.groups[label][value])
    return head


def _tables_of(kind: Kind, report: Report, given: Any) -> Iterable[Finding]:
    """Put a kind's tables into a report, and yield the findings among them."""
    try:
        for item in kind.tables(report, given):
            if isinstance(item, Finding):
                yield item
            elif isinstance(item, Section):
                report.sections.append(item)
            elif isinstance(item, Attachment):
                report.attachments[item.name] = item.text
            elif isinstance(item, Heading):
                report.title, report.noun = item.title, item.noun
            elif isinstance(item, ReportKey) and item.key not in (*report.head, "results"):
                cast(dict[str, object], report.head)[item.key] = item.data
            else:
                raise TypeError(f"tables() gave {item!r}, which a report cannot take")
    except MusicEvalError:
        raise
    except Exception as error:  # a plugin's fault fails the run, and loses no measurement
        message = f'{traced(error)} (in the tables of the kind "{kind.name}")'
        yield Finding("plugin_error", "failure", message)


def _gate_outcomes(ending: Ending, sets: SetSummaries) -> list[GateOutcome]:
    apart, (unscored, why) = ending.gathered.apart_by, ending.gathered.unscored
    labels = list(dict.fromkeys([*ending.gate_by, apart] if apart else ending.gate_by))
    outcomes = judge_run(ending.gates, labels, sets)
    # A gate that covers nothing has no group to fail in, so its pooled outcome stays.
    kept = [o for o in outcomes if not apart or o["scope"] == "cases" or o["group"] or not o["n"]]
    for gate in (gate for gate in kept if unscored and gate["group"] is None):
        gate["passed"], gate["missing"] = False, gate.get("missing", 0) + unscored
        gate["message"] = f"{why}; on the rest: {gate['message']}"
    return kept


def _no_warnings(report: Report) -> GateOutcome:
    cases = report.summary["warnings"]
    general = sum(found["severity"] == "warning" for found in report.findings)
    return {
        "gate": "no warnings",
        "scope": "warnings",
        "group": None,
        "passed": not (cases or general),
        "value": cases + general,
        "n": report.summary["total"],
        "inapplicable": 0,
        "message": f"{with_verb(cases, 'case', 'warns', 'warn')}, and "
        f"{with_verb(general, 'warning', 'concerns', 'concern')} the whole run",
    }


def finish(report: Report, sets: SetSummaries, ending: Ending) -> Report:
    """Complete a report. It takes every finding, whoever made it, and nothing changes it later."""
    head, gathered = report.head, ending.gathered
    head["skipped"] += describe_skipped(gathered.skipped)
    if gathered.apart_by:
        head["kept_apart_by"], head["measures"] = gathered.apart_by, {}
    for summary in head["measures"].values():
        summary["missing"] += gathered.unscored[0]
    made = [
        found
        for kind in ending.kinds
        if head["metrics"].keys() & kind.metrics.keys()
        for found in _tables_of(kind, report, gathered.given.get(kind.name))
    ]
    head["levels"] = {"warn": sorted(ending.levels.warn), "ignore": sorted(ending.levels.ignore)}
    head["gates"] = _gate_outcomes(ending, sets)
    findings = map(
        ending.levels.applied, (*ending.findings, *map(finding_data, sets.findings + made))
    )
    head["findings"] = list({repr(found): found for found in findings}.values())
    if ending.fail_on_warning:
        head["gates"].append(_no_warnings(report))
    report.keep_set_features(sets.sets)
    return report
