"""`evaluate`: the one road from cases to a report."""

from __future__ import annotations

import contextlib
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from music_eval.core.errors import MusicEvalWarning
from music_eval.core.files import make_folder
from music_eval.core.gates import parse_gate
from music_eval.core.text import StrPath
from music_eval.reports.columns import Columns
from music_eval.reports.report import Report
from music_eval.reports.spool import Spool
from music_eval.run.assembly import describe_metric, describe_run, report_head
from music_eval.run.catalog import Catalog
from music_eval.run.execution import Execution
from music_eval.run.judging import judge
from music_eval.run.measuring import Stream
from music_eval.run.plan import Plan, Task, make_plan
from music_eval.run.progress import with_progress
from music_eval.run.shards import describe_shard
from music_eval.run.sources import gather_cases


def _listed(items: str | Iterable[Any]) -> list[Any]:
    return [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)


def plan_evaluation(
    source: Any,
    *,
    reference: Any = None,
    metrics: str | Iterable[Any] | None = None,
    options: Mapping[str, Any] | None = None,
    gates: str | Iterable[str] = (),
    gate_by: str | Iterable[str] = (),
) -> Plan:
    """Check everything that `evaluate` would, and return what it would do."""
    if isinstance(metrics, str):
        metrics = [name.strip() for name in metrics.split(",") if name.strip()]
    chosen = (
        [] if metrics is None else [m() if isinstance(m, type) else m for m in _listed(metrics)]
    )
    catalog = Catalog(options, given=(metric for metric in chosen if not isinstance(metric, str)))
    named = None if metrics is None else [m if isinstance(m, str) else m.name for m in chosen]
    parsed = list(dict.fromkeys(parse_gate(gate) for gate in _listed(gates)))
    return make_plan(
        gather_cases(source, reference, catalog), catalog, named, parsed, _listed(gate_by)
    )


def _measured(
    plan: Plan, tasks: Sequence[Task], execution: Execution, output: StrPath | None
) -> Stream:
    """Yield each task's evidence, with a progress bar and at most one warning about the cache."""
    cache = execution.open_cache(output)
    warned = False
    try:
        with contextlib.closing(execution.measure(tasks, plan.metrics, cache)) as stream:
            for position, measured in with_progress(stream, len(tasks), show=execution.progress):
                if measured.cache_trouble and not warned:
                    warnings.warn(measured.cache_trouble, MusicEvalWarning, stacklevel=4)
                    warned = True
                yield position, measured
    finally:
        if cache:
            cache.close()


def run_plan(plan: Plan, execution: Execution, output: StrPath | None = None) -> Report:
    """Measure and judge the cases of a plan. `output` is only where the default cache goes."""
    started = time.time()
    index, count = execution.shard or (1, 1)
    tasks = plan.tasks[index - 1 :: count]
    described = {name: describe_metric(metric) for name, metric in plan.metrics.items()}
    results, views = Spool(len(tasks)), Spool(len(tasks))
    columns = Columns(len(tasks), described)
    reused = 0
    with contextlib.closing(_measured(plan, tasks, execution, output)) as stream:
        for position, measured in stream:
            result = judge(tasks[position], measured, plan.metrics, plan.gates)
            results[position] = result
            columns.add(position, result)
            views[position] = [
                {**view, "metric": name}
                for name, outcome in measured.outcomes.items()
                for view in outcome.views
            ]
            reused += measured.reused
    run = describe_run(started, execution.command)
    run["outcomes"] = {
        "cached": reused,
        "measured": sum(len(task.metrics) for task in tasks) - reused,
    }
    head = report_head(run, described, columns, () if execution.shard else plan.gates, plan.gate_by)
    if execution.shard:
        head["shard"] = describe_shard(plan, index, count)
    return Report(head, results, views=views, cases=[task.case for task in tasks], columns=columns)


def evaluate(
    source: Any,
    *,
    reference: Any = None,
    metrics: str | Iterable[Any] | None = None,
    options: Mapping[str, Any] | None = None,
    gates: str | Iterable[str] = (),
    gate_by: str | Iterable[str] = (),
    output: StrPath | None = None,
    **execution: Any,
) -> Report:
    """Run metrics on cases, judge their gates and return the report.

    Parameters
    ----------
    source : a manifest; audio or chart files or folders; ``(samples, rate)``; or cases, as
        `Case` objects or as dicts with a manifest line's fields
    reference : a folder paired by relative name, one file, or ``(samples, rate)``
    metrics : names, or `Metric` objects; by default every built-in one that needs no weights
    options : ``{"metric.option": value}``; ``*.option`` sets it on every metric that has it
    gates : such as ``"integrity.peak_dbfs<=-1"`` or ``"mean(transcription.standard.f1)>=0.8"``
    gate_by : labels for whose every value the ``mean(…)`` gates must hold too
    output : a folder for report.json, report.md and report.html; by default nothing is written
    **execution : ``jobs``, ``timeout``, ``cache``, ``scheduler``, ``shard``, ``progress``: see
        `Execution`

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
    settings = Execution(**execution)
    plan = plan_evaluation(
        source, reference=reference, metrics=metrics, options=options, gates=gates, gate_by=gate_by
    )
    if output is not None:
        make_folder(output)
    report = run_plan(plan, settings, output)
    if output is not None:
        report.write(output)
    return report
