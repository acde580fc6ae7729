"""Which cases a reviewer should see first."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.reports.record import ReportRecord
from music_eval.reports.shapes import STATUSES


def _share_as_low(values: FloatArray) -> FloatArray:
    """Return for each case the share of the others that are as low or lower; 1 without a value."""
    known = np.sort(values[~np.isnan(values)])
    shares = (np.searchsorted(known, values, side="right") - 1) / max(1, len(known) - 1)
    return np.where(np.isnan(values), 1.0, shares)


def _standings(report: ReportRecord, *, either_end: bool) -> FloatArray:
    """Return, per headline measure and case, 0 for the worst case up to 1 for the best.

    With `either_end`, both ends count as worst where neither direction is better.
    """
    standings = [np.ones(len(report.columns))]
    for path in report.headline_paths:
        values, direction = report.columns.values(path), report.declarations[path].direction
        signs = {"higher": (1,), "lower": (-1,), "neither": (1, -1) if either_end else ()}
        standings += [_share_as_low(sign * values) for sign in signs[direction]]
    return np.array(standings)


def _levels(report: ReportRecord) -> IntArray:
    return np.array([STATUSES.index(status) for status in report.columns.statuses])


def failures_first(report: ReportRecord) -> list[int]:
    """Return failing cases, then warning ones, then the rest; each in the manifest's order."""
    return np.argsort(_levels(report), kind="stable").tolist()


def worst_first(report: ReportRecord) -> list[int]:
    """Return failing cases, then warning ones, then the rest; each by its headline measures."""
    return np.lexsort((_standings(report, either_end=False).mean(axis=0), _levels(report))).tolist()


def most_telling_first(report: ReportRecord) -> list[int]:
    """Return the order in which cases get drawings and excerpts.

    Failures lead. A case at an end of any headline measure ranks with the warnings, as a
    reviewer who sorts by that measure opens it first.
    """
    standings, levels = _standings(report, either_end=True), _levels(report)
    lowest = standings.min(axis=0)
    levels = np.where(lowest == 0, np.minimum(levels, STATUSES.index("warning")), levels)
    return np.lexsort((standings.mean(axis=0), lowest, levels)).tolist()
