"""The words that verdicts share: counts, findings and the unit of a difference."""

from __future__ import annotations

import re
from collections.abc import Sequence

from music_eval.reports.sections import DataTable, Point

MOST_POINTS = 12
# The difference of two levels is not a level.
_CHANGE_UNITS = {"LUFS": "LU", "dBFS": "dB", "dBTP": "dB"}


def counted(count: int, noun: str) -> str:
    """Return ``1 clip`` or ``1,200 clips``."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} " + re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"


def with_verb(count: int, noun: str, singular: str, plural: str) -> str:
    """Return ``1 clip fails`` or ``2 clips fail``."""
    return f"{counted(count, noun)} {singular if count == 1 else plural}"


def joined(parts: Sequence[str]) -> str:
    """Return ``a, b and c``."""
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def finding_words(code: str) -> str:
    """Return a finding's code as it is read aloud: ``dropout_detected`` is a dropout."""
    return code.removesuffix("_detected").replace("_", " ")


def with_article(words: str) -> str:
    return f"{'an' if words[:1] in 'aeiou' else 'a'} {words}"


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
