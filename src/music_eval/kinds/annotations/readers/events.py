"""Beats, downbeats and onsets."""

from __future__ import annotations

import itertools
import re
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from music_eval.core.errors import InputError, quoted
from music_eval.io import headings
from music_eval.io.rows import Column, Rows, are_whole
from music_eval.io.tables import parse_number
from music_eval.kinds.annotations.readers.times import checked_seconds, doubt_unit

EVENTS = headings.Schema(
    {"start": headings.BEAT_TIME, "position": headings.POSITION},
    order=("start", "position"),
    numbers=1,
    description="a time in seconds",
)
# The RWC database gives a beat's place in ticks of 48, with 384 for a downbeat and -1 for none.
_RWC_TICKS, _RWC_DOWNBEAT = 48, "384"
_DOWNBEAT_WORDS = ("db", "downbeat", "true")
_MOST_BEATS_IN_A_BAR = 32
_SHORTEST_BAR_SECONDS = 0.8
_LONGEST_BEAT_SECONDS = 1.5


def _rises(cells: list[str]) -> bool:
    values = [value for value in map(parse_number, cells) if value is not None]
    return len(values) == len(cells) and all(a < b for a, b in itertools.pairwise(values))


def _one_a_row(rows: Rows) -> None:
    """Give each time a row of its own, where a file lists them along its lines."""
    cells = [(line, c) for line, row in zip(rows.lines, rows.cells, strict=True) for c in row if c]
    first = list(filter(None, rows.cells[0]))
    is_list = len(first) > 2 or (len(rows) == 1 and not first[-1].isdecimal())
    if is_list and _rises([cell for _, cell in cells]):
        rows.lines, rows.cells = [line for line, _ in cells], [[cell] for _, cell in cells]


def _is_rwc(rows: Rows) -> bool:
    return all(
        len(row) == 3
        and row[0] == row[1]
        and row[0].isdecimal()
        and (row[2] == "-1" or (row[2][:4].isdecimal() and int(row[2][:4]) % _RWC_TICKS == 0))
        for row in rows.cells
    )


def _settle_columns(rows: Rows) -> None:
    """Recognise the layouts that have no headings."""
    if not len(rows) or len(rows.headings) > 1 or rows.layout.columns:
        return
    _one_a_row(rows)
    first, second = rows.texts("start"), rows.texts("position")
    if first == second:  # a point label has a start and an end
        rows.columns["position"] = 2
    if _is_rwc(rows) and not rows.unit_is_stated:
        rows.layout = replace(rows.layout, time_unit="cs")
        rows.remark("layout", "has the layout of RWC, so its times are hundredths of a second")
    are_counts = all(map(str.isdecimal, first)) and not _rises(first)
    if len(rows) > 2 and are_counts and _rises(second) and not all(map(str.isdecimal, second)):
        rows.remark(
            "columns",
            "the first column does not rise, but is read as the time; if the second is, set "
            f"{rows.layout.option_prefix}columns=position,time",
            "warning",
        )


def _times(rows: Rows) -> Column:
    _settle_columns(rows)
    return checked_seconds(rows, "start")


def read_onsets(rows: Rows) -> tuple[Column]:
    times = np.sort(_times(rows))
    if are_whole(times):
        doubt_unit(rows, np.diff(times), "onsets are {} s apart", usual=0.25, longest=5)
    return (times,)


def read_beats(rows: Rows) -> tuple[Column]:
    times = np.sort(_times(rows))
    doubt_unit(rows, np.diff(times), "beats are {} s apart", usual=0.5, longest=6)
    return (times,)


def _downbeat_mask(rows: Rows, places: list[str]) -> NDArray[np.bool_]:
    if all(re.fullmatch(r"\d+[.:][1-9]\d?", place) for place in places):  # bar.beat
        places = [re.split("[.:]", place)[1] for place in places]
    if _is_rwc(rows):
        return np.array(places) == _RWC_DOWNBEAT
    values = np.array([parse_number(place) for place in places], np.float64)
    words = [place.casefold().partition(",")[0] in _DOWNBEAT_WORDS for place in places]
    mask: NDArray[np.bool_] = (values == 1) | words
    option = f"{rows.layout.option_prefix}columns"
    if not mask.any() or (values > _MOST_BEATS_IN_A_BAR).any():
        raise InputError(
            "expected each beat's position in its bar, with 1 for a downbeat, found "
            f"{quoted(places[:5])}; name the columns in {option}, such as time,-,position, or "
            "only time if every row is a downbeat"
        )
    if (values > 1).any() and (values == 0).sum() >= max(2, mask.sum() - 1):
        message = "positions seem to count from 0, but 1 is read as the downbeat; add 1 to each"
        rows.remark("positions", message, "warning")
    return mask


def _places(rows: Rows, times: Column) -> list[str]:
    """Return each beat's position. A column without a heading may hold something else."""
    places = rows.texts("position")
    values = np.array(list(map(parse_number, places)), np.float64)
    if rows.layout.columns or len(rows) < 3 or not are_whole(values):
        return places
    steps, at = np.diff(values), rows.columns["position"] + 1
    if (steps == 1).all() and (
        len(rows) > _MOST_BEATS_IN_A_BAR or np.median(np.diff(times)) > _LONGEST_BEAT_SECONDS
    ):
        rows.remark("positions", "its rows are numbered, and each is read as a downbeat")
        return []
    if rows.heading("position").word:
        return places
    beside = [cells[at] if at < len(cells) else "" for cells in rows.cells]
    others = np.array(list(map(parse_number, beside)), np.float64)
    counts_bars = (steps >= 0).all() and (steps > 0).any() and (steps == 0).any()
    # POP909 flags the strong beats, and then those of them that begin a bar.
    flags_fewer = {*values, *others} == {0, 1} and (others <= values).all() and others.any()
    if are_whole(others) and (flags_fewer or (counts_bars and (np.diff(others) < 0).any())):
        option = f"{rows.layout.option_prefix}columns"
        rows.remark("columns", f"column {at + 1} is read as the position; {option} chooses another")
        return beside
    if counts_bars and len(set(values)) > 2:
        raise InputError(
            "its second column counts bars; give each beat's position in its bar, and name the "
            f"columns in {rows.layout.option_prefix}columns"
        )
    return places


def read_downbeats(rows: Rows) -> tuple[Column]:
    """Return the beats at position 1; every row, if the file gives no positions."""
    times = _times(rows)
    places = _places(rows, times)
    if any(places):
        times = times[_downbeat_mask(rows, places)]
    times = np.sort(times)
    gaps = np.diff(times)
    if not any(places) and len(gaps) > 1 and np.median(gaps) < _SHORTEST_BAR_SECONDS:
        rows.remark(
            "positions",
            f"has no positions, so every row is read as a downbeat, but they are only "
            f"{np.median(gaps):.2f} s apart; give each beat's position in its bar",
            "warning",
        )
    doubt_unit(rows, gaps, "downbeats are {} s apart", usual=2, longest=24)
    return (times,)
