"""Splitting a run over jobs that share nothing, and joining their reports into the whole one."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from music_eval.core.case import Case
from music_eval.core.declarations import Declarations
from music_eval.core.errors import InputError, UsageError
from music_eval.core.gates import Gate
from music_eval.core.metric import signature_differences
from music_eval.core.project_keywords import takes
from music_eval.core.text import StrPath
from music_eval.core.wording import counted
from music_eval.reports.columns import Columns
from music_eval.reports.loading import load_report, refuse_to_replace
from music_eval.reports.report import Report
from music_eval.reports.set_features import SetFeatures
from music_eval.reports.shapes import MetricEntry, ShardFacts
from music_eval.reports.spool import Spool
from music_eval.run.assembly import describe_run
from music_eval.run.catalog import Catalog
from music_eval.run.commands import MergeReports
from music_eval.run.finishing import Ending, finish, report_head
from music_eval.run.inputs import data_sha256
from music_eval.run.levels import Levels
from music_eval.run.plan import Plan
from music_eval.run.repeats import mark_repeats
from music_eval.run.set_summaries import SetSummaries, installed_set_metric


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
        "warn": levels[0],
        "ignore": levels[1],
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
            remedy = "make every shard with one command and one release of music-eval"
            cause = f"is not of the same run as {named[0][0]}: {difference}; {remedy}"
            raise InputError(cause, name)
        if shard["index"] in by_index:
            other = by_index[shard["index"]][0]
            raise InputError(
                f"overlaps {other}: both are shard {shard['index']}/{shard['count']}", name
            )
        expected = len(range(shard["index"] - 1, shard["total_cases"], shard["count"]))
        if len(report.results) != expected:
            raise InputError(
                f"has {counted(len(report.results), 'case')}; this shard should have {expected}",
                name,
            )
        by_index[shard["index"]] = name, report
    count = named[0][1].head["shard"]["count"]
    if absent := [f"{index}/{count}" for index in range(1, count + 1) if index not in by_index]:
        raise InputError(
            f"there is a gap: missing shard {', '.join(absent[:20])}; run it, then merge again"
        )
    return [by_index[index][1] for index in sorted(by_index)]


def _merged_sets(
    parts: Sequence[Report], metrics: Mapping[str, MetricEntry], given: Iterable[Any]
) -> dict[str, SetFeatures]:
    merged: dict[str, SetFeatures] = {}
    for offset, part in enumerate(parts):
        for name, own in part.set_features().items():
            whole = merged.setdefault(name, SetFeatures(metric=own.metric))
            whole.cases.update({offset + r * len(parts): rows for r, rows in own.cases.items()})
            whole.reference.update(own.reference)
            whole.reference_faults.update(own.reference_faults)
    catalog = Catalog(given=given)
    for name, whole in merged.items():
        whole.metric = whole.metric or installed_set_metric(name, metrics[name], catalog)
    return merged


@takes(MergeReports)
def merge_reports(
    shards: Iterable[StrPath | Report],
    *,
    output: StrPath | None = None,
    command: Sequence[str] | None = None,
    metrics: Iterable[Any] = (),
    fail_on_warning: bool = False,
    embed_audio: bool = False,
    tables: bool = True,
) -> Report:
    """Return the report that one unsharded run would give, with its run gates judged.

    Drawings are not stored in report.json, so the merged page has none.

    Parameters
    ----------
    shards : every shard of one run, as reports, report.json files or their folders
    output : a folder for the merged report; by default nothing is written
    command : the command line, for the report's ``run``
    metrics : the `SetMetric` objects of the run that are not installed as plugins
    fail_on_warning, embed_audio, tables : as for `evaluate`

    Returns
    -------
    The `Report` of the whole run.

    Raises
    ------
    InputError : if a shard is absent, is there twice or belongs to another run
    """
    started, shards = time.time(), list(shards)
    refuse_to_replace(output, *shards)
    named = [
        (repr(shard) if isinstance(shard, Report) else str(shard), load_report(shard))
        for shard in shards
    ]
    if not named:
        raise UsageError("there are no reports to merge")
    parts = _in_order(named)
    shard = parts[0].head["shard"]
    entries = parts[0].head["metrics"]
    results, columns = Spool(shard["total_cases"]), Columns(shard["total_cases"], entries)
    for offset, part in enumerate(parts):
        for position, result in zip(
            range(offset, len(results), len(parts)), part.results, strict=True
        ):
            results[position] = result
            columns.add(position, result)
    gates = [Gate(**gate) for gate in shard["gates"]]
    levels = Levels(frozenset(shard.get("warn", ())), frozenset(shard.get("ignore", ())))
    features = _merged_sets(parts, entries, metrics)
    if len(parts) > 1:  # a lone shard has marked its own
        mark_repeats(features, results, columns, levels)
    sets = SetSummaries(features, columns)
    head = report_head(describe_run(started, command), entries, sets)
    head["skipped"] = list({s["path"]: s for p in parts for s in p.head["skipped"]}.values())
    runs = [part.head["run"] for part in parts]
    folders = (folder for run in runs for folder in run.get("input_folders", ()))
    playable = (field for run in runs for field in run.get("playable_fields", ()))
    head["run"]["input_folders"] = list(dict.fromkeys(folders))
    head["run"]["playable_fields"] = list(dict.fromkeys(playable))
    if "label_spellings" in parts[0].head:
        head["label_spellings"] = parts[0].head["label_spellings"]
    ending = Ending(
        gates,
        shard["gate_by"],
        levels,
        fail_on_warning or any(part.warnings_fail for part in parts),
        [found for part in parts for found in part.findings],
        kinds=Declarations().kinds,
    )
    report = finish(Report(head, results, columns=columns), sets, ending)
    if output is not None:
        report.write(output, embed_audio=embed_audio, tables=tables)
    return report
