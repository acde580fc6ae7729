"""The parts that every workflow's report is made of. All text is plain; writers escape it."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from music_eval.core.measure import Measure
from music_eval.core.views import View, ViewData

CellValue = str | float | int | bool | None

TAG_TONES = {
    **dict.fromkeys(("FAIL", "worse"), "bad"),
    **dict.fromkeys(("warn", "new", "changed"), "warn"),
    **dict.fromkeys(("better", "gone"), "good"),
    **dict.fromkeys(("moved", "set"), "plain"),
    "note": "faint",
}
_LEAST_DIGITS, _MOST_DIGITS = 2, 4
_DIGITS_WITHOUT_INTERVAL = 3


class Rounded(float):
    """A number that a table shows with the digits that its interval supports. See `rounded`."""

    text: str


class MeasureName(str):
    """A table cell that reads "Title (path)". A page also offers the measure's meaning."""

    heading: str
    path: str
    meaning: str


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
class Point:
    """One sentence of a verdict.

    Attributes
    ----------
    tag : the word before it, one of `TAG_TONES`
    details, details_title : what is folded beneath it, and the words on the fold
    address : the search, filters or open case with which a page shows the cases behind it
    examples : (case id, what was found there)
    """

    tag: str
    text: str
    details: DataTable | None = None
    details_title: str = ""
    address: Mapping[str, str] = field(default_factory=dict)
    examples: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class Verdict:
    """Passed or failed, and why. Unless it is `gated`, a pass vouches for nothing."""

    passed: bool
    gated: bool
    reason: str
    points: Sequence[Point] = ()
    word_without_gates: str = "Passed"

    @property
    def word(self) -> str:
        if not self.passed:
            return "Failed"
        return "Passed" if self.gated else self.word_without_gates

    def __str__(self) -> str:
        return f"{self.word}: {self.reason}"


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs, notices, tables and drawings. Markdown leaves drawings out.

    A `collapsed` section starts closed. The tables of one that is `printed` show in the terminal.
    """

    title: str
    blocks: Sequence[str | Notice | DataTable | View | ViewData]
    collapsed: bool = False
    printed: bool = False


@dataclass(frozen=True)
class Attachment:
    """A text file that is written beside the reports, such as ``table.csv``."""

    name: str
    text: str


@dataclass(frozen=True)
class ReportKey:
    """A top-level key of report.json that a kind of case adds."""

    key: str
    data: Mapping[str, object]


@dataclass(frozen=True)
class Heading:
    """A report's title, and what its sentences call a case, such as ``question``."""

    title: str
    noun: str = ""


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
    if isinstance(value, Rounded):
        return value.text
    return value if isinstance(value, str) else format_number(value)


def _magnitude(value: float) -> int:
    return math.floor(math.log10(abs(value)))


def format_estimate(value: float, interval: Sequence[float] | None) -> str:
    """Return a number down to the first digit of its interval's half-width.

    However wide the interval, the largest of the number and the two ends keeps two significant
    digits, or -25 would read -30. With no interval, or one of no width, it has three.
    """
    if not value or not math.isfinite(value):
        return format_number(value)
    margin = (interval[1] - interval[0]) / 2 if interval else 0.0
    if not interval or not 0 < margin < math.inf:
        decimals = max(0, _DIGITS_WITHOUT_INTERVAL - 1 - _magnitude(value))
        return format_number(round(value, decimals))
    largest = max(map(abs, (value, *interval)))
    supported = max(-_magnitude(margin), _LEAST_DIGITS - 1 - _magnitude(largest))
    decimals = min(supported, max(0, _MOST_DIGITS - 1 - _magnitude(value)))
    shown = round(value, decimals) + 0.0  # adding 0 turns -0 into 0
    return f"{shown:.{decimals}f}" if 0 < decimals <= 6 else format_number(shown)


def rounded(value: float | None, interval: Sequence[float] | None) -> Rounded | None:
    """Return a table cell that is written as `format_estimate` writes it."""
    if value is None:
        return None
    cell = Rounded(value)
    cell.text = format_estimate(value, interval)
    return cell


def format_interval(interval: Sequence[float] | None) -> str | None:
    """Return ``low to high``, or None without an interval."""
    return " to ".join(format_estimate(end, interval) for end in interval) if interval else None


def measure_title(path: str, measure: Measure | None) -> str:
    """Return a measure's title; for one that has none, its path without the metric's name."""
    if measure is None or not measure.title:
        return path.partition(".")[2] or path
    return measure.title


def measure_name(path: str, measure: Measure | None) -> MeasureName:
    """Return the cell that names a measure by its title and its full path."""
    heading = measure.title if measure else ""
    name = MeasureName(f"{heading} ({path})" if heading else path)
    name.heading, name.path, name.meaning = heading, path, measure.meaning if measure else ""
    return name


def meanings_section(measures: Mapping[str, Measure]) -> Section:
    """Return the folded section that explains these measures, given by full path."""
    rows = []
    for path, measure in measures.items():
        better = None if measure.direction == "neither" else measure.direction
        name = measure_name(path, measure)
        rows.append([name, measure.meaning, measure.unit, better, measure.caveat])
    table = DataTable(["Measure", "Meaning", "Unit", "Better when", "Caveat"], rows)
    return Section("What the measures mean", [table], collapsed=True)
