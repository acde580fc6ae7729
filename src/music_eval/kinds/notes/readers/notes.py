"""Notes from MIDI, CSV, MIREX text, JAMS or arrays, with every dropped row accounted for."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core import limits
from music_eval.core.errors import InputError, located
from music_eval.core.evidence import Finding
from music_eval.core.text import StrPath, decode_text, is_path, read_bytes
from music_eval.core.wording import with_verb
from music_eval.io.jams import is_jams
from music_eval.io.rows import Column, Layout
from music_eval.kinds.notes.readers.midi import HIGHEST_MIDI, is_midi, parse_midi, timed_notes
from music_eval.kinds.notes.readers.note_text import parse_note_text

NOTE_SUFFIXES = (".mid", ".midi", ".rmi", ".csv", ".tsv", ".txt", ".lab", ".jams")
DROP_REASONS = {
    "non_finite": "a value that is absent or not finite",
    "negative_time": "a negative time",
    "no_duration": "an offset at or before the onset",
    "bad_pitch": "a frequency of 0 or less, or a pitch far outside hearing",
    "duplicate": "the onset and pitch of an earlier row",
    "never_closed": "a note-on without a note-off",
    "stray_note_off": "a note-off without a note-on",
    "drums": "the drum channel",
}
_MOST_HEADING_LINES = 1
_ROW = re.compile(r"(?m)^[^#\n\d]*\d.*")
_FARTHEST_PITCH = 1000
# Notation has numbers too, but no times in seconds.
_NOTATIONS = {
    "ABC": re.compile(r"(?ms)^[XT]:.*^K:|\A%abc"),
    "MusicXML": re.compile("<score-(partwise|timewise)"),
    "MEI": re.compile(r"<mei\b"),
    "Humdrum": re.compile(r"(?m)^\*\*kern"),
    "LilyPond": re.compile(r"(?m)^\\(version|relative|score)\b"),
}
_OPENING_CHARACTERS = 4000


@dataclass(frozen=True, eq=False)
class Notes:
    """Onsets and offsets in seconds, fractional MIDI pitch, and velocity (NaN where unknown).

    `doubts` are (code, message) about how the file was read. `findings` go to the case.
    `instruments` has a row of (General MIDI program from 0 or NaN, 1 for a drum) for each note,
    and is None where the source cannot name any.
    """

    onset: Column
    offset: Column
    pitch: Column
    velocity: Column
    dropped: Mapping[str, int] = field(default_factory=dict)
    doubts: tuple[tuple[str, str], ...] = ()
    findings: tuple[Finding, ...] = ()
    instruments: Column | None = None

    @property
    def program(self) -> Column:
        """Each note's General MIDI program, counted from 0; NaN where unknown."""
        return np.full(len(self), np.nan) if self.instruments is None else self.instruments[:, 0]

    @property
    def is_drum(self) -> NDArray[np.bool_]:
        """Whether each note is a drum hit, whose pitch is the key of its drum."""
        return np.zeros(len(self), bool) if self.instruments is None else self.instruments[:, 1] > 0

    def __len__(self) -> int:
        return len(self.onset)

    def table(self) -> Column:
        """Return rows of (onset, offset, pitch, velocity)."""
        return np.column_stack([self.onset, self.offset, self.pitch, self.velocity])

    def take(self, rows: Any) -> Notes:
        """Return the notes at these positions, or under this mask."""
        names = ("onset", "offset", "pitch", "velocity", "instruments")
        columns = {name: getattr(self, name) for name in names}
        return replace(self, **{name: c[rows] for name, c in columns.items() if c is not None})

    def in_order(self) -> Notes:
        """Return the notes sorted, so that the order of a file's rows is no matter."""
        return self.take(np.lexsort((self.velocity, self.offset, self.pitch, self.onset)))


def _unit_doubts(pitch: Column, unit: str) -> list[tuple[str, str]]:
    pitch = pitch[np.isfinite(pitch)]
    if not len(pitch):
        return []
    if unit == "hz" and pitch.max() <= HIGHEST_MIDI and (pitch == np.rint(pitch)).all():
        message = "every pitch is a whole number up to 127 but is read as Hz; set pitch_unit=midi"
        return [("midi_numbers_as_hz", message)]
    if unit == "midi" and np.median(pitch) > HIGHEST_MIDI:
        message = "most pitches are above 127; if they are Hz, set pitch_unit=hz"
        return [("hz_as_midi_numbers", message)]
    return []


def _checked(
    table: Column, unit: str, dropped: Counter[str], *, drums: bool, drop_duplicates: bool = False
) -> Notes:
    """Return the usable rows of (onset, offset, pitch, velocity, program, is drum)."""
    if len(table) > limits.NOTES:
        raise InputError(f"has {len(table):,} notes; the limit is {limits.NOTES:,}")
    onset, offset, given, velocity, program, is_drum = table.T
    with np.errstate(all="ignore"):
        pitch = 69 + 12 * np.log2(given / 440) if unit == "hz" else given
    faults = {
        "drums": (is_drum > 0) & (not drums),
        "non_finite": ~np.isfinite(table[:, :3]).all(axis=1) | np.isinf(velocity),
        "negative_time": (onset < 0) | (offset < 0),
        "no_duration": offset <= onset,
        "bad_pitch": ~(np.abs(pitch) < _FARTHEST_PITCH),
    }
    keep = np.ones(len(table), bool)
    for reason, fault in faults.items():
        dropped[reason] += int((keep & fault).sum())
        keep &= ~fault
    if offset[keep].max(initial=0) > limits.NOTE_SECONDS:
        raise InputError(
            f"a note ends after {limits.NOTE_SECONDS:,.0f} s; if the times are not in seconds, "
            "set reference_time_unit or estimate_time_unit"
        )
    rows = np.flatnonzero(keep)
    if drop_duplicates and len(rows):
        player = np.nan_to_num(program, nan=-1) + (HIGHEST_MIDI + 2) * is_drum
        keys = np.column_stack([onset.round(3), pitch.round(2), player])[rows]
        first = np.sort(np.unique(keys, axis=0, return_index=True)[1])
        dropped["duplicate"] += len(rows) - len(first)
        rows = rows[first]
    doubts, instruments = tuple(_unit_doubts(given, unit)), table[:, 4:]
    return Notes(onset, offset, pitch, velocity, dict(+dropped), doubts, (), instruments).take(rows)


def _refuse_too_many_rows(text: str) -> None:
    """Count the lines that hold a number, which takes a moment where parsing takes long."""
    most = limits.NOTES + _MOST_HEADING_LINES
    if is_jams(text):
        if text.count('"time"') > limits.NOTES:
            raise InputError(f"has more than {limits.NOTES:,} observations, which is the limit")
    elif text.count("\n") > most and sum(1 for _ in _ROW.finditer(text)) > most:
        raise InputError(f"has more than {limits.NOTES:,} notes, which is the limit")


def _from_data(source: Any, pitch_unit: str, drums: bool) -> Notes:
    unit = "midi"
    try:
        if isinstance(source, tuple) and len(source) in (2, 3) and np.ndim(source[0]) == 2:
            table, unit = np.column_stack(source).astype(np.float64), "hz"
        else:
            table = np.array(source, np.float64)
    except (TypeError, ValueError):
        table = np.zeros(1)
    table = table if table.size else np.zeros((0, 4))
    if table.ndim != 2 or table.shape[1] not in (3, 4, 5, 6):
        raise InputError(
            "notes must be rows of (onset, offset, MIDI pitch[, velocity[, program[, is drum]]]), "
            "or (intervals, Hz)"
        )
    padded = np.pad(table, ((0, 0), (0, 6 - table.shape[1])), constant_values=np.nan)
    if ((padded[:, 4] < 0) | (padded[:, 4] > HIGHEST_MIDI)).any():
        raise InputError(f"a note's fifth value is its MIDI program, from 0 to {HIGHEST_MIDI}")
    return _checked(padded, unit if pitch_unit == "auto" else pitch_unit, Counter(), drums=drums)


@lru_cache(maxsize=2)  # each side of a case is read again for its drums
def _midi_table(data: bytes, pedal: bool, close_all: bool) -> tuple[Column, Counter[str], int]:
    content = parse_midi(data, close_all=close_all)
    return timed_notes(content, pedal=pedal), content.dropped, content.bends


def _from_midi(data: bytes, pedal: bool, overlap: str, drums: bool) -> Notes:
    table, dropped, bends = _midi_table(data, pedal, overlap == "close_all")
    doubt = "pitch_bends_ignored", f"{with_verb(bends, 'pitch bend', 'is', 'are')} not applied"
    notes = _checked(table, "midi", dropped.copy(), drums=drums)
    return replace(notes, doubts=(doubt,) if bends else ())


def _from_text(text: str, layout: Layout, pitch_unit: str, drums: bool) -> Notes:
    for name, sign in _NOTATIONS.items():
        if sign.search(text[:_OPENING_CHARACTERS]):
            raise InputError(f"is {name} notation, which is not read; convert it to MIDI")
    _refuse_too_many_rows(text)
    parsed = parse_note_text(text, layout)
    unit = parsed.unit if pitch_unit == "auto" or parsed.unit_is_stated else pitch_unit
    rows = parsed.source
    notes = _checked(parsed.table, unit, Counter(), drums=drums, drop_duplicates=rows.is_table)
    is_misread = any(found.code == "column_order" for found in rows.findings)
    doubts = () if is_misread or parsed.unit_is_stated else notes.doubts
    return replace(notes, doubts=doubts, findings=tuple(rows.findings))


def read_notes(
    source: StrPath | Notes | Any,
    *,
    layout: Layout,
    pitch_unit: str = "auto",
    pedal: bool = False,
    overlap: str = "fifo",
    drums: bool = False,
) -> Notes:
    """Return what `open_notes` does, with the options for text gathered in a `Layout`."""
    if isinstance(source, Notes):
        return source
    if not is_path(source):
        return _from_data(source, pitch_unit, drums)
    data = read_bytes(source, max_bytes=limits.NOTE_FILE_BYTES)
    with located(source):
        if is_midi(data):
            return _from_midi(data, pedal, overlap, drums)
        if os.fspath(source).lower().endswith((".mid", ".midi")) and b"MThd".startswith(data):
            raise InputError(f"the MIDI file is cut: it ends at byte {len(data)}")
        return _from_text(decode_text(data, errors="backslashreplace"), layout, pitch_unit, drums)


def open_notes(
    source: StrPath | Notes | Any,
    *,
    pitch_unit: str = "auto",
    pedal: bool = False,
    overlap: str = "fifo",
    drums: bool = False,
    time_unit: str = "auto",
    columns: str = "",
    select: str = "",
) -> Notes:
    """Return the notes in a file (recognised by content) or in arrays.

    Parameters
    ----------
    source : a path; rows of (onset, offset, MIDI pitch[, velocity[, program[, is drum]]]); or
        mir_eval's (intervals, Hz[, velocities])
    pitch_unit : ``hz`` or ``midi``; ``auto`` takes the format's own. MIDI files ignore it, and
        so does a column whose heading names its unit.
    pedal : hold a MIDI file's notes while its sustain pedal is down
    overlap : ``fifo`` lets a note-off end the oldest open note; ``close_all`` ends all of them
    drums : keep drum hits, such as the notes of MIDI channel 10
    time_unit : of a text file: ``s``, ``cs``, ``ms``, or a rate such as ``44100Hz``
    columns : names for a text file's columns, such as ``onset,hz,duration``
    select : which annotation of a JAMS file to read: its index, namespace or annotator

    Returns
    -------
    The notes, with a count by reason of the rows that could not be used.

    Raises
    ------
    InputError : the file or data cannot be read as notes
    UsageError : `time_unit` or `columns` has a name that means nothing
    """
    layout = Layout(time_unit, columns, select)
    layout.check()
    return read_notes(
        source, layout=layout, pitch_unit=pitch_unit, pedal=pedal, overlap=overlap, drums=drums
    )
