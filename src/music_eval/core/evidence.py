"""What a metric returns: frozen, typed records."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from music_eval.core.views import View

Severity = Literal["notice", "warning", "failure"]


@dataclass(frozen=True)
class Value:
    """The value of a declared measure.

    `counts` is a ratio's (numerator, denominator); summaries pool it beside the mean.
    """

    path: str
    value: Any
    counts: tuple[float, float] | None = None


@dataclass(frozen=True)
class Missing:
    """A measure that applies to the case but has no value. Any gate on it fails."""

    path: str
    reason: str


@dataclass(frozen=True)
class Table:
    """Rows under a declared table's columns. Never gated or summarised."""

    path: str
    rows: Sequence[Mapping[str, Any]]


@dataclass(frozen=True)
class Finding:
    """Something a reader should know, with its place in time where it has one.

    A failure fails the case. A warning is what a listener would call a fault. A notice is true
    but ordinary in good material, and changes no status. The runner sets `source` to the metric's
    name. `bands_hz` holds the (low, high) frequencies at which a page marks it on the spectrogram;
    for a tone, both are the same.
    """

    code: str
    severity: Severity
    message: str
    source: str = "core"
    start_seconds: float | None = None
    end_seconds: float | None = None
    bands_hz: tuple[tuple[float, float], ...] = ()


@dataclass(frozen=True)
class LeftOut:
    """Part of the thing under test, or of its reference, that the scores pass over.

    The metric says how much, and the runner sets the level of the finding ``left_out``: a notice
    up to 2 %, and a warning above that. Above 20 % the measures become missing, so that a gate on
    them fails. The shares of several records on one measure add up. They may be yielded before or
    after the values, and ``left_out`` need not be among the metric's `codes`.

    A part that is scored as wrong is not left out. Nor is what the definition passes over
    whatever the candidate does, such as a window in which the reference is silent.

    Attributes
    ----------
    share : of the sound, notes or rows, from 0 to 1. A share of 0 says nothing.
    what : what was left out, to stand before "(12 % is left out)"
    paths : the measures, or groups of them, that pass over it; by default every number
    start_seconds, end_seconds : where it lies, if in one place

    Examples
    --------
    >>> LeftOut(4 / 10, "the audio ends 4 s before the request", paths=("fit",)).share
    0.4
    """

    share: float
    what: str
    paths: Sequence[str] = ()
    start_seconds: float | None = None
    end_seconds: float | None = None


@dataclass(frozen=True)
class Listed:
    """The base of records of numbers that a result lists under a key of its own."""

    key: ClassVar[str]


Evidence = Value | Missing | Table | Finding | LeftOut | Listed | View


def value_or_missing(path: str, value: Any, reason: str) -> Value | Missing:
    """Return a `Value`, or `Missing` with `reason` when `value` is None."""
    return Missing(path, reason) if value is None else Value(path, value)


def values(found: Mapping[str, Any], *, prefix: str = "", reason: str = "") -> Iterator[Evidence]:
    """Yield a record per leaf of a nested mapping; None becomes missing with `reason`."""
    for path, value in flatten(found, prefix).items():
        yield value_or_missing(path, value, reason)


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the leaves of nested dicts by dotted path. Lists are leaves."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        path = f"{prefix}.{key}" if prefix else key
        if isinstance(value, dict):
            flat.update(flatten(value, path))
        else:
            flat[path] = value
    return flat


def nest(leaves: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Return nested dicts from (dotted path, value) pairs: the inverse of `flatten`."""
    root: dict[str, Any] = {}
    for path, value in leaves:
        *parents, key = path.split(".")
        node = root
        for parent in parents:
            node = node.setdefault(parent, {})
        node[key] = value
    return root
