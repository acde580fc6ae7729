"""The columns of a paper's table: which measures, under which headings, to how many decimals."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.evidence import flatten
from music_eval.core.measure import Measure
from music_eval.reports.default_columns import asked_paths, telling_paths
from music_eval.reports.overview import distinct_titles
from music_eval.tabulate.systems import System, all_parts

_MOST_DEFAULT_MEASURES = 8
_RESERVED_PER_METRIC = 2
_MOST_DIGITS = 12


def _values(system: System, path: str) -> FloatArray:
    """Return a system's values of a measure: one for each case, or else its only one."""
    part = system.part_with(path)
    if part and part.sets and not part.is_of_set(path):
        return part.sets.report.columns.values(path)[list(part.rows)]
    return np.array([system.mean(path)], np.float64)


def _default_paths(systems: Sequence[System]) -> list[str]:
    """Return the measures that were requested or gated, and those in which systems differ most.

    Ratings and set measures count as requested. What is the same for all systems is left out.
    """
    parts = all_parts(systems)
    valued = {p for part in parts for p, cell in part.summaries.items() if cell["mean"] is not None}
    reports = {id(part.sets.report): part.sets.report for part in parts if part.sets}
    asked = [path for report in reports.values() for path in asked_paths(report)]
    headlines = (path for part in parts for path in part.headlines)
    known = [path for path in dict.fromkeys([*asked, *headlines]) if path in valued]
    reserved: dict[str, list[str]] = {}
    for path in known:
        if any(path in p.summaries and (p.sets is None or p.is_of_set(path)) for p in parts):
            reserved.setdefault(path.partition(".")[0], []).append(path)
    first = [path for paths in reserved.values() for path in paths[:_RESERVED_PER_METRIC]]
    rated = [path for part in parts if part.winners for path in part.headlines if path in valued]
    ordered = list(dict.fromkeys([*rated, *first, *known]))
    values = {path: [_values(system, path) for system in systems] for path in ordered}
    telling = telling_paths(values, {*rated, *first, *asked}) or ordered
    kept = {*telling[:_MOST_DEFAULT_MEASURES], *set(rated).intersection(telling)}
    return [path for path in known if path in kept]


def chosen_measures(systems: Sequence[System], asked: Sequence[str]) -> dict[str, Measure]:
    parts = all_parts(systems)
    known = {path: part.declarations[path] for part in parts for path in part.summaries}
    for path in asked:
        if path not in known:
            raise UsageError(f"no run has a number for {quoted(path)}{suggestion(path, known)}")
    if not (paths := asked or _default_paths(systems)):
        raise UsageError("the runs have no numeric measure to tabulate")
    return {path: known[path] for path in paths}


def _by_column(given: Any, what: str, measures: Mapping[str, Measure]) -> dict[str, str]:
    """Return a setting by path, from a mapping, ``PATH=VALUE`` texts or one value for all."""
    if isinstance(given, Mapping):
        pairs = [(path, str(value)) for path, value in flatten(dict(given)).items()]
    else:
        texts = [] if given is None else [str(given)] if isinstance(given, str | int) else given
        pairs = [str(t).partition("=")[::2] if "=" in str(t) else ("", str(t)) for t in texts]
    settings = {path: value for key, value in pairs if not key for path in measures}
    if settings and what == "title":
        raise UsageError(
            f"write a title as PATH=TITLE, found {quoted(next(iter(settings.values())))}"
        )
    for path, value in ((key.strip(), value) for key, value in pairs if key):
        if path not in measures:
            hint = suggestion(path, measures) or "; name it in --measures"
            raise UsageError(f"cannot set the {what} of {quoted(path)}, which is no column{hint}")
        settings[path] = value.strip()
    return settings


def column_decimals(given: Any, measures: Mapping[str, Measure]) -> dict[str, int]:
    texts = _by_column(given, "digits", measures)
    for text in texts.values():
        if text not in map(str, range(_MOST_DIGITS + 1)):
            raise UsageError(f"digits must be from 0 to {_MOST_DIGITS}, found {quoted(text)}")
    return {path: int(text) for path, text in texts.items()}


def column_headings(given: Any, measures: Mapping[str, Measure]) -> dict[str, str]:
    return {**distinct_titles(measures), **_by_column(given, "title", measures)}
