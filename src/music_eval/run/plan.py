"""Deciding, before any work, which metrics and gates each case gets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from music_eval.core.builtins import DEFAULT_FIELD
from music_eval.core.case import Case
from music_eval.core.errors import InputError, InputErrors, UsageError, quoted, suggestion
from music_eval.core.fields import folded
from music_eval.core.gates import Gate
from music_eval.core.manifest import case_error, duplicate_ids
from music_eval.core.metric import Metric
from music_eval.run.catalog import Catalog, manifest_gates


@dataclass(frozen=True)
class Task:
    """One case and its metrics, in order.

    `metrics` are to be run. `lacking` cover the case, but it has not got a field that they need.
    """

    case: Case
    metrics: tuple[str, ...]
    lacking: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """A run that is known to be possible. `gates` are those given for the whole run."""

    tasks: Sequence[Task]
    metrics: dict[str, Metric]
    gates: Sequence[Gate]
    gate_by: Sequence[str]


def _is_subject(metric: Metric, case: Case) -> bool:
    return metric.covers(case) and not (metric.needs and case.is_context(metric.needs[0]))


def _defaults(case: Case, catalog: Catalog) -> Iterator[str]:
    for name, field in DEFAULT_FIELD.items():
        if field is not None and field in case and not case.is_context(field):
            metric = catalog[name]
            if metric.covers(case) and metric.runs_by_default(case):
                yield name


def _choose(
    case: Case, catalog: Catalog, named: Sequence[str] | None, gates: Sequence[Gate]
) -> Task:
    wanted = (
        list(_defaults(case, catalog))
        if named is None
        else [n for n in named if catalog[n].covers(case)]
    )
    wanted += [gate.metric for gate in gates if _is_subject(catalog[gate.metric], case)]
    wanted += [gate.metric for gate in manifest_gates(case.expectations)]
    names = dict.fromkeys(wanted)
    runnable = tuple(
        n for n in names if catalog[n].covers(case) and not catalog[n].absent_needs(case)
    )
    return Task(case, runnable, tuple(name for name in names if name not in runnable))


def _nothing_applies(task: Task, catalog: Catalog, named: Sequence[str] | None) -> InputError:
    for name in [*task.lacking, *(named or ())]:
        if absent := catalog[name].absent_needs(task.case):
            return case_error(task.case, f'no metric applies: "{name}" needs "{absent[0]}"')
    hint = '; an annotation needs its "task"' if "annotation" in task.case else ""
    return case_error(
        task.case, f"no metric applies to its fields ({', '.join(task.case.fields)}){hint}"
    )


def _check_names(named: Sequence[str], catalog: Catalog) -> None:
    if not named:
        raise UsageError("no metric is named; list-metrics shows them")
    for name in named:
        catalog[name]
        if named.count(name) > 1:
            raise UsageError(f"metric {quoted(name)} is named twice")


def _check_labels(gate_by: Sequence[str], gates: Sequence[Gate], cases: Sequence[Case]) -> None:
    dimensions = {dimension for case in cases for dimension in case.labels}
    for label in gate_by:
        if label not in dimensions:
            hint = suggestion(label, dimensions)
            raise UsageError(f"cannot gate by {quoted(label)}: no case has that label{hint}")
    if gate_by and not any(gate.function for gate in gates):
        raise UsageError("gating by a label needs a run gate, such as --gate 'mean(PATH)>=X'")


def make_plan(
    cases: Sequence[Case],
    catalog: Catalog,
    named: Sequence[str] | None = None,
    gates: Sequence[Gate] = (),
    gate_by: Sequence[str] = (),
) -> Plan:
    """Return the plan for a run, or raise if anything that was asked for could not be done.

    `named` lists the metrics to run; None gives each case the built-in ones that apply.
    """
    if not cases:
        raise InputError("there are no cases to evaluate")
    if named is not None:
        _check_names(named, catalog)
    for gate in gates:
        catalog.check_gate(gate)
    gate_by = list(dict.fromkeys(folded(label) for label in gate_by))
    _check_labels(gate_by, gates, cases)
    errors = duplicate_ids(cases)
    errors += [
        case_error(case, fault)
        for case in cases
        for fault in catalog.expectation_faults(case.expectations)
    ]
    if errors:
        raise InputErrors(errors)

    tasks = [_choose(case, catalog, named, gates) for case in cases]
    users: dict[str, list[Case]] = {name: [] for name in named or ()}
    for task in tasks:
        for name in task.metrics:
            users.setdefault(name, []).append(task.case)
        for name in task.lacking:
            users.setdefault(name, [])
    for name in named or ():
        if not users[name] and not catalog[name].empty_when_absent:
            needs = " and ".join(map(quoted, catalog[name].needs))
            raise UsageError(f'metric "{name}" applies to no case; it needs {needs}')
    if errors := [_nothing_applies(task, catalog, named) for task in tasks if not task.metrics]:
        raise InputErrors(errors)
    for name, its_cases in users.items():
        if its_cases:
            catalog[name].check(its_cases)
    return Plan(tasks, {name: catalog[name] for name in users}, gates, gate_by)
