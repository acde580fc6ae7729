"""The metrics of one run: loaded on demand, checked, and given their options."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from music_eval.compat import named_gates
from music_eval.core.builtins import BUILTIN_METRICS
from music_eval.core.case import Case
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.evidence import Evidence, flatten
from music_eval.core.gates import Gate, gates_from_bounds
from music_eval.core.metric import Metric, declaration_faults
from music_eval.core.registry import PluginLoadError, metric_registry

EVERY_METRIC = "*"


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
    plugin = plugin() if isinstance(plugin, type) else plugin
    name = getattr(plugin, "name", None) or type(plugin).__name__
    if isinstance(plugin, Metric):
        metric = plugin
    elif callable(getattr(plugin, "evaluate", None)):
        from music_eval.compat.plugin import EvaluatePlugin

        metric = EvaluatePlugin(plugin)
    else:
        raise UsageError(
            f"plugin {quoted(name)} must subclass music_eval.Metric and define measure(case)"
        )
    if faults := declaration_faults(metric):
        raise UsageError(f"metric {quoted(name)} is not well declared: {'; '.join(faults)}")
    return metric


class Catalog:
    """Metrics by name.

    Parameters
    ----------
    options : ``{"metric.option": value}``, or nested; ``*.option`` sets it wherever it exists
    given : metric objects, which need no entry point
    """

    def __init__(self, options: Mapping[str, Any] | None = None, given: Iterable[Any] = ()) -> None:
        self.registry = metric_registry()
        self._options: dict[str, dict[str, Any]] = {}
        for key, value in flatten(options or {}).items():
            name, _, option = key.partition(".")
            if not option:
                raise UsageError(f"write an option as METRIC.OPTION, found {quoted(key)}")
            self._options.setdefault(name, {})[option] = value
        self.given = {metric.name: metric for metric in map(as_metric, given)}
        self._metrics = {name: self._configured(metric) for name, metric in self.given.items()}
        for name in self._options.keys() - {EVERY_METRIC}:
            self[name]  # a misspelt option is an error even if its metric does not run

    def __contains__(self, name: str) -> bool:
        return name in self._metrics or name in self.registry

    def __getitem__(self, name: str) -> Metric:
        if name not in self._metrics:
            self._metrics[name] = self._configured(self._load(name))
        return self._metrics[name]

    def get(self, name: str) -> Metric | None:
        return self[name] if name in self else None  # noqa: SIM401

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
        shared = self._options.get(EVERY_METRIC, {})
        options = {
            name: value for name, value in shared.items() if name in metric.declared_options()
        }
        options.update(self._options.get(metric.name, {}))
        return metric.with_options(**options) if options else metric

    def _suggest_path(self, path: str) -> str:
        name = path.partition(".")[0]
        names = [name] if name in self else [*BUILTIN_METRICS, *self.given]
        return suggestion(path, (f"{n}.{m.path}" for n in names for m in self[n].measures))

    def check_gate(self, gate: Gate) -> None:
        """Raise `UsageError` unless the gate names a measure that it can test."""
        metric = self.get(gate.metric)
        if metric and gate.measure in metric.measures_by_path:
            gate.check_against(metric.measures_by_path[gate.measure])
        elif not (metric and metric.open_ended and gate.measure):
            hint = self._suggest_path(gate.path) or "; list-metrics --verbose shows every path"
            raise UsageError(f"unknown measure {quoted(gate.path)}{hint}")

    def expectation_faults(self, expectations: Mapping[str, Any]) -> list[str]:
        """Return all that is wrong with one case's expectations."""
        faults = []
        for key, value in expectations.items():
            try:
                if key in named_gates.NAMES:
                    named_gates.check_named(key, value)
                elif "." not in key:
                    hint = suggestion(key, named_gates.NAMES) or self._suggest_path(key)
                    raise UsageError(f"unknown expectation {quoted(key)}{hint}")
                elif value is not None:
                    for gate in gates_from_bounds(key, value):
                        self.check_gate(gate)
            except UsageError as error:
                faults.append(str(error))
        return list(dict.fromkeys(faults))


def manifest_gates(expectations: Mapping[str, Any]) -> list[Gate]:
    """Return the gates of expectations that were checked: named ones first, then paths."""
    by_path = [
        gate
        for key, bounds in expectations.items()
        if "." in key and bounds is not None
        for gate in gates_from_bounds(key, bounds)
    ]
    return named_gates.named_gates(expectations) + by_path
