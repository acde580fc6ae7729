"""The words that verdicts share: findings, titles, and the unit of a difference."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Protocol

from music_eval.core.wording import counted, with_article, with_verb
from music_eval.reports.sections import DataTable, Point

MOST_POINTS = 12
_STEM_LETTERS = 4
# The difference of two levels is not a level.
_CHANGE_UNITS = {"LUFS": "LU", "dBFS": "dB", "dBTP": "dB"}
_SURNAMES = frozenset({"Cemgil", "Goto", "Rand"})
NOTICES = "for information only"


class KindOfFinding(Protocol):
    """A kind of finding, in a run or in a comparison."""

    @property
    def source(self) -> str: ...
    @property
    def code(self) -> str: ...
    @property
    def severity(self) -> str: ...


def finding_words(code: str) -> str:
    """Return a finding's code as it is read aloud: ``dropout_detected`` is a dropout."""
    return code.removesuffix("_detected").replace("_", " ")


def cases_with_finding(count: int, noun: str, kind: KindOfFinding, change: str = "") -> str:
    """Return ``2 clips have a dropout warning``. `change` may be "appeared" or "vanished"."""
    when = {"appeared": "now ", "vanished": "no longer "}.get(change, "")
    if kind.code == "gate":
        subject = with_verb(count, noun, f"{when}fails", f"{when}fail")
        return f"{subject} a gate on {kind.source}"
    if kind.code == "gate_unmeasured":
        subject = with_verb(count, noun, f"{when}lacks", f"{when}lack")
        return f"{subject} a value that a gate on {kind.source} needs"
    new, when = ("new ", "") if change == "appeared" else ("", when)
    subject, words = with_verb(count, noun, f"{when}has", f"{when}have"), finding_words(kind.code)
    if kind.code.endswith("_detected"):  # only such a code is sure to be a noun
        return f"{subject} {with_article(f'{new}{words} {kind.severity}')}"
    return f'{subject} the {new}{kind.severity} "{words}"'


def in_sentence(title: str) -> str:
    """Return a column's heading as part of a sentence: ``true peak``, or ``SDR (drums)``."""
    name, comma, part = title.partition(", ")
    first = name.partition(" ")[0]
    if re.fullmatch(r"[A-Z][a-z][a-z'-]*", first) and first not in _SURNAMES:
        name = name[0].lower() + name[1:]
    return f"{name} ({part})" if comma else name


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
    text = f"there are {counted(len(rest), f'more {noun}')}"
    return [*points[: most - 1], Point(rest[0].tag, text, table, "Show them")]
