"""The parts that every workflow's report is made of. All text is plain; writers escape it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from music_eval.core.views import View

CellValue = str | float | int | bool | None


@dataclass(frozen=True)
class DataTable:
    """Headings and rows. Numbers are formatted by the writer; None shows as a dash."""

    columns: Sequence[str]
    rows: Sequence[Sequence[CellValue]]
    caption: str = ""


@dataclass(frozen=True)
class Notice:
    """A sentence that must not be missed."""

    text: str
    severity: str = "warning"


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, notices, tables and drawings. Markdown leaves drawings out.

    A `collapsed` section starts closed.
    """

    title: str
    blocks: Sequence[str | Notice | DataTable | View | dict[str, Any]]
    collapsed: bool = False


def format_number(value: float) -> str:
    """Return a number with about four significant digits, and whole numbers in full."""
    if float(value).is_integer() and abs(value) < 1e15:
        return str(int(value))
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"


def format_cell(value: CellValue) -> str:
    """Return a table cell as text."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else format_number(value)


def format_interval(interval: Sequence[float] | None) -> str | None:
    """Return ``low to high``, or None without an interval."""
    return (interval and f"{format_number(interval[0])} to {format_number(interval[1])}") or None
