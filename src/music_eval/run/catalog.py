"""The metrics of one run: loaded on demand, checked, and given their options."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from music_eval.core.case import Case
from music_eval.core.declarations import Declarations, fields_of
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.evidence import Evidence, flatten
from music_eval.core.gates import Gate, gates_from_bounds
from music_eval.core.kind import Kind
from music_eval.core.measure import as_instance
from music_eval.core.metric import Metric, declaration_faults
from music_eval.core.registry import (
    DEFAULT_METRICS_GROUP,
    PluginLoadError,
    builtin_kinds,
    installed_entries,
    instance,
    metric_registry,
)
from music_eval.core.set_metric import SetMetric

EVERY_METRIC = "*"
_RUNNER_CODES = (
    *("gate", "gate_unmeasured", "idle_expectation", "in_reference_set", "left_out"),
    *("not_measured", "not_run", "plugin_error", "skipped", "timeout", "unused_field"),
)
# A finding about an input has the field's name before its code.
_INPUT_CODES = ("unreadable",)


class BrokenMetric(Metric):
    """A plugin that failed to load. It fails each case under its name and stops nothing else."""

    needs = ()
    open_ended = True

    def __init__(self, name: str, cause: str) -> None:
        self.name = name
        self.cause = cause

    def with_options(self, **options: object) -> BrokenMetric:
        return self

    def measure(self, case: Case) -> Iterable[Evidence]:
        raise PluginLoadError(self.cause)


def as_metric(plugin: Any) -> Metric:
    """Return a plugin class or object as a checked `Metric`."""
    plugin = instance(plugin)
    name = getattr(plugin, "name", None) or type(plugin).__name__
    adapted = (own for kind in builtin_kinds() if (own := kind.adapted(plugin)) is not None)
    metric = plugin if isinstance(plugin, Metric) else next(adapted, None)
    if metric is None:
        raise UsageError(
            f"plugin {quoted(name)} must subclass music_eval.Metric and define measure(case)"
        )
    faults = declaration_faults(metric)
    if isinstance(metric, SetMetric) and not faults:
        faults = metric.set_faults()
    if faults:
        raise UsageError(f"metric {quoted(name)} is not well declared: {'; '.join(faults)}")
    return metric


def options_of(metric: str, options: Mapping[str, object] | None) -> dict[str, object]:
    """Return options in which a bare name, such as ``pedal``, belongs to this metric."""
    return {key if "." in key else f"{metric}.{key}": own for key, own in (options or {}).items()}


class Catalog:
    """Metrics by name.

    Parameters
    ----------
    options : ``{"metric.option": value}``, or nested; ``*.option`` sets it wherever it exists
    given : metric objects, which need no entry point
    """

    def __init__(self, options: Mapping[str, Any] | None = None, given: Iterable[Any] = ()) -> None:
        self.registry = metric_registry()
        self.declarations = Declarations()
        self._options: dict[str, dict[str, Any]] = {}
        for key, value in flatten(options or {}).items():
            name, _, option = key.partition(".")
            if not option:
                raise UsageError(f"write an option as METRIC.OPTION, found {quoted(key)}")
            self._options.setdefault(name, {})[option] = value
        self.given: dict[str, Metric] = {}
        for metric in map(as_metric, given):
            self._refuse_clash(metric)
            self.given[metric.name] = metric
        self._metrics = {name: self._configured(metric) for name, metric in self.given.items()}
        for name in self._options.keys() - {EVERY_METRIC}:
            self[name]  # a misspelt option is an error even if its metric does not run

    def _refuse_clash(self, metric: Metric) -> None:
        """A metric object may refine the built-in one of its name, but not replace it."""
        other = self.given.get(metric.name)
        if other is None and metric.name in self.registry.builtin_names():
            other = self.registry.load(metric.name)
        if other is not None and not isinstance(metric, type(other)):
            one, two = (f"{type(m).__module__}.{type(m).__qualname__}" for m in (other, metric))
            raise UsageError(
                f"the metric name {quoted(metric.name)} is taken by {one} and {two}; rename one"
            )

    def __contains__(self, name: str) -> bool:
        return name in self._metrics or name in self.registry

    def __getitem__(self, name: str) -> Metric:
        if name not in self._metrics:
            self._metrics[name] = self._configured(self._load(name))
        return self._metrics[name]

    def get(self, name: str) -> Metric | None:
        return self[name] if name in self else None  # noqa: SIM401

    def finding_codes(self) -> dict[str, Collection[str] | None]:
        """Return the codes of findings by their source; None for one that does not declare them."""
        kinds = self.declarations.kinds
        of_inputs = {*_INPUT_CODES, *(code for kind in kinds for code in kind.codes)}
        files = [name for name, own in self.declarations.fields.items() if own.files != "none"]
        core = {*_RUNNER_CODES, *of_inputs, *(f"{f}_{code}" for f in files for code in of_inputs)}
        names = dict.fromkeys([*self.registry.names(), *self.given])
        return {"core": core, **{name: self[name].codes for name in names}}

    def _load(self, name: str) -> Metric:
        try:
            metric = as_metric(self.registry.load(name))
        except PluginLoadError as error:
            return BrokenMetric(name, str(error))
        if metric.name != name:
            raise UsageError(
                f"entry point {quoted(name)} gives metric {quoted(metric.name)}; rename one"
            )
        return metric

    def _configured(self, metric: Metric) -> Metric:
        self.declarations.add(fields_of(metric), f'metric "{metric.name}"')
        shared = self._options.get(EVERY_METRIC, {})
        options = {
            name: value for name, value in shared.items() if name in metric.declared_options()
        }
        options.update(self._options.get(metric.name, {}))
        return metric.with_options(**options) if options else metric

    def check_shared_options(self) -> None:
        """Refuse a ``*.option`` that no metric has, since it would change nothing in silence."""
        for option in self._options.get(EVERY_METRIC, {}):
            names = dict.fromkeys([*self._metrics, *self.registry.names()])
            if not any(option in self[name].declared_options() for name in names):
                known = {own for name in names for own in self[name].declared_options()}
                raise UsageError(
                    f"no metric has the option {quoted(option)}{suggestion(option, known)}"
                )

    def _suggest_path(self, path: str) -> str:
        name = path.partition(".")[0]
        names = [name] if name in self else [*self.registry.builtin_names(), *self.given]
        return suggestion(path, (f"{n}.{m.path}" for n in names for m in self[n].measures))

    def is_set_gate(self, gate: Gate) -> bool:
        """Return whether a gate is on a measure of a whole set."""
        return isinstance(self.get(gate.metric), SetMetric)

    def spelt(self, gate: Gate) -> Gate:
        """Return a gate in which a name with a dot, such as a stem's, is as reports have it."""
        metric = self.get(gate.metric)
        if metric is None or metric.declaration(gate.measure):
            return gate
        return replace(gate, path=f"{gate.metric}.{as_instance(gate.measure, metric.measures)}")

    def check_gate(self, gate: Gate) -> None:
        """Raise `UsageError` unless the gate names a measure that it can test."""
        metric = self.get(gate.metric)
        if gate.function and self.is_set_gate(gate):
            plain = replace(gate, function=None)
            raise UsageError(f"{gate.path} is one number for the whole set; write {plain}")
        if metric and (measure := metric.declaration(gate.measure)):
            if self.is_set_gate(gate) and not measure.is_numeric:
                raise UsageError(f"{gate.path} cannot be gated; gate a number of the whole set")
            gate.check_against(measure)
        elif metric and gate.measure in metric.measures_by_path:
            raise UsageError(
                f"{gate.path} has an open part: put a name, or * for every one, in place of {{…}}"
            )
        elif not (metric and metric.open_ended and gate.measure):
            hint = self._suggest_path(gate.path) or "; list-metrics --verbose shows every path"
            raise UsageError(f"unknown measure {quoted(gate.path)}{hint}")

    @cached_property
    def _default_fields(self) -> dict[str, str]:
        """Metric → the field that makes it a default; "" if it has no needs."""
        kinds = reversed(self.declarations.kinds)
        fields = {name: str(field) for kind in kinds for name, field in kind.defaults.items()}
        for name in sorted(entry.name for entry in installed_entries(DEFAULT_METRICS_GROUP)):
            fields[name] = next(iter(self[name].needs), "")
        return fields

    @cached_property
    def brought(self) -> list[str]:
        """The metrics that run because an option of theirs was set."""
        shared = self._options.get(EVERY_METRIC, {})
        return [
            name
            for kind in self.declarations.kinds
            for name, option in kind.brought_by.items()
            if {**shared, **self._options.get(name, {})}.get(option) is not None
        ]

    def defaults(self, case: Case) -> Iterator[str]:
        """Yield the metrics that a case gets when none is named."""
        for name, field in self._default_fields.items():
            if not field or (field in case and not case.is_context(field)):
                metric = self[name]
                if metric.covers(case) and metric.runs_by_default(case):
                    yield name

    @cached_property
    def short_gates(self) -> dict[str, Kind]:
        """Each short name of an expectation, with the kind that interprets it."""
        return {name: kind for kind in self.declarations.kinds for name in kind.expectations}

    def expectation_faults(self, expectations: Mapping[str, object]) -> list[str]:
        """Return all that is wrong with one case's expectations."""
        faults = []
        for key, value in expectations.items():
            try:
                if key in self.short_gates:
                    self.short_gates[key].gates({key: value})
                elif "." not in key:
                    hint = suggestion(key, self.short_gates) or self._suggest_path(key)
                    raise UsageError(f"unknown expectation {quoted(key)}{hint}")
                elif value is not None:
                    for gate in gates_from_bounds(key, value):
                        self.check_gate(self.spelt(gate))
                        if self.is_set_gate(gate):
                            raise UsageError(f"{key} describes a whole set; gate it with --gate")
            except UsageError as error:
                faults.append(str(error))
        return list(dict.fromkeys(faults))

    def manifest_gates(self, expectations: Mapping[str, object]) -> list[Gate]:
        """Return the gates of expectations that were checked: named ones first, then paths."""
        kinds = self.declarations.kinds if expectations else ()
        return [gate for kind in kinds for gate in kind.gates(expectations)] + [
            self.spelt(gate)
            for key, bounds in expectations.items()
            if "." in key and bounds is not None
            for gate in gates_from_bounds(key, bounds)
        ]

    def idle_expectations(self, expectations: Mapping[str, object]) -> list[str]:
        """Return a sentence for each expectation that looks like a gate and is none."""
        idle = []
        for key, value in expectations.items():
            bounds = value if isinstance(value, Mapping) else {}
            nulls = [key] if value is None else [f"{key}: {b}" for b in bounds if bounds[b] is None]
            idle += [
                f"{quoted(n)} is null, so it checks nothing; give a limit or remove it"
                for n in nulls
            ]
        kinds = self.declarations.kinds if expectations else ()
        return idle + [text for kind in kinds for text in kind.idle_expectations(expectations)]
