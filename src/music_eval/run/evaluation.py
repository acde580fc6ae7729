"""`evaluate`: the one road from cases to a report."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from music_eval.core import errors
from music_eval.core.case import input_paths
from music_eval.core.files import make_folder
from music_eval.core.gates import parse_gates
from music_eval.core.late import users_code
from music_eval.core.ledger import REPORT_FILES, Ledger
from music_eval.core.outcome import finding_data
from music_eval.core.outputs import protect_inputs
from music_eval.core.project_keywords import takes
from music_eval.core.registry import instance
from music_eval.core.text import StrPath, listed_names
from music_eval.reports.columns import Columns
from music_eval.reports.report import Report
from music_eval.reports.spool import Spool
from music_eval.run.assembly import (
    describe_metric,
    describe_run,
    label_spellings,
)
from music_eval.run.catalog import Catalog, as_metric
from music_eval.run.commands import Evaluate
from music_eval.run.execution import Execution
from music_eval.run.finishing import Ending, finish, report_head
from music_eval.run.input_labels import labelled_by_input
from music_eval.run.judging import judge
from music_eval.run.levels import Levels
from music_eval.run.measuring import Stream
from music_eval.run.plan import Plan, Task, make_plan, refuse_own_references
from music_eval.run.progress import with_progress
from music_eval.run.reference_sets import overlap_findings, reference_sets
from music_eval.run.repeats import mark_repeats
from music_eval.run.set_collection import SetCollector, per_case_metrics
from music_eval.run.set_summaries import SetSummaries
from music_eval.run.shards import describe_shard
from music_eval.run.sources import gather_cases


def _listed(items: str | Iterable[Any]) -> list[Any]:
    return [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)


def _chosen_metrics(metrics: str | Iterable[Any]) -> Iterator[Any]:
    for item in _listed(metrics):
        if isinstance(item, str):
            names = listed_names(item)
            yield from (as_metric(users_code(name)) if ":" in name else name for name in names)
        else:
            yield instance(item)


def plan_evaluation(
    source: Any,
    *,
    reference: Any = None,
    reference_set: Any = None,
    metrics: str | Iterable[Any] | None = None,
    options: Mapping[str, Any] | None = None,
    gates: str | Iterable[str] = (),
    gate_by: str | Iterable[str] = (),
    warn: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    fail_on_warning: bool = False,
    output: StrPath | None = None,
) -> Plan:
    """Check everything that `evaluate` would, and return what it would do."""
    chosen = [] if metrics is None else list(_chosen_metrics(metrics))
    catalog = Catalog(options, given=(metric for metric in chosen if not isinstance(metric, str)))
    named = None if metrics is None else [m if isinstance(m, str) else m.name for m in chosen]
    parsed = parse_gates(_listed(gates))
    levels = Levels(frozenset(listed_names(warn)), frozenset(listed_names(ignore)))
    found = gather_cases(source, reference, catalog, output)
    plan = make_plan(
        labelled_by_input(found.cases, source), catalog, named, parsed, _listed(gate_by)
    )
    levels.check(catalog)
    sets = reference_sets(reference_set, plan.metrics, catalog, output)
    protect_inputs(input_paths([*found.cases, *(c for own in sets.values() for c in own.cases)]))
    findings = [
        *found.all_findings(),
        *plan.findings,
        *(f for own in sets.values() for f in own.findings),
        *overlap_findings(found.cases, sets, plan.metrics),
    ]
    for finding in findings:
        if levels.applied(finding_data(finding))["severity"] != "notice":
            errors.warn(finding.message)
    return replace(
        plan,
        levels=levels,
        fail_on_warning=fail_on_warning,
        findings=findings,
        gathered=found,
        reference_sets=sets,
    )


def _measured(plan: Plan, tasks: Sequence[Task], execution: Execution) -> Stream:
    """Yield each task's evidence, with a progress bar and each warning about the cache once."""
    metrics = per_case_metrics(plan.metrics)
    cache = execution.open_cache()
    warned: set[str | None] = {None}
    try:
        with contextlib.closing(execution.measure(tasks, metrics, cache)) as stream:
            for position, measured in with_progress(stream, len(tasks), show=execution.progress):
                if measured.cache_trouble not in warned:
                    errors.warn(str(measured.cache_trouble))
                    warned.add(measured.cache_trouble)
                yield position, measured
    finally:
        if cache:
            cache.close()


def run_plan(plan: Plan, execution: Execution) -> Report:
    """Measure and judge the cases of a plan."""
    started = time.time()
    index, count = execution.shard or (1, 1)
    tasks = plan.tasks[index - 1 :: count]
    hashes = {name: reference.sha256 for name, reference in plan.reference_sets.items()}
    described = {name: describe_metric(m, hashes.get(name)) for name, m in plan.metrics.items()}
    results, views = Spool(len(tasks)), Spool(len(tasks))
    columns = Columns(len(tasks), described)
    collector = SetCollector(plan, index, count)
    work = [*tasks, *collector.reference_tasks]
    reused = 0
    with contextlib.closing(_measured(plan, work, execution)) as stream:
        for position, measured in stream:
            reused += measured.reused
            if position >= len(tasks):
                collector.take_reference(position - len(tasks), measured)
                continue
            collector.take_case(position, tasks[position], measured)
            result = judge(tasks[position], measured, plan)
            results[position] = result
            columns.add(position, result)
            views[position] = [
                {**view, "metric": name}
                for name, outcome in measured.outcomes.items()
                for view in outcome.views
            ]
    deferred = f"this is shard {index}/{count}; merge-reports computes it" if count > 1 else None
    if not deferred:
        mark_repeats(collector.sets, results, columns, plan.levels)
    sets = SetSummaries(collector.sets, columns, deferred)
    run = describe_run(started, execution.command)
    run["input_folders"] = list(map(os.path.abspath, dict.fromkeys(t.case.folder for t in tasks)))
    fields = dict.fromkeys(field for task in tasks for field in task.case.files().values())
    run["playable_fields"] = [field.name for field in fields if field.playable]
    run["outcomes"] = {
        "cached": reused,
        "measured": sum(len(task.metrics) for task in work) - reused,
    }
    head = report_head(run, described, sets)
    if spellings := label_spellings(task.case for task in plan.tasks):
        head["label_spellings"] = spellings
    if execution.shard:
        head["shard"] = describe_shard(plan, index, count, execution.run_id)
    report = Report(head, results, views=views, cases=[t.case for t in tasks], columns=columns)
    ending = Ending(
        () if execution.shard else plan.gates,
        plan.gate_by,
        plan.levels,
        plan.fail_on_warning,
        list(map(finding_data, plan.findings)),
        plan.gathered,
        () if execution.shard else plan.kinds,
    )
    finish(report, sets, ending)
    run["seconds"] = round(time.time() - started, 3)
    return report


@takes(Evaluate)
def evaluate(
    source: Any,
    *,
    reference: Any = None,
    reference_set: Any = None,
    metrics: str | Iterable[Any] | None = None,
    options: Mapping[str, Any] | None = None,
    gates: str | Iterable[str] = (),
    gate_by: str | Iterable[str] = (),
    warn: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    fail_on_warning: bool = False,
    output: StrPath | None = None,
    embed_audio: bool = False,
    tables: bool = True,
    jobs: int | None = None,
    timeout: float | None = None,
    cache: StrPath | bool | None = None,
    scheduler: str | None = None,
    shard: tuple[int, int] | None = None,
    run_id: str | None = None,
    progress: bool = False,
    command: Sequence[str] | None = None,
    config: StrPath | bool | None = None,
) -> Report:
    """Run metrics on cases, judge their gates and return the report.

    Parameters
    ----------
    source : a manifest; files or folders; cases, as `Case` objects or as dicts with a manifest
        line's fields; or audio, as ``(samples, rate)`` or ``{"array": …, "sampling_rate": …}``.
        Samples are an array or a torch tensor: mono, channels first or last, or a batch of
        shape (clips, channels, frames). It may also be Parquet files, tar shards or remote
        addresses; a file's bytes or an open file; or any iterable, such as a `datasets` data set.
    reference : a folder paired by relative name, one file, or audio: a clip, or a batch
    reference_set : what set metrics compare with: anything that `source` may be, or stored
        embeddings or statistics
    metrics : names, ``MODULE:CLASS`` or `Metric` objects; by default those that apply and need
        no weights
    options : ``{"metric.option": value}``; ``*.option`` sets it on every metric that has it.
        Each flag that is short for ``--set`` is a keyword too, such as ``corpus=`` or ``device=``.
    gates : such as ``"integrity.peak_dbfs<=-1"`` or ``"mean(transcription.standard.f1)>=0.8"``
    gate_by : labels for whose every value the run gates and set gates must hold too
    warn, ignore : codes of notices to raise to warnings, and of warnings to lower to notices
    fail_on_warning : fail the run on a warning about a case or about the whole run
    output : a folder for report.json, report.md and report.html; by default nothing is written.
        ``force=True`` lets them replace files that music-eval did not write, or that were edited.
    embed_audio : put excerpts around the findings into that page
    tables : False leaves the tables of windows out of report.json
    jobs : worker processes; None measures in this process
    timeout : seconds that one metric may take on one case
    cache : a folder for results; by default one inside `output`, if any; False for none
    scheduler : a Dask scheduler's address, in place of `jobs`
    shard : (I, N) evaluates every Nth case from the Ith, for `merge_reports`
    run_id : any text, such as a commit; only shards with the same one merge
    progress : show a bar on stderr during long runs
    command : the command line, for the report's ``run``
    config : a project file whose ``[evaluate]`` table fills the other keywords; True finds it in
        or above the working folder. A keyword overrides its key, but gates and levels add up.

    Returns
    -------
    The `Report`, which is true only if it `passed`: if every case and gate held.

    Raises
    ------
    MusicEvalError : for bad arguments or a bad manifest. A bad file fails only its own case.

    Examples
    --------
    >>> import numpy as np
    >>> tone = 0.1 * np.sin(2 * np.pi * 440 * np.arange(48_000) / 48_000)
    >>> evaluate((tone, 48_000), gates="integrity.peak_dbfs<=-1").passed
    True
    """
    execution = Execution(jobs, timeout, cache, scheduler, shard, progress, command, run_id)
    plan = plan_evaluation(
        source,
        reference=reference,
        reference_set=reference_set,
        metrics=metrics,
        options=options,
        gates=gates,
        gate_by=gate_by,
        warn=warn,
        ignore=ignore,
        fail_on_warning=fail_on_warning,
        output=output,
    )
    refuse_own_references(plan)
    if output is not None:
        ledger = Ledger(make_folder(output))
        ledger.set_aside(input_paths([task.case for task in plan.tasks]))
        ledger.refuse_to_replace(REPORT_FILES)  # now, rather than after hours of work
    report = run_plan(plan, execution.writing_to(output))
    if output is not None:
        report.write(output, embed_audio=embed_audio, tables=tables)
    return report
