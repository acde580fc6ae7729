"""Chords and segments: labelled intervals, or labelled boundaries."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from music_eval.core.errors import InputError
from music_eval.core.wording import agreeing, counted, with_verb
from music_eval.io import headings
from music_eval.io.cells import is_number
from music_eval.io.layouts import TOUCHING_SECONDS, recognise, touch
from music_eval.io.rows import Column, Rows, are_whole
from music_eval.kinds.annotations.readers.times import checked_seconds, doubt_unit

INTERVALS = headings.Schema(
    {
        "start": headings.START,
        "end": headings.END,
        "duration": headings.DURATION,
        "label": headings.LABEL,
    },
    order=("start", "end", "label"),
    numbers=1,
    description="start, end and a label",
)
# Times are often stored to the millisecond. mir_eval refuses chords that overlap at all, and takes
# two ends of segments that miss each other for two boundaries.
_ROUNDING_SECONDS = 1.5e-3
_CLOSING_SECONDS = 0.5
_TRANSPOSITION = re.compile(r"\([+-]?\d+\)")  # RWC notes it beside a chorus


def spans(rows: Rows) -> tuple[Column, Column | None]:
    """Return starts and ends; no ends if the rows only mark moments."""
    recognise(rows, "intervals")
    if "end" in rows.columns and not rows.heading("end").word:
        if "duration" in rows.columns:
            del rows.columns["end"]
        elif _ends_are_labels(rows):
            rows.columns["label"] = rows.columns.pop("end")
    starts = checked_seconds(rows, "start")
    if "end" in rows.columns:
        ends = checked_seconds(rows, "end")
    elif "duration" in rows.columns:
        ends = starts + checked_seconds(rows, "duration")
    else:
        return starts, None
    # A closing silence often ends with the audio, a moment before the last boundary.
    slack = np.where(starts == starts.max(initial=0), _CLOSING_SECONDS, TOUCHING_SECONDS)
    if (backward := ends < starts - slack).any():
        cause = "expected start, a later end and a label"
        if rows.columns.get("end") == 1 and touch(starts, starts + ends):
            option = f"{rows.layout.option_prefix}columns"
            cause += f"; if the second number is a length, set {option}=start,duration,label"
        raise InputError(cause, line=rows.lines[int(backward.argmax())])
    ends = np.maximum(starts, ends)
    return starts, None if len(rows) > 1 and (ends == starts).all() else ends


def _ends_are_labels(rows: Rows) -> bool:
    """Return whether the second column names or numbers the sections, rather than ends them."""
    starts, ends = (rows.values(rows.columns[role]) for role in ("start", "end"))
    if 2 * np.isnan(ends).sum() > len(rows):
        return True
    return not any(rows.texts("label")) and bool((ends[:-1] != starts[1:]).any())


def _intervals(
    rows: Rows, label_of: Callable[[list[str]], str], *, close_gaps: bool
) -> tuple[Column, list[str]]:
    starts, ends = spans(rows)
    labels = list(map(label_of, rows.from_column("label")))
    order = np.argsort(starts, kind="stable")
    if ends is None and len(rows):
        if len(rows) == 1:
            raise rows.fault(0)
        last = order[-1]
        rows.remark(
            "boundaries",
            f"gives boundaries, so its last row ({labels[last] or 'unlabelled'}, at "
            f"{starts[last]:g} s) only ends the piece",
        )
        order, table = order[:-1], np.column_stack([starts[order[:-1]], starts[order[1:]]])
    else:
        table = np.column_stack([starts, starts if ends is None else ends])[order]
    for row in order:
        if not labels[row]:
            raise InputError("expected start, a later end and a label", line=rows.lines[row])
    if (empty := table[:, 1] == table[:, 0]).any():
        where = rows.first_of(order[empty])
        rows.remark(
            "empty_intervals",
            f"{counted(empty.sum(), 'row')} of no length {agreeing(empty.sum(), 'is', 'are')} "
            f"left out{where}",
        )
        order, table = order[~empty], table[~empty]
    overlaps = table[:-1, 1] - table[1:, 0]
    rounded = (np.abs(overlaps) <= _ROUNDING_SECONDS) & (table[1:, 0] > table[:-1, 0])
    rounded &= (overlaps > 0) | close_gaps
    table[:-1, 1][rounded] = table[1:, 0][rounded]
    if (real := overlaps > _ROUNDING_SECONDS).any():
        where = rows.first_of(order[1:][real])
        rows.remark(
            "overlaps",
            f"{with_verb(real.sum(), 'row', 'starts', 'start')} before the one above ends{where}",
        )
    return table, [labels[row] for row in order]


def _chord(cells: list[str]) -> str:
    """Return the first cell, with those that an unquoted ``C:maj(9,11)`` was split into."""
    if len(cells) == 1:
        return cells[0]
    label = ""
    for cell in cells:
        label = f"{label},{cell}" if label else cell
        if label.count("(") <= label.count(")"):
            break
    rest = cells[label.count(",") - cells[0].count(",") + 1 :] if cells else []
    return label if all(map(is_number, rest)) else " ".join([label, *rest])


def read_chords(rows: Rows) -> tuple[Column, list[str]]:
    table, labels = _intervals(rows, _chord, close_gaps=False)
    if are_whole(table):
        doubt_unit(rows, np.diff(table)[:, 0], "chords last {} s", usual=2, longest=40)
    return table, labels


def _section(cells: list[str]) -> str:
    return " ".join(cells[:-1] if len(cells) > 1 and _TRANSPOSITION.fullmatch(cells[-1]) else cells)


def read_segments(rows: Rows) -> tuple[Column, list[str]]:
    table, labels = _intervals(rows, _section, close_gaps=True)
    if are_whole(table):
        doubt_unit(rows, np.diff(table)[:, 0], "segments last {} s", usual=15, longest=500)
    return table, labels
