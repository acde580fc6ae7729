"""Which measures a table shows unasked: those requested or gated, then those that differ."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.gates import systems_of
from music_eval.core.registry import builtin_kinds
from music_eval.reports.record import ReportRecord

# A column is all but empty if this share of its values are alike, as for a rare fault.
_MOSTLY_ALIKE = 0.8
# Lengths of 10 and 10.2 s separate two systems perfectly, and tell a reader nothing.
_SLIGHT_DIFFERENCE = 0.03
_GATED_PATH = re.compile(r"^(?:[\w.]+\()?(.+?)\)?[<>=!]")


def _known(values: FloatArray) -> FloatArray:
    return values[~np.isnan(values)]


def varies(values: FloatArray) -> bool:
    """Return whether the cases that have a value differ in it."""
    known = _known(values)
    return bool(len(known)) and known.min() < known.max()


def _is_all_but_empty(values: FloatArray) -> bool:
    # A value that most cases have is the middle one. np.median would import all of numpy.ma.
    known = np.sort(_known(values))
    return not len(known) or np.mean(known == known[len(known) // 2]) >= _MOSTLY_ALIKE


def gated_paths(report: ReportRecord) -> list[str]:
    """Return the measures that gates name, those of failed run gates first."""
    texts = [gate["gate"] for gate in sorted(report.gates, key=lambda gate: gate["passed"])]
    # Cases may each have a limit of their own, but they share the few paths.
    names = dict.fromkeys(
        found[1] for text in (*texts, *report.survey.gates) if (found := _GATED_PATH.search(text))
    )
    paths = report.measured_paths
    return list(dict.fromkeys(path for name in names for path in paths if fnmatchcase(path, name)))


def asked_paths(report: ReportRecord) -> list[str]:
    """Return the gated measures, and the headlines of metrics that a request or a name brought."""
    unasked = {
        metric
        for kind in builtin_kinds()
        for metric, field in kind.defaults.items()
        if field in kind.subjects
    }
    requested = (path for path in report.headline_paths if path.partition(".")[0] not in unasked)
    return list(dict.fromkeys([*gated_paths(report), *requested]))


def _share_between(systems: Sequence[FloatArray]) -> float:
    """Return the share of a measure's variance that lies between the systems' means."""
    known = [values for values in systems if len(values)]
    everyone = np.concatenate(known)
    mean = everyone.mean()
    between = sum(len(values) * (values.mean() - mean) ** 2 for values in known)
    return float(between / (everyone.var() * len(everyone) or 1.0))


def telling_paths(values: Mapping[str, Sequence[FloatArray]], asked: Collection[str]) -> list[str]:
    """Return the measures that tell systems apart: the `asked` ones, then the most telling first.

    `values` has each system's values of each measure. One that is the same for all is left out.
    """
    ranks: dict[str, tuple[bool, bool, float]] = {}
    for path, given in values.items():
        systems = list(map(_known, given))
        means = {float(f"{sample.mean():.4g}") if len(sample) else None for sample in systems}
        if len(means) < 2:
            continue
        is_patchy = 2 * sum(len(sample) > 0 for sample in systems) <= len(systems)
        found = np.array([mean for mean in means if mean is not None])
        is_slight = np.ptp(found) < _SLIGHT_DIFFERENCE * np.abs(found).max()
        is_thin = bool(is_patchy or is_slight or _is_all_but_empty(np.concatenate(systems)))
        ranks[path] = (
            (False, False, 0.0) if path in asked else (True, is_thin, -_share_between(systems))
        )
    return sorted(ranks, key=ranks.__getitem__)


def group_paths(report: ReportRecord, groups: Collection[Sequence[int]]) -> list[str]:
    """Return the default columns of a table that has a row for each of these sets of cases."""
    asked = asked_paths(report)
    columns = {path: report.columns.values(path) for path in (*asked, *report.headline_paths)}
    values = {path: [column[list(rows)] for rows in groups] for path, column in columns.items()}
    return telling_paths(values, asked)


def case_paths(report: ReportRecord) -> list[str]:
    """Return the default columns of a table of cases. Without systems, each metric has a turn."""
    columns = report.columns
    if systems := systems_of(columns.groups, len(columns)):
        rest = group_paths(report, systems.values())
    else:
        by_metric = itertools.groupby(report.headline_paths, lambda path: path.partition(".")[0])
        turns = itertools.zip_longest(*(list(paths) for _, paths in by_metric))
        rest = [path for turn in turns for path in turn if path]
    rest.sort(key=lambda path: _is_all_but_empty(columns.values(path)))
    paths = list(dict.fromkeys([*asked_paths(report), *rest, *report.headline_paths]))
    return [path for path in paths if varies(columns.values(path))] or paths
