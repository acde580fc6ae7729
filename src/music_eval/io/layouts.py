"""The layouts of notes and annotations that are told by their numbers, each tried on the rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from music_eval.core.errors import InputError
from music_eval.io.headings import parse_heading, roles_by_word
from music_eval.io.rows import Column, Rows, are_whole

LOWEST_PITCH = 12  # under any note, whether in Hz or as a MIDI number
TOUCHING_SECONDS = 0.1
# The RWC database gives a beat's place in ticks, with 384 for a downbeat and -1 for none.
RWC_DOWNBEAT = 384
_RWC_TICKS = 12
_FEWEST_ROWS = 3
_ROUNDED_SECONDS = 0.011  # a confidence may well come within 0.1 of a short chord's length


@dataclass(frozen=True)
class KnownLayout:
    """A layout: its columns as a user would name them, and the test that rows must pass."""

    name: str
    columns: str
    fits: Callable[[Rows], bool]
    time_unit: str = ""
    is_headed: bool = False


def _rises(values: Column) -> bool:
    return bool(np.isfinite(values).all() and (np.diff(values) > 0).all())


def _most(holds: NDArray[np.bool_]) -> bool:
    return 0 < len(holds) <= 2 * int(np.count_nonzero(holds))


def _gaps(starts: Column, ends: Column) -> Column:
    return starts[1:] - ends[:-1]


def touch(starts: Column, ends: Column) -> bool:
    """Return whether most spans end where the next one starts."""
    return _most(np.abs(_gaps(starts, ends)) <= TOUCHING_SECONDS)


def _lie_in_a_row(starts: Column, ends: Column) -> bool:
    """Return whether spans run forwards and do not overlap."""
    return bool((ends >= starts).all() and (_gaps(starts, ends) >= -TOUCHING_SECONDS).all())


def _is_rwc(rows: Rows) -> bool:
    """Its popular songs repeat a beat's time, and its other collections end at the next beat."""
    start, end, place = map(rows.values, range(3))
    return (
        all(map(are_whole, (start, end, place)))
        and (_most(start == end) or touch(start, end))
        and bool(((place == -1) | (place % _RWC_TICKS == 0)).all() and (place != 0).any())
    )


def _ends_before_labels(rows: Rows) -> bool:
    start, end = rows.values(0), rows.values(1)
    is_fractional = len(rows) >= _FEWEST_ROWS and not are_whole(end)
    has_labels = (rows.widths() > 2).any()
    return bool((start == end).all()) or bool(is_fractional and has_labels and touch(start, end))


def _position_first(rows: Rows) -> bool:
    place, time = rows.values(0), rows.values(1)
    is_count = len(rows) >= _FEWEST_ROWS and are_whole(place) and not _rises(place)
    return is_count and _rises(time) and not are_whole(time)


def counts_bars(values: Column) -> bool:
    """Return whether whole numbers stay for some rows and then rise."""
    steps = np.diff(values)
    return are_whole(values) and bool((steps >= 0).all() and steps.any() and not steps.all())


def _bar_and_position(rows: Rows) -> bool:
    place = rows.values(2)
    return counts_bars(rows.values(1)) and are_whole(place) and bool((np.diff(place) < 0).any())


def _bar_and_position_first(rows: Rows) -> bool:
    bar, place, time = map(rows.values, range(3))
    return counts_bars(bar) and are_whole(place) and _rises(time) and not are_whole(time)


def _is_pop909(rows: Rows) -> bool:
    """It flags the strong beats, and then those of them that begin a bar."""
    strong, first = rows.values(1), rows.values(2)
    is_flagged = len(rows) >= _FEWEST_ROWS and {*strong, *first} == {0, 1}
    return is_flagged and bool((first <= strong).all() and first.any())


def _regions(rows: Rows) -> bool:
    start, value, length = map(rows.values, range(3))
    if not _lie_in_a_row(start, start + length):
        return False
    has_labels = _most(rows.widths() > 3) and np.isnan(rows.values(3)).any()
    if not (has_labels or (value < start).any()):
        return False
    return len(rows) == 1 or touch(start, start + length) or _most(value < start)


def _ends_and_numbered_labels(rows: Rows) -> bool:
    """The other reading of what looks like regions, unless both give the same spans."""
    start, end, third = map(rows.values, range(3))
    return _regions(rows) and _lie_in_a_row(start, end) and not np.allclose(start + third, end)


def _lengths(rows: Rows) -> bool:
    start, length = rows.values(0), rows.values(1)
    return (
        len(rows) >= _FEWEST_ROWS
        and bool((length < start - TOUCHING_SECONDS).any())
        and bool((np.abs(_gaps(start, start + length)) <= TOUCHING_SECONDS).all())
    )


def _label_first(rows: Rows, *, has_ends: bool = False) -> bool:
    start, label, last = map(rows.values, range(3))
    if len(rows) < _FEWEST_ROWS or not (np.isnan(label).all() and np.isfinite(last).all()):
        return False
    ends = last if has_ends else start + last
    return bool(np.mean(np.abs(_gaps(start, ends)) <= _ROUNDED_SECONDS) > 0.5)


def _note_lengths(rows: Rows) -> bool:
    onset, length, pitch = map(rows.values, range(3))
    if not (_most(length <= onset) and _most(length > 0) and (length < onset).any()):
        return False
    # Offsets that were only swapped with their onsets would rise with them.
    follows = len(rows) >= _FEWEST_ROWS and np.ptp(length) > 0.9 * np.ptp(onset)
    return not (follows and _most(length > 0.8 * onset)) and not _most(pitch < LOWEST_PITCH)


def _pitch_before_length(rows: Rows) -> bool:
    onset, pitch, length = map(rows.values, range(3))
    is_no_offset = not _most(np.abs(pitch - onset) < LOWEST_PITCH)
    is_length = _most((length > 0) & (length < LOWEST_PITCH))
    return is_length and is_no_offset and _most(pitch >= LOWEST_PITCH)


def _is_musicnet(rows: Rows) -> bool:
    words = {heading.word for heading in rows.headings}
    return words >= {"start", "end", "instrument", "note", "start_beat"}


def _is_musicnet_in_samples(rows: Rows) -> bool:
    return _is_musicnet(rows) and are_whole(rows.values(rows.columns["end"]))


MUSICNET, RWC = "MusicNet", "RWC"
# Where several with the same columns fit, the first counts.
LAYOUTS = {
    "events": (
        KnownLayout(RWC, "time,-,position", _is_rwc, "cs"),
        KnownLayout("labels with a start and an end", "time,-,position", _ends_before_labels),
        KnownLayout("bars and positions", "time,-,position", _bar_and_position),
        KnownLayout("POP909", "time,-,position", _is_pop909),
        KnownLayout("positions before times", "position,time", _position_first),
        KnownLayout("bars and positions before times", "-,position,time", _bar_and_position_first),
    ),
    "intervals": (
        KnownLayout("Sonic Visualiser's regions", "start,-,duration,label", _regions),
        KnownLayout("ends and numbered labels", "start,end,label", _ends_and_numbered_labels),
        KnownLayout("starts and lengths", "start,duration,label", _lengths),
        KnownLayout("labels before ends", "start,label,end", partial(_label_first, has_ends=True)),
        KnownLayout("labels before lengths", "start,label,duration", _label_first),
    ),
    "notes": (
        KnownLayout(MUSICNET, "", _is_musicnet_in_samples, "44100Hz", is_headed=True),
        KnownLayout(MUSICNET, "", _is_musicnet, is_headed=True),
        KnownLayout("Vamp plugins' notes", "onset,duration,pitch", _note_lengths),
        KnownLayout("Tony's notes", "onset,pitch,duration", _pitch_before_length),
    ),
}


def recognise(rows: Rows, family: str) -> str:
    """Read rows by the one layout of a family that fits them, and return its name, or "".

    Raises
    ------
    InputError : two layouts fit, and read the rows differently
    """
    if rows.layout.columns or rows.widths().max(initial=0) < 2:
        return ""
    is_headed = sum(heading.is_known for heading in rows.headings) > 1 or (
        len(rows.headings) > 1 and rows.columns[rows.schema.order[0]] > 0
    )
    fitting: dict[str, KnownLayout] = {}
    for known in LAYOUTS[family]:
        if known.is_headed == is_headed and known.fits(rows):
            fitting.setdefault(known.columns, known)
    option = f"{rows.layout.option_prefix}columns"
    if len(fitting) > 1:
        ways = " or as ".join(f"{own.name} ({option}={own.columns})" for own in fitting.values())
        raise InputError(f"can be read as {ways}; set the one that is meant")
    if not fitting:
        return ""
    (known,) = fitting.values()
    said = []
    if known.columns:
        headings = [*map(parse_heading, known.columns.split(","))]
        rows.columns = roles_by_word(headings, rows.schema)
        said.append(f"its columns are {known.columns} ({option} names others)")
    if known.time_unit and not rows.unit_is_stated:
        rows.layout = replace(rows.layout, time_unit=known.time_unit)
        said.append(f"its unit of time is {known.time_unit}")
    if said:
        rows.remark("layout", f"has the layout of {known.name}, so {' and '.join(said)}")
    return known.name
