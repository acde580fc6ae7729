"""Splitting a run over jobs that share nothing, and joining their reports into the whole one."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from music_eval.core.errors import InputError, UsageError
from music_eval.core.gates import Gate
from music_eval.core.metric import signature_differences
from music_eval.core.text import StrPath
from music_eval.reports.columns import Columns
from music_eval.reports.loading import load_report
from music_eval.reports.report import Report
from music_eval.reports.spool import Spool
from music_eval.run.assembly import describe_run, report_head
from music_eval.run.inputs import data_sha256
from music_eval.run.plan import Plan


def describe_shard(plan: Plan, index: int, count: int) -> dict[str, Any]:
    """Return a report's ``shard``: its place in the run, and the gates that await the merge."""
    cases = [
        (t.case.id, t.case.source, t.case.labels, t.case.expectations, t.metrics)
        for t in plan.tasks
    ]
    return {
        "index": index,
        "count": count,
        "total_cases": len(plan.tasks),
        "cases_sha256": data_sha256(cases),
        "gates": [asdict(gate) for gate in plan.gates],
        "gate_by": list(plan.gate_by),
    }


def _difference(first: Report, other: Report) -> str | None:
    ours, theirs = first.head["metrics"], other.head["metrics"]
    if list(ours) != list(theirs):
        return f"its metrics are {', '.join(theirs)}, not {', '.join(ours)}"
    for name in ours:
        if why := signature_differences(theirs[name]["signature"], ours[name]["signature"]):
            return f"the signature of {name} differs: {why}"
    words = {
        "count": "number of shards",
        "cases_sha256": "list of cases",
        "gates": "list of gates",
        "gate_by": "--gate-by",
    }
    differing = [
        what for key, what in words.items() if first.head["shard"][key] != other.head["shard"][key]
    ]
    return f"its {differing[0]} differs" if differing else None


def _in_order(named: Sequence[tuple[str, Report]]) -> list[Report]:
    """Return the shards by index, or refuse overlaps, gaps and shards of different runs."""
    by_index: dict[int, tuple[str, Report]] = {}
    for name, report in named:
        shard = report.head.get("shard")
        if not isinstance(shard, dict):
            raise InputError("is not a shard; make the parts with evaluate --shard I/N", name)
        if difference := _difference(named[0][1], report):
            raise InputError(f"is not of the same run as {named[0][0]}: {difference}", name)
        if shard["index"] in by_index:
            other = by_index[shard["index"]][0]
            raise InputError(
                f"overlaps {other}: both are shard {shard['index']}/{shard['count']}", name
            )
        expected = len(range(shard["index"] - 1, shard["total_cases"], shard["count"]))
        if len(report.results) != expected:
            raise InputError(
                f"has {len(report.results)} cases; this shard should have {expected}", name
            )
        by_index[shard["index"]] = name, report
    count = named[0][1].head["shard"]["count"]
    if absent := [f"{index}/{count}" for index in range(1, count + 1) if index not in by_index]:
        raise InputError(
            f"there is a gap: missing shard {', '.join(absent[:20])}; run it, then merge again"
        )
    return [by_index[index][1] for index in sorted(by_index)]


def merge_reports(
    shards: Iterable[StrPath | Report],
    *,
    output: StrPath | None = None,
    command: Sequence[str] | None = None,
) -> Report:
    """Return the report that one unsharded run would give, with its run gates judged.

    Drawings are not stored in report.json, so the merged page has none.
    """
    started = time.time()
    named = [
        (repr(shard) if isinstance(shard, Report) else str(shard), load_report(shard))
        for shard in shards
    ]
    if not named:
        raise UsageError("there are no reports to merge")
    parts = _in_order(named)
    shard = parts[0].head["shard"]
    # Summaries find again whatever an open-ended metric reported.
    metrics = {
        name: {
            **entry,
            "measures": {p: m for p, m in entry["measures"].items() if not m.get("undeclared")},
        }
        for name, entry in parts[0].head["metrics"].items()
    }
    results, columns = Spool(shard["total_cases"]), Columns(shard["total_cases"], metrics)
    for offset, part in enumerate(parts):
        for position, result in zip(
            range(offset, len(results), len(parts)), part.results, strict=True
        ):
            results[position] = result
            columns.add(position, result)
    gates = [Gate(**gate) for gate in shard["gates"]]
    head = report_head(describe_run(started, command), metrics, columns, gates, shard["gate_by"])
    report = Report(head, results, columns=columns)
    if output is not None:
        report.write(output)
    return report
