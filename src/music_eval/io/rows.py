"""Rows of notes or annotations from any source, and what a user can state about their file."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from music_eval.core.errors import InputError, UsageError, quoted, suggestion
from music_eval.core.evidence import Finding, Severity
from music_eval.io.headings import (
    COUNTED_UNITS,
    KNOWN_WORDS,
    UNITS_PER_SECOND,
    Heading,
    Schema,
    parse_heading,
)
from music_eval.io.tables import parse_number, parse_numbers

Column = NDArray[np.float64]

NO_VALUE = ("", "na", "n/a", "null", "--undefined--")  # the last is Praat's
_RATE = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(hz|khz|fps)?")
_USUAL_UNITS = {"cs": 100, "ms": 1000, "44100Hz for samples at 44.1 kHz": 44_100}
_USUAL_SPREAD = 6


@dataclass(frozen=True)
class Layout:
    """What a file cannot say about itself.

    Attributes
    ----------
    time_unit : ``auto``, ``s``, ``cs``, ``ms``, or a rate of samples or frames such as ``44100Hz``
    columns : headings for the columns, joined by commas; ``-`` passes one over
    select : which annotation of a JAMS file to read
    option_prefix : what stands before these three names where the user sets them
    must_select : several annotations in a JAMS file are an error, as they are in an estimate
    """

    time_unit: str = "auto"
    columns: str = ""
    select: str = ""
    option_prefix: str = ""
    must_select: bool = False

    def check(self) -> None:
        """Raise `UsageError` for a unit or a column name that means nothing."""
        self.units_per_second()
        for name, heading in zip(self.columns.split(","), self.headings(), strict=False):
            if heading.word not in KNOWN_WORDS:
                raise UsageError(
                    f"{self.option_prefix}columns has the unknown name {quoted(name)}"
                    f"{suggestion(name, sorted(KNOWN_WORDS))}; write - for a column to pass over"
                )

    def headings(self) -> list[Heading]:
        return [parse_heading(name) for name in self.columns.split(",")] if self.columns else []

    def units_per_second(self) -> float:
        unit = self.time_unit.strip().lower()
        if unit == "auto" or unit in UNITS_PER_SECOND:
            return UNITS_PER_SECOND.get(unit, 1.0)
        if (rate := _RATE.fullmatch(unit)) and float(rate[1]) > 0:
            return float(rate[1]) * (1000 if rate[2] == "khz" else 1)
        raise UsageError(
            f"{self.option_prefix}time_unit must be s, cs, ms or a rate such as 44100Hz, "
            f"found {quoted(self.time_unit)}"
        )

    def unit_advice(self, found: float, usual_seconds: float) -> str:
        """Return the remedy for a span of `found` "seconds" that is usually far shorter.

        Only the units that bring it near `usual_seconds` are named.
        """
        fitting = [
            unit
            for unit, rate in _USUAL_UNITS.items()
            if 1 / _USUAL_SPREAD <= found / rate / usual_seconds <= _USUAL_SPREAD
        ]
        examples = f", such as {' or '.join(fitting)}" if fitting else ""
        return (
            f"the times are probably not in seconds; set {self.option_prefix}time_unit to their "
            f"unit or rate{examples}"
        )


@dataclass
class Rows:
    """Cells, and which column serves which role of a `Schema`.

    Attributes
    ----------
    lines : each row's line in its file; None where the source has no lines
    headings : as the file or the user gave them; empty if neither did
    is_table : the headings stand in a header row of their own, between delimiters
    titles : the lines above the rows that are neither a header nor a comment
    findings : what was decided while reading, for the case
    grid : the cells as numbers, where all rows are equally long and hold nothing else
    """

    schema: Schema
    layout: Layout
    lines: Sequence[int | None]
    cells: Sequence[list[str]]
    columns: dict[str, int]
    headings: list[Heading] = field(default_factory=list)
    is_table: bool = False
    titles: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    grid: Column | None = None
    _values: dict[int, Column] = field(default_factory=dict, repr=False)  # once cells are final

    def __len__(self) -> int:
        return len(self.cells)

    def heading(self, role: str) -> Heading:
        """Return the heading that names a role; an empty one if its place alone does."""
        at = self.columns.get(role, len(self.headings))
        named = at < len(self.headings) and self.headings[at].is_known
        return self.headings[at] if named else Heading("")

    def _column(self, at: int) -> list[str]:
        return [cells[at] if at < len(cells) else "" for cells in self.cells]

    def widths(self) -> NDArray[np.intp]:
        """Return how many cells each row has."""
        if self.grid is not None:
            return np.full(len(self), self.grid.shape[1])
        return np.fromiter(map(len, self.cells), np.intp, len(self))

    def texts(self, role: str) -> list[str]:
        return self._column(self.columns[role]) if role in self.columns else [""] * len(self)

    def values(self, at: int) -> Column:
        """Return the numbers in a column, with NaN for every other cell."""
        if self.grid is not None:
            return self.grid[:, at] if at < self.grid.shape[1] else np.full(len(self), np.nan)
        if at not in self._values:
            self._values[at] = parse_numbers(self._column(at))
        return self._values[at]

    def from_column(self, role: str) -> list[list[str]]:
        """Return each row's filled cells from a role's column up to the next other heading.

        Pitches may fill many columns under headings that we do not know; a label never does.
        """
        first = self.columns.get(role)
        if first is None:
            return [[] for _ in self.cells]
        own = self.heading(role).word
        later = enumerate(self.headings[first + 1 :], first + 1)
        ends_at_any = self.is_table and role == "label"
        others = (at for at, h in later if ends_at_any or (h.word in KNOWN_WORDS and h.word != own))
        stop = next(others, None)
        return [list(filter(None, cells[first:stop])) for cells in self.cells]

    def fault(self, row: int, role: str = "") -> InputError:
        """Return the error for a row that lacks a number."""
        if self.heading(role).word and self.columns[role] < len(self.cells[row]):
            found = quoted(self.cells[row][self.columns[role]])
            cause = f'"{self.heading(role).word}" must be a number, found {found}'
        else:
            shown = " ".join(cell or "(empty)" for cell in self.cells[row])
            cause = f"expected {self.schema.description}, found {quoted(shown)}"
        return InputError(cause, line=self.lines[row])

    def numbers(
        self,
        role: str,
        *,
        optional: bool = False,
        parse: Callable[[str], float | None] = parse_number,
    ) -> Column:
        """Return a column of numbers. If it is `optional`, a cell without a value gives NaN."""
        at = self.columns.get(role)
        values = np.full(len(self), np.nan) if at is None else self.values(at).copy()
        if optional and (at is None or at >= self.widths().max(initial=0)):
            return values
        for row in np.flatnonzero(np.isnan(values)).tolist():
            cell = self.cells[row][at] if at is not None and at < len(self.cells[row]) else ""
            if (value := parse(cell)) is not None:
                values[row] = value
            elif not (optional and cell.casefold() in NO_VALUE):
                raise self.fault(row, role)
        return values

    @property
    def unit_is_stated(self) -> bool:
        return self.layout.time_unit != "auto" or bool(self.heading("start").unit)

    def seconds(self, role: str, *, optional: bool = False) -> Column:
        """Return a column of times, by the unit of its heading, else by the user's."""
        unit = self.heading(role).unit or self.heading("start").unit
        if unit in COUNTED_UNITS and self.layout.time_unit == "auto":
            raise InputError(
                f"its times count {unit.removesuffix('s')}s; set "
                f"{self.layout.option_prefix}time_unit to their rate, such as 44100Hz"
            )
        rate = UNITS_PER_SECOND.get(unit) or self.layout.units_per_second()
        return self.numbers(role, optional=optional) / rate

    def remark(self, code: str, message: str, severity: Severity = "notice") -> None:
        self.findings.append(Finding(code, severity, message))

    def first_of(self, rows: NDArray[np.intp]) -> str:
        """Return where the first of some rows stands, to follow their count in a message."""
        line = self.lines[int(rows.min())]
        return "" if line is None else f", the first on line {line}"


def are_whole(values: Column) -> bool:
    return bool((values == np.rint(values)).all())
