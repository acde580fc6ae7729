"""The declaration of one measure: all that gates, summaries and comparisons know about it."""

from __future__ import annotations

import builtins
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypedDict, cast

Direction = Literal["higher", "lower", "neither"]

OPEN_PART = re.compile(r"\{\w+\}")

TYPE_NAMES: dict[type, str] = {
    float: "number",
    int: "integer",
    bool: "boolean",
    str: "text",
    list: "list",
    object: "any",
}


class _MeasureData(TypedDict):
    type: str  # one of `TYPE_NAMES`, or "table"
    unit: str
    direction: Direction
    meaning: str


class MeasureData(_MeasureData, total=False):
    """A `Measure` as it stands in a report. An attribute at its default is left out."""

    caveat: str
    by_window: bool
    pooled: bool
    headline: bool
    setting: bool
    alias_of: str
    evidence_level: str
    title: str
    margin: float
    same_since: str
    columns: list[str]
    comparatives: list[str]
    instance_of: str  # the open path that it fills in
    undeclared: bool  # a plugin gave the number without declaring it


@dataclass(frozen=True)
class Measure:
    """One thing that a metric reports.

    Attributes
    ----------
    path : dotted, without the metric's name: ``loudness.integrated_lufs``. One part may be
        open, as in ``{stem}.sdr_db``; the metric then fills in a name for each instance.
    meaning : one line
    unit : empty for a plain ratio or count
    direction : which way is better, if either is
    type : float, int, bool, str, list, or object for any JSON value
    caveat : what the measure does not claim
    columns : makes it a table, whose rows have these keys
    by_window : such a table has a row for each window of time, so ``--no-tables`` leaves it out
    pooled : its values come with counts, so summaries give the pooled ratio too
    headline : shown first where there is no room for every measure
    setting : describes the method, not the case; left out of summaries and comparisons
    alias_of : the full path of a measure that holds the same information
    evidence_level : how well the measure is validated, where its literature says so
    title : a few words that name it in a sentence or a column heading, such as ``Loudness``
    comparatives : the words for less and for more of it, such as ``("quieter", "louder")``,
        with which a comparison says "folk is 3.1 LU quieter"
    margin : makes ``init-gates`` propose a limit, at least this far (in the measure's unit)
        beyond the accepted music. `direction` says on which side, and neither means both.
    same_since : the earliest version of its metric that gave the same number, such as ``"1"``.
        Runs from that version on compare on this measure, though their signatures differ.
        It has no effect on a measure of a whole set.
    """

    path: str
    meaning: str = ""
    unit: str = ""
    direction: Direction = "neither"
    type: builtins.type = float
    caveat: str = ""
    columns: tuple[str, ...] = ()
    pooled: bool = False
    headline: bool = False
    setting: bool = False
    alias_of: str = ""
    evidence_level: str = ""
    title: str = ""
    comparatives: tuple[str, ...] = ()
    margin: float = 0.0
    same_since: str = ""
    by_window: bool = False

    @property
    def is_numeric(self) -> bool:
        """Whether summaries and comparisons cover it. A boolean's mean is its rate."""
        return self.type in (float, int, bool) and not self.columns and not self.setting

    @cached_property
    def is_open(self) -> bool:
        """Whether its path has a part that each instance fills in."""
        return bool(OPEN_PART.search(self.path))

    @cached_property
    def _instances(self) -> re.Pattern[str]:
        return re.compile("[^.{}]+".join(map(re.escape, OPEN_PART.split(self.path))))

    def to_data(self) -> MeasureData:
        """Return the declaration as it stands in a report, under its path."""
        data: MeasureData = {
            "type": "table" if self.columns else TYPE_NAMES[self.type],
            "unit": self.unit,
            "direction": self.direction,
            "meaning": self.meaning,
        }
        optional = (
            "caveat",
            "by_window",
            "pooled",
            "headline",
            "setting",
            "alias_of",
            "evidence_level",
            "title",
            "margin",
            "same_since",
        )
        given = {name: getattr(self, name) for name in optional if getattr(self, name)}
        data.update(cast(MeasureData, given))
        if self.columns:
            data["columns"] = list(self.columns)
        if self.comparatives:
            data["comparatives"] = list(self.comparatives)
        return data

    @classmethod
    def from_data(cls, path: str, data: MeasureData) -> Measure:
        """Return the declaration that `to_data` stored. Unknown keys are ignored."""
        known: dict[str, Any] = {
            key: value for key, value in data.items() if key in cls.__dataclass_fields__
        }
        types = {name: kind for kind, name in TYPE_NAMES.items()}
        known["type"] = types.get(data["type"], list)
        known["columns"] = tuple(data.get("columns", ()))
        known["comparatives"] = tuple(data.get("comparatives", ()))
        return cls(path=path, **known)


def open_declaration(path: str, measures: Iterable[Measure]) -> Measure | None:
    """Return the measure with an open part that `path` is an instance of, if there is one."""
    return next((m for m in measures if "{" in m.path and m._instances.fullmatch(path)), None)


def path_part(name: str) -> str:
    """Return a user's name as it stands in a path, where dots and braces have a meaning."""
    return re.sub(r"[.{}]", "_", name)


def as_instance(path: str, measures: Iterable[Measure]) -> str:
    """Return a path whose open part is spelt as `path_part` does, if it fills one in."""
    for measure in (measure for measure in measures if measure.is_open):
        before, after = map(re.escape, OPEN_PART.split(measure.path))
        if found := re.fullmatch(f"({before})([^{{}}]+)({after})", path):
            return found[1] + path_part(found[2]) + found[3]
    return path


def unmoved(measures: Iterable[Measure], *moved: str) -> tuple[Measure, ...]:
    """Mark all but the `moved` measures as comparable with runs of the metric's first version."""
    return tuple(m if m.path in moved else replace(m, same_since="1") for m in measures)
