"""Deciding, before any work, which metrics and gates each case gets."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from music_eval.core.case import Case
from music_eval.core.errors import InputError, InputErrors, UsageError, quoted, suggestion
from music_eval.core.evidence import Finding
from music_eval.core.files import file_identity
from music_eval.core.gates import Gate
from music_eval.core.kind import Kind
from music_eval.core.manifest import case_error, duplicate_ids
from music_eval.core.metric import Metric
from music_eval.core.rules import folded
from music_eval.run.catalog import Catalog
from music_eval.run.discovery import Gathered
from music_eval.run.levels import Levels
from music_eval.run.reference_sets import ReferenceSet


@dataclass(frozen=True, slots=True)
class Task:
    """One case and its metrics, in order.

    `metrics` are to be run. `lacking` cover the case, but it has not got a field that they need.
    `gates` come from its expectations, and `idle` says which of those check nothing.
    """

    case: Case
    metrics: tuple[str, ...]
    lacking: tuple[str, ...] = ()
    gates: tuple[Gate, ...] = ()
    idle: tuple[str, ...] = ()


@dataclass(frozen=True)
class Plan:
    """A run that is known to be possible.

    Attributes
    ----------
    gates : those about the whole run
    named : the metrics that were asked for by name
    gathered : what came with the cases
    findings : about the whole run
    reference_sets : by the set metric that compares with it
    instances : the full paths that any case names itself, of the metrics that a ``*`` gates
    """

    tasks: Sequence[Task]
    metrics: dict[str, Metric]
    gates: Sequence[Gate]
    gate_by: Sequence[str]
    kinds: Sequence[Kind]
    named: Sequence[str] = ()
    levels: Levels = field(default_factory=Levels)
    findings: Sequence[Finding] = ()
    fail_on_warning: bool = False
    gathered: Gathered = field(default_factory=Gathered)
    reference_sets: Mapping[str, ReferenceSet] = field(default_factory=dict)
    instances: frozenset[str] = frozenset()


@lru_cache(maxsize=256)
def _shared(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return one object for all the cases that have these metrics."""
    return names


def _is_subject(metric: Metric, case: Case) -> bool:
    return metric.covers(case) and not (metric.needs and case.is_context(metric.needs[0]))


def _choose(
    case: Case, catalog: Catalog, named: Sequence[str] | None, gates: Sequence[Gate]
) -> Task:
    wanted = (
        list(catalog.defaults(case))
        if named is None
        else [n for n in named if catalog[n].covers(case)]
    )
    wanted += [name for name in catalog.brought if _is_subject(catalog[name], case)]
    wanted += [gate.metric for gate in gates if _is_subject(catalog[gate.metric], case)]
    own_gates = tuple(catalog.manifest_gates(case.expectations))
    wanted += [gate.metric for gate in own_gates]
    names = dict.fromkeys(wanted)
    runnable = tuple(
        n for n in names if catalog[n].covers(case) and not catalog[n].absent_needs(case)
    )
    lacking = tuple(name for name in names if name not in runnable)
    idle = tuple(catalog.idle_expectations(case.expectations))
    return Task(case, _shared(runnable), _shared(lacking), own_gates, idle)


def _nothing_applies(task: Task, catalog: Catalog, named: Sequence[str] | None) -> InputError:
    for name in [*task.lacking, *(named or ())]:
        if absent := catalog[name].absent_needs(task.case):
            return case_error(task.case, f'no metric applies: "{name}" needs "{absent[0]}"')
    fitting = [name for name in catalog.registry.names() if _is_subject(catalog[name], task.case)]
    hint = f"; name one with --metrics, such as {fitting[0]}" if fitting and not named else ""
    hint += "".join(kind.hint(task.case.fields) for kind in catalog.declarations.kinds)
    return case_error(
        task.case, f"no metric applies to its fields ({', '.join(task.case.fields)}){hint}"
    )


def _own_references(task: Task, plan: Plan) -> Iterator[InputError]:
    """Yield an error if one file is both under test and what a metric holds it against."""
    case = task.case
    metrics = [plan.metrics[name] for name in task.metrics if len(plan.metrics[name].needs) > 1]
    for subject, *others in dict.fromkeys(
        tuple(metric.needs) for metric in metrics if not metric.reads_sides_apart()
    ):
        files = [(a, own, path) for a, own in case.files().items() if (path := case.path(a))]
        theirs = {file_identity(path): address for address, own, path in files if own in others}
        for address, own, path in files if theirs else ():
            if own == subject and (found := file_identity(path)) and found in theirs:
                cause = (
                    f'{case.written_path(address)} is both "{address}" and "{theirs[found]}", '
                    "and would be scored against itself; name the true reference, or a copy"
                )
                yield case_error(case, cause)
                return


def refuse_own_references(plan: Plan) -> None:
    """Raise if a file would be scored against itself. An audit scores copies, and so may."""
    if errors := [error for task in plan.tasks for error in _own_references(task, plan)]:
        raise InputErrors(errors)


def _applies_to_none(metric: Metric) -> str:
    needs = " and ".join(map(quoted, metric.needs))
    return f'metric "{metric.name}" applies to no case; it needs {needs}'


def _check_names(named: Sequence[str], catalog: Catalog) -> None:
    if not named:
        raise UsageError("no metric is named; list-metrics shows them")
    for name in named:
        catalog[name]
        if named.count(name) > 1:
            raise UsageError(f"metric {quoted(name)} is named twice")


def _check_labels(gate_by: Sequence[str], has_run_gate: bool, cases: Sequence[Case]) -> None:
    dimensions = {dimension for case in cases for dimension in case.labels}
    for label in gate_by:
        if label not in dimensions:
            hint = suggestion(label, dimensions)
            raise UsageError(f"cannot gate by {quoted(label)}: no case has that label{hint}")
    if gate_by and not has_run_gate:
        raise UsageError("gating by a label needs a run gate, such as --gate 'mean(PATH)>=X'")


def make_plan(
    cases: Sequence[Case],
    catalog: Catalog,
    named: Sequence[str] | None = None,
    gates: Sequence[Gate] = (),
    gate_by: Sequence[str] = (),
) -> Plan:
    """Return the plan for a run, or raise if anything that was asked for could not be done.

    `named` lists the metrics to run; None gives each case the default ones that apply.
    """
    if not cases:
        raise InputError("there are no cases to evaluate")
    if named is not None:
        _check_names(named, catalog)
    gates = list(dict.fromkeys(map(catalog.spelt, gates)))
    for gate in gates:
        catalog.check_gate(gate)
    gate_by = list(dict.fromkeys(folded(label) for label in gate_by))
    _check_labels(gate_by, any(g.function or catalog.is_set_gate(g) for g in gates), cases)
    errors = duplicate_ids(cases)
    errors += [
        case_error(case, fault)
        for case in cases
        for fault in catalog.expectation_faults(case.expectations)
    ]
    if errors:
        raise InputErrors(errors)

    tasks = [_choose(case, catalog, named, gates) for case in cases]
    catalog.check_shared_options()
    asked = [*(named or ()), *catalog.brought]
    users: dict[str, list[Case]] = {name: [] for name in asked}
    for task in tasks:
        for name in task.metrics:
            users.setdefault(name, []).append(task.case)
        for name in task.lacking:
            users.setdefault(name, [])
    for name in asked:
        if not users[name] and not catalog[name].empty_when_absent:
            raise UsageError(_applies_to_none(catalog[name]))
    if errors := [_nothing_applies(task, catalog, named) for task in tasks if not task.metrics]:
        raise InputErrors(errors)
    for name, its_cases in users.items():
        if its_cases:
            catalog[name].check(its_cases)
    metrics = {name: catalog[name] for name in users}
    idle = [
        Finding("not_run", "warning", _applies_to_none(catalog[name]))
        for name in named or ()
        if not users[name]
    ]
    kinds = catalog.declarations.kinds
    instances = frozenset(
        f"{name}.{path}"
        for name in {gate.metric for gate in gates if gate.is_wildcard}
        for case in users.get(name, ())
        for path in catalog[name].named_instances(case)
    )
    return Plan(
        tasks, metrics, gates, gate_by, kinds, named or (), findings=idle, instances=instances
    )
