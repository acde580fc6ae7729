"""`evaluate`: the one road from cases to a report."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from music_eval.core.files import make_folder
from music_eval.core.gates import parse_gate
from music_eval.core.text import StrPath
from music_eval.reports.columns import Columns
from music_eval.reports.report import Report
from music_eval.reports.spool import Spool
from music_eval.run.assembly import describe_metric, describe_run, report_head
from music_eval.run.catalog import Catalog
from music_eval.run.judging import judge
from music_eval.run.measuring import measure_serially
from music_eval.run.plan import Plan, make_plan
from music_eval.run.pool import measure_in_workers
from music_eval.run.progress import with_progress
from music_eval.run.sources import gather_cases


@dataclass(frozen=True)
class Execution:
    """How a run is carried out. Nothing here changes a number.

    Attributes
    ----------
    jobs : worker processes; None measures in this process
    progress : show a bar on stderr during long runs
    command : the command line, for the report's ``run``
    """

    jobs: int | None = None
    progress: bool = False
    command: Sequence[str] | None = None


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


def run_plan(plan: Plan, execution: Execution) -> Report:
    """Measure and judge every case of a plan."""
    started = time.time()
    tasks = list(plan.tasks)
    described = {name: describe_metric(metric) for name, metric in plan.metrics.items()}
    results, views = Spool(len(tasks)), Spool(len(tasks))
    columns = Columns(len(tasks), described)
    if execution.jobs is None:
        stream = measure_serially(tasks, plan.metrics)
    else:
        stream = measure_in_workers(tasks, plan.metrics, min(execution.jobs, len(tasks)))
    for position, measured in with_progress(stream, len(tasks), show=execution.progress):
        result = judge(tasks[position], measured, plan.metrics, plan.gates)
        results[position] = result
        columns.add(position, result)
        views[position] = [
            {**view, "metric": name}
            for name, outcome in measured.outcomes.items()
            for view in outcome.views
        ]
    head = report_head(
        describe_run(started, execution.command), described, columns, plan.gates, plan.gate_by
    )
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
    **execution : the fields of `Execution`, such as ``jobs=4``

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
    report = run_plan(plan, settings)
    if output is not None:
        report.write(output)
    return report
