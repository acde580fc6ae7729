"""Pitch frame by frame: one for a melody, any number for multipitch."""

from __future__ import annotations

import itertools

import numpy as np

from music_eval.core.wording import agreeing, counted, with_verb
from music_eval.io import headings
from music_eval.io.rows import NO_VALUE, Column, Rows, are_whole
from music_eval.io.tables import parse_number, parse_numbers
from music_eval.kinds.annotations.readers.times import checked_seconds, doubt_unit

_ROLES = {"start": headings.START, "pitch": headings.FRAME_PITCH}
MELODY = headings.Schema(
    {**_ROLES, "voiced": headings.VOICED},
    order=("start", "pitch"),
    numbers=2,
    description="time and Hz",
)
MULTIPITCH = headings.Schema(
    _ROLES, order=("start", "pitch"), numbers=1, description="a time and any number of Hz"
)
_HIGHEST_MIDI = 127
_LOWEST_HZ = 20
_FEWEST_FRAMES_TO_JUDGE = 5
_MOST_FRAMES = 10_000_000
_FEWEST_FRAMES_OF_A_CONTOUR = 20
_LONGEST_HOP_SECONDS = 0.05
_SHORTEST_SILENCE_SECONDS = 0.1


def _frame_times(rows: Rows) -> Column:
    times = checked_seconds(rows, "start")
    if len(times) >= _FEWEST_FRAMES_TO_JUDGE:
        gaps = np.diff(np.unique(times))
        doubt_unit(rows, gaps, "frames are {} s apart", usual=0.01, longest=0.99)
    return times


def _in_hz(rows: Rows, pitch: Column) -> Column:
    """Return frequencies, with 0 for none and the sign that marks an unvoiced guess."""
    pitch = np.nan_to_num(pitch, nan=0, posinf=0, neginf=0)
    if rows.heading("pitch").word == "midi":
        return np.sign(pitch) * 440 * 2 ** ((np.abs(pitch).clip(max=1000) - 69) / 12)
    voiced, option = pitch[pitch > 0], f"{rows.layout.option_prefix}columns"
    if len(voiced) >= _FEWEST_FRAMES_TO_JUDGE and rows.heading("pitch").word != "hz":
        if np.median(voiced) < _LOWEST_HZ:
            message = f"most pitches are under {_LOWEST_HZ} Hz; name the columns in {option}"
            rows.remark("columns", message, "warning")
        elif voiced.max() <= _HIGHEST_MIDI and are_whole(voiced):
            rows.remark(
                "pitch_unit",
                "every pitch is a whole number up to 127 but is read as Hz; set "
                f"{option}=time,midi, or to time,hz if they are",
                "warning",
            )
    return pitch


def _on_a_grid(rows: Rows, times: Column) -> tuple[Column, Column] | None:
    """Return regular frames and each row's frame, for JAMS contours that leave out silence."""
    if len(rows) < 2 or rows.lines[0] is not None:
        return None
    steps = np.diff(times)  # in the file's order, in which each contour rises by its hop
    hop = np.median(steps[steps > 0]) if (steps > 0).any() else 0.0
    gaps = np.diff(np.unique(times))
    if not hop or times.max() / hop > _MOST_FRAMES or (np.abs(gaps / hop - 1) < 0.5).all():
        return None
    phase = times.min() % hop
    frames = np.rint((times - phase) / hop)
    rows.remark("frames", f"its contours are laid on frames of {1000 * hop:.3g} ms")
    return phase + hop * np.arange(frames.max() + 2), frames


def _omitted_frames(rows: Rows, times: Column) -> Column:
    """Return the silent frames of a text that lists only those with a pitch, as pYIN's does.

    Without them, mir_eval would hold the last pitch through every rest.
    """
    edges = np.unique(times)
    if len(edges) < _FEWEST_FRAMES_OF_A_CONTOUR or rows.lines[0] is None:
        return np.empty(0)
    steps = np.diff(edges)
    hop = float(np.median(steps))
    is_regular = hop <= _LONGEST_HOP_SECONDS and np.mean(np.abs(steps / hop - 1) < 0.25) > 0.8
    edges = np.concatenate([[-hop], edges])
    rests = np.flatnonzero(np.diff(edges) > max(_SHORTEST_SILENCE_SECONDS, 2.5 * hop))
    if not (is_regular and len(rests)) or edges[-1] / hop > _MOST_FRAMES:
        return np.empty(0)
    rows.remark(
        "frames",
        f"lists only frames with a pitch, so its {counted(len(rests), 'gap')} "
        f"{agreeing(len(rests), 'is', 'are')} silence",
    )
    gaps = (np.arange(edges[at] + hop, edges[at + 1] - hop / 2, hop) for at in rests)
    return np.concatenate([*gaps, [edges[-1] + hop]])


def read_melody(rows: Rows) -> tuple[Column, Column]:
    times = _frame_times(rows)
    if "pitch" not in rows.columns and len(rows):
        raise rows.fault(0)
    widths = rows.widths()
    if len(rows) and not rows.is_table and (short := widths <= rows.columns["pitch"]).any():
        raise rows.fault(int(short.argmax()))
    given = rows.numbers("pitch", optional=True)
    if len(absent := np.flatnonzero(~np.isfinite(given))):
        message = (
            f"{counted(len(absent), 'frame')} without a pitch "
            f"{agreeing(len(absent), 'is', 'are')} unvoiced{rows.first_of(absent)}"
        )
        rows.remark("unvoiced", message)
    wide = np.flatnonzero(widths > 2).tolist()
    if not rows.headings and any(any(rows.cells[row][2:]) for row in wide):
        option = f"{rows.layout.option_prefix}columns"
        rows.remark("columns", f"the melody is the second column; {option} chooses another")
    pitch = _in_hz(rows, given)
    if "voiced" in rows.columns:
        flags = rows.texts("voiced")
        unvoiced = (parse_numbers(flags) == 0) | (np.char.lower(np.array(flags, str)) == "false")
        pitch = np.where(unvoiced, -np.abs(pitch), pitch)
    if grid := _on_a_grid(rows, times):
        filled = np.zeros(len(grid[0]))
        filled[grid[1].astype(np.intp)] = pitch
        return grid[0], filled
    if (pitch > 0).all():
        times = np.concatenate([times, _omitted_frames(rows, times)])
        pitch = np.pad(pitch, (0, len(times) - len(pitch)))
    order = np.argsort(times, kind="stable")
    if len(repeats := order[1:][np.diff(times[order]) == 0]):
        message = (
            f"{with_verb(len(repeats), 'row', 'repeats', 'repeat')} a time{rows.first_of(repeats)}"
        )
        rows.remark("repeats", f"{message}; a melody has one pitch at a time")
    return times[order], pitch[order]


def read_multipitch(rows: Rows) -> tuple[Column, list[Column]]:
    """Return frames and their pitches. 0 pads an unused column, and equal times are one frame."""
    times = _frame_times(rows)
    listed = rows.from_column("pitch")
    cells = list(itertools.chain.from_iterable(listed))
    counts = np.fromiter(map(len, listed), np.intp, len(rows))
    owners, values = np.repeat(np.arange(len(rows)), counts), parse_numbers(cells)
    for at in np.flatnonzero(np.isnan(values)):
        if cells[at].casefold() not in NO_VALUE and parse_number(cells[at]) is None:
            raise rows.fault(owners[at])
    pitch = _in_hz(rows, values)
    sounding = pitch > 0
    if len(np.unique(owners[sounding])) == len(rows):
        times = np.concatenate([times, _omitted_frames(rows, times)])
    frame_times, frames = _on_a_grid(rows, times) or np.unique(times, return_inverse=True)
    places = frames[owners[sounding]]
    order = np.argsort(places, kind="stable")
    bounds = places[order].searchsorted(np.arange(len(frame_times) + 1)).tolist()
    pitch = pitch[sounding][order]
    return frame_times, [pitch[start:stop] for start, stop in itertools.pairwise(bounds)]
