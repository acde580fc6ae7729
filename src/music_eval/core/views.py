"""Data for generic drawings. Writers know these shapes, never the metric behind one.

With ``timeline=True`` the x axis is seconds in the case's audio, so a page can mark findings
on the drawing and play from a click. Numeric sequences may be lists or numpy arrays; NaN and
None leave a gap.

To mark a fault on the spectrogram, no view is needed. A `Finding` is drawn over its times, at
its ``bands_hz``, or in the box where both meet::

    Finding("hum", "warning", "a steady tone at 50 Hz", bands_hz=((50, 50),))

To draw a request over what was heard, give `Lanes` or a `Curve` both, and `Mark` where they part::

    asked = Spans("requested", [0, 2], [2, 4], [0, 0], labels=["Am", "F"], style="outline")
    heard = Spans("heard", [0, 2], [2, 4], [1, 1], labels=["Am", "G"])
    Lanes("Chords", [asked, heard], ["requested", "heard"], timeline=True,
          marks=[Mark(2, 4, "G is heard in place of F")])

To switch between a guide and the output, or to hear two files at once::

    Switch("Guide", [Take("Output", "audio"), Take("Guide", "melody")])
    Switch("Fit", [Take("Together", "audio", along=[Take("Stem", "accompanies")]),
                   Take("Output alone", "audio")])

To hear 10 to 18 s of the output against the passage from 73 s of a file outside the case::

    source = Take("Source", OutsideFile(path, sha256), lag_seconds=73 - 10)
    Switch("Copied passage", [Take("Output", "audio"), source], 10, 18)
"""

from __future__ import annotations

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

# What a mark means; the page chooses colours that suit its theme.
Tone = Literal["plain", "muted", "good", "bad", "warn", "red", "blue"]

_SIGNIFICANT_DIGITS = 5

# A drawing as JSON, which is how it is cached and put into a page.
ViewData = dict[str, Any]


@dataclass(frozen=True)
class Series:
    """One line or set of points. `low` and `high` draw a band, with or without `y`.

    A ``dashed`` line suits what was requested, beside a solid one for what was heard. A click
    near a series that has a `file`, as in `Take`, plays that file.
    """

    name: str
    x: ArrayLike
    y: ArrayLike | None = None
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    style: Literal["line", "points", "line+points", "bars", "dashed"] = "line"
    file: str = ""


@dataclass(frozen=True)
class Mark:
    """A stretch of one drawing's x axis to tint, such as where a request was not followed.

    On a timeline, a click on it plays from there. Pointing at it shows `text`. List the
    worst first: embedded excerpts hold those, and a finding without a time plays from the first.
    `file` names what to hear, as in `Take`, where that is not the case's audio.
    """

    start: float
    end: float
    text: str = ""
    tone: Tone = "warn"
    file: str = ""


@dataclass(frozen=True)
class Curve:
    """Series over one x axis. `x_names` names the positions 0, 1, … in place of numbers."""

    title: str
    series: Sequence[Series]
    x_label: str = "time (s)"
    y_label: str = ""
    y_range: tuple[float, float] | None = None
    timeline: bool = False
    x_names: Sequence[str] = ()
    marks: Sequence[Mark] = ()


@dataclass(frozen=True)
class Image:
    """A matrix of shape (rows, columns), row 0 at the bottom, shaded across `value_range`.

    On a timeline whose `y_label` is ``Hz``, findings are also marked at their frequencies.
    """

    title: str
    values: ArrayLike
    x_range: tuple[float, float]
    y_range: tuple[float, float]
    value_range: tuple[float, float]
    x_label: str = "time (s)"
    y_label: str = ""
    y_log: bool = False
    timeline: bool = False


@dataclass(frozen=True)
class Spans:
    """Boxes of one kind, as columns. A span whose end equals its start is drawn as a tick.

    `labels` holds a text for each span, such as a chord's name. An ``outline`` leaves visible
    what lies beneath it, so requested notes can stand over the heard ones.
    """

    name: str
    start: ArrayLike
    end: ArrayLike
    lane: ArrayLike
    tone: Tone = "plain"
    labels: Sequence[str] = ()
    style: Literal["solid", "outline"] = "solid"


@dataclass(frozen=True)
class Lanes:
    """Spans on numbered lanes: a piano roll, a note lane, predicted against true intervals.

    `lane_names` names lanes 0, 1, …; without it the lane is a number on the y axis.
    `rules` are x positions of thin vertical lines, such as bar lines. `series` are drawn over
    the spans with the lane as their y, such as a sung pitch over the requested notes.
    """

    title: str
    spans: Sequence[Spans]
    lane_names: Sequence[str] = ()
    rules: ArrayLike = ()
    x_label: str = "time (s)"
    y_label: str = ""
    timeline: bool = False
    series: Sequence[Series] = ()
    marks: Sequence[Mark] = ()


@dataclass(frozen=True)
class Estimate:
    """One row of `Estimates`: a value, its interval, and a band to hold it against."""

    label: str
    value: float | None
    low: float | None = None
    high: float | None = None
    band: tuple[float, float] | None = None
    tone: Tone = "plain"
    note: str = ""


@dataclass(frozen=True)
class Estimates:
    """Labelled values with intervals, one a row. `reference` draws a line (zero, or chance).

    Rows in different units set ``shared_axis=False`` and each gets a scale of its own.
    """

    title: str
    rows: Sequence[Estimate]
    x_label: str = ""
    reference: float | None = None
    shared_axis: bool = True


@dataclass(frozen=True)
class Cell:
    """One cell of a `HeatMap`. `value` in [-1, 1] sets its shade; `detail` opens on a click."""

    row: int
    column: int
    value: float | None
    text: str = ""
    tone: Tone = "plain"
    detail: Curve | None = None


@dataclass(frozen=True)
class HeatMap:
    """A labelled grid of cells."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    cells: Sequence[Cell] = field(default_factory=tuple)


@dataclass(frozen=True)
class OutsideFile:
    """Audio that is no file of the case, such as a song of a corpus. Give an absolute `path`.

    A page plays it only if the file there still has this SHA-256, and otherwise says why not.
    """

    path: str
    sha256: str


@dataclass(frozen=True)
class Take:
    """One thing to hear in a `Switch`.

    Attributes
    ----------
    file : a field, ``field.name`` for one file of a mapping, or an `OutsideFile`. The field need
        not be playable, so one that holds either audio or notes is named only when it is audio.
    lag_seconds, stretch : second t of the switch's own clock is second
        ``lag_seconds + stretch * t`` of this file. Every file plays at its own speed.
    along : takes that sound together with this one, such as the stem that it accompanies
    """

    label: str
    file: str | OutsideFile
    lag_seconds: float = 0.0
    stretch: float = 1.0
    along: Sequence[Take] = ()


@dataclass(frozen=True)
class Switch:
    """A player that changes between files at one position. With times, it plays that span."""

    title: str
    takes: Sequence[Take]
    start_seconds: float | None = None
    end_seconds: float | None = None


@dataclass(frozen=True)
class AlignedLine:
    """One line of an `Alignment`: (expected, found) tokens, with "" where a side has none."""

    pairs: Sequence[tuple[str, str]]
    start_seconds: float | None = None
    end_seconds: float | None = None


@dataclass(frozen=True)
class Alignment:
    """Two texts set against each other token by token. A line with times can be played."""

    title: str
    lines: Sequence[AlignedLine]
    expected_label: str = "expected"
    found_label: str = "found"


View = Curve | Image | Lanes | Estimates | HeatMap | Switch | Alignment

_NUMBER_COLUMNS = frozenset({"x", "y", "low", "high", "start", "end", "lane", "rules"})


def _numbers(column: ArrayLike) -> Any:
    array = np.asarray(column, dtype=np.float64)
    finite = np.isfinite(array)
    largest = np.abs(array[finite]).max(initial=0.0)
    if array.ndim and largest > 1e-100:
        decimals = _SIGNIFICANT_DIGITS - int(np.floor(np.log10(largest)))
        array = np.round(array, max(decimals, 3))
    return np.where(finite, array, np.array(None)).tolist() if not finite.all() else array.tolist()


def _pixels(image: Image) -> dict[str, object]:
    low, high = image.value_range
    shades = (np.nan_to_num(np.asarray(image.values, np.float64), nan=low) - low) / (high - low)
    pixels = np.rint(255 * np.clip(shades, 0, 1)).astype(np.uint8)
    rows, columns = pixels.shape
    return {"rows": rows, "columns": columns, "bytes": base64.b64encode(pixels.tobytes()).decode()}


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple | np.ndarray):  # an alignment is mostly pairs of words
        return [item if type(item) is str else _plain(item) for item in value]
    if is_dataclass(value) and not isinstance(value, type):
        data = {"kind": type(value).__name__.lower()}
        for name in (item.name for item in fields(value)):
            content = getattr(value, name)
            if isinstance(value, Image) and name == "values":
                content = _pixels(value)
            elif name in _NUMBER_COLUMNS and content is not None:
                content = _numbers(content)
            else:
                content = _plain(content)
            data[name] = content
        return data
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not np.isfinite(value) else value


def view_data(view: View) -> dict[str, object]:
    """Return a view as compact JSON data: the form that is cached and that pages draw."""
    data: ViewData = _plain(view)
    return data
