"""Notes as text: a table with named columns, MIREX rows of onset, offset and Hz, or JAMS."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from music_eval.core.errors import InputError, quoted
from music_eval.core.wording import counted
from music_eval.io import headings
from music_eval.io.jams import is_jams, jams_rows
from music_eval.io.layouts import LOWEST_PITCH, MUSICNET, recognise
from music_eval.io.number_rows import read_rows
from music_eval.io.rows import Column, Layout, Rows, are_whole
from music_eval.io.tables import parse_number, parse_numbers
from music_eval.kinds.notes.readers.midi import HIGHEST_MIDI

_NOTES = headings.Schema(
    {
        "start": headings.START,
        "end": headings.END,
        "duration": headings.DURATION,
        "pitch": (*headings.NOTE_PITCH, "value"),  # as Sonic Visualiser heads it
        "velocity": headings.VELOCITY,
        "program": headings.PROGRAM,
        "drum": headings.IS_DRUM,
    },
    order=("start", "end", "pitch", "velocity"),
    numbers=2,
    description="onset, offset, pitch and an optional velocity",
)
_NOTE_NAME = re.compile(r"([A-Ga-g])([#♯b♭]?)(-?\d)")
_LONGEST_USUAL_SECONDS = 60
_LONGEST_USUAL_WHOLE_SECONDS = 10
_USUAL_SECONDS = 0.3


@dataclass(frozen=True)
class NoteRows:
    """What a text says about its notes.

    Attributes
    ----------
    table : rows of (onset, offset, pitch, velocity, program, is drum), with NaN where unknown
    unit : of the pitch, ``hz`` or ``midi``
    unit_is_stated : the file leaves no doubt about that unit
    source : the rows that were read, with their findings
    """

    table: Column
    unit: str
    unit_is_stated: bool
    source: Rows


def _pitch(cell: str) -> float | None:
    if name := _NOTE_NAME.fullmatch(cell):
        accidental = {"": 0, "#": 1, "♯": 1}.get(name[2], -1)
        return 12.0 * (int(name[3]) + 1) + "C D EF G A B".index(name[1].upper()) + accidental
    return parse_number(cell)


def _looks_like_header(title: str) -> bool:
    cells = re.split("[,;]", title)
    return len(cells) > 2 and all(cells[1:3]) and bool(re.search("(?i)[a-z]{2}", title))


def _settle_columns(rows: Rows) -> None:
    """Refuse a header that leaves the order of the columns in doubt."""
    option = f"{rows.layout.option_prefix}columns"
    named = {role for role in rows.columns if rows.heading(role).word}
    is_complete = "pitch" in named and named & {"end", "duration"}
    if rows.headings and is_complete:
        rows.columns = {role: rows.columns[role] for role in named}
    elif rows.layout.columns or (rows.is_table and "start" in named):
        lacking = '"offset" or "duration"' if "pitch" in named else '"pitch"'
        words = ", ".join(heading.word or "-" for heading in rows.headings)
        raise InputError(f"has no {lacking} column; it has {words}; name them in {option}")
    elif rows.titles and _looks_like_header(rows.titles[-1]):
        raise InputError(
            "no header row with the columns onset, offset, pitch; found "
            f"{quoted(rows.titles[-1])}; name the columns in {option}"
        )
    # basic-pitch lists any number of bends in its last column.
    if rows.is_table and rows.headings and "bend" not in rows.headings[-1].word:
        width = len(rows.headings)
        for line, cells in zip(rows.lines, rows.cells, strict=True):
            if any(cells[width:]) and not rows.layout.columns:
                cause = f"has {counted(len(cells), 'cell')} under {counted(width, 'heading')}"
                raise InputError(f"{cause}; put quotes around a cell with a separator", line=line)


def _programs(rows: Rows, *, is_musicnet: bool) -> Column:
    """Return General MIDI programs from 0. Other tables' "instrument" is a name or a track."""
    if rows.heading("program").word == "instrument" and not is_musicnet:
        return np.full(len(rows), np.nan)
    programs = parse_numbers(rows.texts("program")) - is_musicnet
    return np.where((programs >= 0) & (programs <= HIGHEST_MIDI), np.floor(programs), np.nan)


def _doubt_layout(rows: Rows, table: Column) -> None:
    """Warn if the notes are so unlike music that a column or the unit must have been misread."""
    onset, offset, pitch = table[np.isfinite(table[:, :3]).all(axis=1), :3].T
    if not len(onset):
        return
    length, option = float(np.median(offset - onset)), f"{rows.layout.option_prefix}columns"
    if not rows.heading("pitch").word and (length <= 0 or np.median(pitch) < LOWEST_PITCH):
        fault = (
            "most notes end before they start"
            if length <= 0
            else f"notes last {length:g} s at a pitch of {np.median(pitch):g}"
        )
        message = f"{fault}; add a header, or state the order of the columns in {option}"
        rows.remark("column_order", message, "warning")
        return
    is_counted = len(onset) > 2 and are_whole(onset) and are_whole(offset)
    longest = _LONGEST_USUAL_WHOLE_SECONDS if is_counted else _LONGEST_USUAL_SECONDS
    if length > longest and not rows.unit_is_stated:
        advice = rows.layout.unit_advice(length, _USUAL_SECONDS)
        message = f"notes last {length:g} s, so {advice}, or to s if they are"
        rows.remark("time_unit", message, "warning")


def _pitch_unit(rows: Rows, pitch: Column) -> tuple[str, bool]:
    word = rows.heading("pitch").word
    if word in ("midi", "hz"):
        return word, True
    if word not in headings.HZ and any(map(_NOTE_NAME.fullmatch, rows.texts("pitch"))):
        return "midi", True
    if word == "value" or (word == "pitch" and not rows.is_table):  # Hz as often as not
        known = pitch[np.isfinite(pitch)]
        return "midi" if are_whole(known) and (known <= HIGHEST_MIDI).all() else "hz", False
    return "midi" if word and word not in headings.HZ else "hz", False


def parse_note_text(text: str, layout: Layout) -> NoteRows:
    """Return the notes of a text. Under a header, a cell without a value gives NaN."""
    if is_jams(text):
        rows = jams_rows(text, "notes", _NOTES, layout)
    else:
        rows = read_rows(text, _NOTES, layout)
        _settle_columns(rows)
    optional = rows.is_table
    is_musicnet = recognise(rows, "notes") == MUSICNET
    onset = rows.seconds("start", optional=optional)
    if "end" in rows.columns:
        offset = rows.seconds("end", optional=optional)
    else:
        offset = onset + rows.seconds("duration", optional=optional)
    pitch = rows.numbers("pitch", optional=optional, parse=_pitch)
    is_drum = [cell.casefold() in ("1", "1.0", "true") for cell in rows.texts("drum")]
    velocity = rows.numbers("velocity", optional=True)
    programs = _programs(rows, is_musicnet=is_musicnet)
    table = np.column_stack([onset, offset, pitch, velocity, programs, is_drum])
    _doubt_layout(rows, table)
    return NoteRows(table, *_pitch_unit(rows, pitch), rows)
