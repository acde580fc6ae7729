"""Beats, downbeats and onsets."""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import NDArray

from music_eval.core.errors import InputError, quoted
from music_eval.io import headings
from music_eval.io.layouts import RWC, RWC_DOWNBEAT, counts_bars, recognise
from music_eval.io.rows import Column, Rows, are_whole
from music_eval.io.tables import parse_numbers
from music_eval.kinds.annotations.readers.times import checked_seconds, doubt_unit

EVENTS = headings.Schema(
    {"start": headings.BEAT_TIME, "position": headings.POSITION},
    order=("start", "position"),
    numbers=1,
    description="a time in seconds",
)
_DOWNBEAT_WORDS = ("db", "downbeat", "true")
_MOST_BEATS_IN_A_BAR = 32
_SHORTEST_BAR_SECONDS = 0.8
_LONGEST_BEAT_SECONDS = 1.5


def _one_a_row(rows: Rows) -> None:
    """Give each time a row of its own, where a file lists them along its lines."""
    if not len(rows) or len(rows.headings) > 1 or rows.layout.columns:
        return
    first = list(filter(None, rows.cells[0]))
    is_list = len(first) > 2 or (len(rows) == 1 and not first[-1].isdecimal())
    if is_list and (np.diff(parse_numbers(first)) > 0).all():
        cells = [(n, c) for n, row in zip(rows.lines, rows.cells, strict=True) for c in row if c]
        times = parse_numbers([cell for _, cell in cells])
        if np.isfinite(times).all() and (np.diff(times) > 0).all():
            rows.lines, rows.cells = [line for line, _ in cells], [[cell] for _, cell in cells]
            rows.grid = None


def _times(rows: Rows) -> tuple[Column, str]:
    """Return the times, and the name of their layout if it has one."""
    _one_a_row(rows)
    layout = recognise(rows, "events")
    return checked_seconds(rows, "start", usual_gap=0.7), layout


def read_onsets(rows: Rows) -> tuple[Column]:
    times = np.sort(_times(rows)[0])
    if are_whole(times):
        doubt_unit(rows, np.diff(times), "onsets are {} s apart", usual=0.25, longest=5)
    return (times,)


def read_beats(rows: Rows) -> tuple[Column]:
    times = np.sort(_times(rows)[0])
    doubt_unit(rows, np.diff(times), "beats are {} s apart", usual=0.5, longest=6)
    return (times,)


def _are_positions(values: Column) -> bool:
    known = values[~np.isnan(values)]
    return are_whole(known) and bool((known <= _MOST_BEATS_IN_A_BAR).all()) and 1 in known


def _are_as_long_as_bars(times: Column) -> bool:
    return len(times) < 2 or bool(np.median(np.diff(np.sort(times))) > _LONGEST_BEAT_SECONDS)


def _no_positions(rows: Rows, times: Column, only_bars: bool) -> InputError:
    """Return the error for positions that make no sense, with only the remedies that work."""
    option, start = f"{rows.layout.option_prefix}columns", rows.columns["start"]
    cause = (
        "expected each beat's position in its bar, with 1 for a downbeat, found "
        f"{quoted(rows.texts('position')[:5])}{', which counts bars' * only_bars}"
    )
    for at in range(len(rows.cells[0])):
        if at != start and _are_positions(rows.values(at)) and (np.diff(rows.values(at)) < 0).any():
            names = [{start: "time", at: "position"}.get(n, "-") for n in range(max(at, start) + 1)]
            cause += f"; if column {at + 1} holds them, set {option}={','.join(names)}"
    if _are_as_long_as_bars(times):
        cause += f"; if every row is a downbeat, set {option}={'-,' * start}time"
    return InputError(cause)


def _downbeat_mask(rows: Rows, places: list[str], times: Column) -> NDArray[np.bool_]:
    if all(re.fullmatch(r"\d+[.:][1-9]\d?", place) for place in places):  # bar.beat
        places = [re.split("[.:]", place)[1] for place in places]
    values = parse_numbers(places)
    steps, on_bar_line = np.diff(values), values == np.rint(values)
    if on_bar_line.any() and not on_bar_line.all() and ((steps > 0) & (steps <= 1)).all():
        rows.remark("positions", "gives bars with a fraction, so whole numbers are downbeats")
        return np.asarray(on_bar_line)
    words = np.array([place.casefold().partition(",")[0] in _DOWNBEAT_WORDS for place in places])
    mask: NDArray[np.bool_] = (values == 1) | words
    only_bars = counts_bars(values) and len(set(values)) > 2
    if only_bars or not (words.any() or _are_positions(values)):
        raise _no_positions(rows, times, only_bars)
    if (values > 1).any() and (values == 0).sum() >= max(2, mask.sum() - 1):
        message = "positions seem to count from 0, but 1 is read as the downbeat; add 1 to each"
        rows.remark("positions", message, "warning")
    return mask


def _numbers_its_rows(rows: Rows, places: list[str], times: Column) -> bool:
    values = parse_numbers(places)
    counts = len(rows) > 2 and are_whole(values) and bool((np.diff(values) == 1).all())
    return counts and (len(rows) > _MOST_BEATS_IN_A_BAR or _are_as_long_as_bars(times))


def read_downbeats(rows: Rows) -> tuple[Column]:
    """Return the beats at position 1; every row, if the file gives no positions."""
    times, layout = _times(rows)
    places = rows.texts("position")
    if not rows.layout.columns and _numbers_its_rows(rows, places, times):
        rows.remark("positions", "its rows are numbered, and each is read as a downbeat")
        places = []
    if layout == RWC or (rows.layout.columns and places.count(str(RWC_DOWNBEAT)) > 1):
        times = times[parse_numbers(places) == RWC_DOWNBEAT]
    elif any(places):
        times = times[_downbeat_mask(rows, places, times)]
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
