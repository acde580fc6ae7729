"""Gates: the only thing that turns a number into a failure."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.json_input import is_number
from music_eval.core.measure import TYPE_NAMES, Measure
from music_eval.core.rules import folded

UNLABELLED = "(none)"
SYSTEM = "system"  # the label whose values no gate pools in silence
INPUT = "input"  # the label of each of several folders or manifests in one run
# "p95" stands for every percentile.
RUN_FUNCTIONS = ("mean", "median", "min", "max", "p95")
_PERCENTILE = re.compile(r"p(100|[0-9]{1,2}(\.[0-9]+)?)")

_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_BREACH = {
    ">=": "is below limit",
    "<=": "exceeds limit",
    "==": "differs from",
    "!=": "must not equal",
    ">": "is not above",
    "<": "is not below",
}
_BOUNDS = {"min": ">=", "max": "<=", "equals": "=="}
_EXPRESSION = re.compile(
    r"(?:(?P<function>[\w.]+)\s*\(\s*(?P<inner>(?:[^()]|\([^()]*\))+?)\s*\)"
    r"|(?P<path>(?:[^()<>=!]|\([^()]*\))+?))"  # a name in a path may hold brackets
    r"\s*(?P<operator>>=|<=|==|!=|>|<|=)\s*(?P<limit>[^<>=].*)"
)

Limit = float | bool | str


class LabelValue(TypedDict):
    """The cases to which a gate's outcome is confined."""

    label: str
    value: str


def _shown(value: object, digits: int = 6) -> str:
    return f"{value:.{digits}g}" if is_number(value) else quoted(value)


@dataclass(frozen=True)
class Gate:
    """A comparison that a measure, or a `function` of it over a run, must satisfy.

    `code` names the finding that a breach raises, and `unmeasured_code` that of an absent value.
    """

    path: str
    operator: str
    limit: Limit
    function: str | None = None
    code: str = "gate"
    unmeasured_code: str | None = None

    def __str__(self) -> str:
        subject = f"{self.function}({self.path})" if self.function else self.path
        return f"{subject}{self.operator}{_shown(self.limit, 15)}"

    @property
    def metric(self) -> str:
        return self.path.partition(".")[0]

    @property
    def measure(self) -> str:
        """The path within the metric."""
        return self.path.partition(".")[2]

    @property
    def is_wildcard(self) -> bool:
        """Whether it stands for every instance of an open path, as ``*.sdr_db`` does."""
        return "*" in self.path

    def instances(self, paths: Iterable[str]) -> list[Gate]:
        """Return this gate on each of the full paths that it names, whatever their letter case."""
        pattern = re.compile("[^.{}]*".join(map(re.escape, folded(self.path).split("*"))))
        return [replace(self, path=p) for p in sorted(paths) if pattern.fullmatch(folded(p))]

    def passes(self, value: Any) -> bool:
        """Return whether `value` satisfies the gate. None and the wrong type never do."""
        if value is None or isinstance(value, list | dict):
            return False
        if isinstance(value, str) != isinstance(self.limit, str):
            return False
        return bool(_COMPARE[self.operator](value, self.limit))

    def breach(self, value: Any) -> str:
        """Return the words for a value that does not pass."""
        subject = f"{self.function}({self.path})" if self.function else self.measure
        digits = 17 if value != self.limit and _shown(value) == _shown(self.limit) else 6
        found = repr(value) if digits > 6 else _shown(value)
        return f"{subject}={found} {_BREACH[self.operator]} {_shown(self.limit, min(digits, 15))}"

    def check_against(self, measure: Measure) -> None:
        """Raise `UsageError` if the measure is of a type that this gate cannot test."""
        kind = "table" if measure.columns else TYPE_NAMES[measure.type]
        if kind in ("table", "list"):
            raise UsageError(f"{self.path} is a {kind}, which cannot be gated")
        if self.function and not measure.is_numeric:
            raise UsageError(f"{self.function}() needs a numeric measure; {self.path} is not one")
        if self.function or kind in ("number", "integer"):
            if not is_number(self.limit):
                raise UsageError(f"{self.path} needs a number, found {quoted(self.limit)}")
        elif kind == "boolean" and not isinstance(self.limit, bool):
            raise UsageError(f"{self.path} is true or false, found {quoted(self.limit)}")
        elif kind == "text" and not isinstance(self.limit, str):
            raise UsageError(f"{self.path} is text; put {quoted(self.limit)} in double quotes")


def _parse_limit(text: str) -> Limit:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        return text[1:-1]
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        return text
    return number if is_number(number) else text


def parse_gate(text: str, functions: Collection[str] = RUN_FUNCTIONS) -> Gate:
    """Return the gate written as ``PATH>=X`` or ``FUNCTION(PATH)>=X``."""
    match = _EXPRESSION.fullmatch(text.strip())
    if not match:
        raise UsageError(
            f"cannot read gate {quoted(text)}; write PATH>=X or {next(iter(functions))}(PATH)<=X, "
            "in quotes so that the shell leaves < and > alone"
        )
    function = match["function"]
    if function and ("p95" if _PERCENTILE.fullmatch(function) else function) not in functions:
        raise UsageError(f"gate {quoted(text)}: {function}() is not one of {', '.join(functions)}")
    comparison = "==" if match["operator"] == "=" else match["operator"]
    limit = _parse_limit(match["limit"].strip())
    if comparison not in ("==", "!=") and not is_number(limit):
        raise UsageError(f"gate {quoted(text)}: {comparison} needs a finite number")
    return Gate(match["inner"] or match["path"], comparison, limit, function)


def gates_from_bounds(path: str, bounds: object) -> list[Gate]:
    """Return the gates of one expectation: ``{"min": …, "max": …}`` or ``{"equals": …}``."""
    if not isinstance(bounds, Mapping) or all(limit is None for limit in bounds.values()):
        raise UsageError(
            f'{quoted(path)} needs an object with "min", "max" or "equals", found {quoted(bounds)}'
        )
    gates = []
    for key, limit in bounds.items():
        if key not in _BOUNDS:
            hint = suggestion(key[:3], _BOUNDS) or '; use "min", "max" or "equals"'
            raise UsageError(f"{quoted(path)} has unknown bound {quoted(key)}{hint}")
        if limit is None:
            continue
        if not is_number(limit) and not (key == "equals" and isinstance(limit, str | bool)):
            raise UsageError(
                f'{quoted(path)}: "{key}" must be a finite number, found {quoted(limit)}'
            )
        gates.append(Gate(path, _BOUNDS[key], limit))
    low, high = bounds.get("min"), bounds.get("max")
    if low is not None and high is not None and low > high:
        raise UsageError(f'{quoted(path)}: "min" {low:g} is above "max" {high:g}')
    return gates


def with_unlabelled(groups: Mapping[str, list[int]], count: int) -> dict[str, list[int]]:
    """Return one label's rows by value, with the rows that lack it under `UNLABELLED`."""
    complete = dict(sorted(groups.items()))
    labelled = {row for rows in groups.values() for row in rows}
    if unlabelled := [row for row in range(count) if row not in labelled]:
        complete[UNLABELLED] = sorted(complete.get(UNLABELLED, []) + unlabelled)
    return complete


def systems_of(groups: Mapping[str, Mapping[str, list[int]]], count: int) -> dict[str, list[int]]:
    """Return the rows of each system, if the cases' labels name more than one."""
    systems = with_unlabelled(groups.get(SYSTEM, {}), count)
    return systems if len(systems) > 1 else {}


def gate_scopes(
    groups: Mapping[str, Mapping[str, list[int]]], gate_by: Sequence[str], count: int
) -> Iterator[tuple[LabelValue | None, list[int]]]:
    """Yield the rows on which a run gate must hold: all, each label value's and each system's.

    `groups` maps label → value → rows. With several systems, each label value is split by them too.
    """
    yield None, list(range(count))
    systems = systems_of(groups, count)
    for label in dict.fromkeys([*gate_by, SYSTEM] if systems else gate_by):
        for value, rows in with_unlabelled(groups.get(label, {}), count).items():
            if rows:
                yield {"label": label, "value": value}, rows
            for system, own in systems.items() if label != SYSTEM else ():
                if both := sorted(set(rows).intersection(own)):
                    yield {"label": f"{SYSTEM}, {label}", "value": f"{system}, {value}"}, both


def parse_gates(texts: str | Iterable[str]) -> list[Gate]:
    """Return the distinct gates of one text or several."""
    return list(dict.fromkeys(map(parse_gate, [texts] if isinstance(texts, str) else texts)))
