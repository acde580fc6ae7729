"""The words that verdicts share: findings, and the unit of a difference."""

from __future__ import annotations

from collections.abc import Sequence

from music_eval.core.wording import counted
from music_eval.reports.sections import DataTable, Point

MOST_POINTS = 12
# The difference of two levels is not a level.
_CHANGE_UNITS = {"LUFS": "LU", "dBFS": "dB", "dBTP": "dB"}


def finding_words(code: str) -> str:
    """Return a finding's code as it is read aloud: ``dropout_detected`` is a dropout."""
    return code.removesuffix("_detected").replace("_", " ")


def change_unit(unit: str) -> str:
    """Return the unit of a difference between two values."""
    return _CHANGE_UNITS.get(unit, unit)


def shortened(points: Sequence[Point], most: int, noun: str) -> list[Point]:
    """Return at most `most` points, of which the last holds any that did not fit."""
    if len(points) <= most:
        return list(points)
    rest = points[most - 1 :]
    table = DataTable(["Kind", "What"], [[point.tag, point.text] for point in rest])
    text = f"and {counted(len(rest), f'more {noun}')}"
    return [*points[: most - 1], Point(rest[0].tag, text, table, "Show them")]
