"""The words that verdicts share: findings, and the unit of a difference."""

from __future__ import annotations

import re
from collections.abc import Sequence

from music_eval.core.wording import counted, with_article
from music_eval.reports.sections import DataTable, Point

MOST_POINTS = 12
_STEM_LETTERS = 4
# The difference of two levels is not a level.
_CHANGE_UNITS = {"LUFS": "LU", "dBFS": "dB", "dBTP": "dB"}


def finding_words(code: str) -> str:
    """Return a finding's code as it is read aloud: ``dropout_detected`` is a dropout."""
    return code.removesuffix("_detected").replace("_", " ")


def finding_phrase(source: str, code: str, severity: str, *, is_new: bool = False) -> str:
    """Return what a case has, such as ``a new dropout warning`` or ``the warning "abstained"``."""
    new = "new " if is_new else ""
    if code == "gate":
        return f"a {new}gate {severity} in {source}"
    if code == "gate_unmeasured":
        return f"a gate on {source} that {'can no longer' if is_new else 'cannot'} be checked"
    if code.endswith("_detected"):  # only such a code is sure to be a noun
        return with_article(f"{new}{finding_words(code)} {severity}")
    return f'the {new}{severity} "{finding_words(code)}"'


def word_stems(text: str) -> set[str]:
    """Return how a text's longer words begin, by which "clicks" meets "click"."""
    return {word[:_STEM_LETTERS] for word in re.findall(rf"[a-z]{{{_STEM_LETTERS},}}", text)}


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
