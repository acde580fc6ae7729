"""Splitting a run over jobs that share nothing, and joining their reports into the whole one."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence

from music_eval.core.case import Case
from music_eval.core.errors import InputError, UsageError
from music_eval.core.gates import Gate
from music_eval.core.metric import signature_differences
from music_eval.core.text import StrPath
from music_eval.reports.columns import Columns
from music_eval.reports.loading import load_report
from music_eval.reports.report import Report
from music_eval.reports.shapes import ShardFacts
from music_eval.reports.spool import Spool
from music_eval.run.assembly import describe_run, report_head
from music_eval.run.inputs import data_sha256
from music_eval.run.plan import Plan


def describe_shard(plan: Plan, index: int, count: int, run_id: str | None) -> ShardFacts:
    """Return a report's ``shard``: its place in the run, and the gates that await the merge."""
    cases = [
        (t.case.id, _as_written(t.case), t.case.labels, t.case.expectations, t.metrics)
        for t in plan.tasks
    ]
    levels = sorted(plan.levels.warn), sorted(plan.levels.ignore)
    stored = ("path", "operator", "limit", "function", "code")
    return {
        "index": index,
        "count": count,
        "total_cases": len(plan.tasks),
        "cases_sha256": data_sha256([cases, levels]),
        "run_id": run_id,
        "gates": [{key: getattr(gate, key) for key in stored} for gate in plan.gates],
        "gate_by": list(plan.gate_by),
    }


def _as_written(case: Case) -> list[tuple[str, str | None]]:
    """Return a hash of each field. A file counts by its path: another shard's may be absent."""
    return [(name, data_sha256(value)) for name, value in sorted(case.fields.items())]


def _difference(first: Report, other: Report) -> str | None:
    ours, theirs = first.head["metrics"], other.head["metrics"]
    if list(ours) != list(theirs):
        return f"its metrics are {', '.join(theirs)}, not {', '.join(ours)}"
    for name in ours:
        if why := signature_differences(theirs[name]["signature"], ours[name]["signature"]):
            return f"the signature of {name} differs: {why}"
    words = {
        "count": "number of shards",
        "cases_sha256": "list of cases, their files or their fields",
        "run_id": "--run-id",
        "gates": "list of gates",
        "gate_by": "--gate-by",
    }
    differing = [
        what
        for key, what in words.items()
        if first.head["shard"].get(key) != other.head["shard"].get(key)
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
    metrics = parts[0].head["metrics"]
    results, columns = Spool(shard["total_cases"]), Columns(shard["total_cases"], metrics)
    for offset, part in enumerate(parts):
        for position, result in zip(
            range(offset, len(results), len(parts)), part.results, strict=True
        ):
            results[position] = result
            columns.add(position, result)
    gates = [Gate(**gate) for gate in shard["gates"]]
    head = report_head(describe_run(started, command), metrics, columns, gates, shard["gate_by"])
    for part in parts:  # each shard has seen the whole input, so most of these repeat
        head["findings"] += [f for f in part.head["findings"] if f not in head["findings"]]
    head["skipped"] = list({s["path"]: s for p in parts for s in p.head["skipped"]}.values())
    report = Report(head, results, columns=columns)
    if any(part.warnings_fail for part in parts):
        report.fail_on_warning()
    if output is not None:
        report.write(output)
    return report
