"""Notes as text: a table with named columns, or MIREX rows of onset, offset and Hz."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

from music_eval.core.errors import InputError, quoted
from music_eval.formats.number_rows import content_lines, more_numbers, number_rows
from music_eval.formats.tables import TextTable, parse_number, parse_table

_TIMES = {
    "onset": ("onset", "start", "begin", "note_on", "time"),
    "offset": ("offset", "end", "stop", "note_off"),
    "duration": ("duration", "dur", "length"),
}
_TIME_ENDINGS = ("", "_s", "_sec", "_seconds", "_time", "time", "_time_s")
# In order of preference.
_MIDI_COLUMNS = (
    "onpitch",
    "midi",
    "midi_pitch",
    "pitch_midi",
    "midipitch",
    "midi_note",
    "note_number",
)
_HZ_COLUMNS = ("hz", "frequency", "freq", "f0", "pitch_hz", "frequency_hz", "f0_hz")
_PITCH_COLUMNS = (*_MIDI_COLUMNS, "pitch", "note", *_HZ_COLUMNS, "note_name")
_ALIASES = {
    **{
        name + end: ours
        for ours, names in _TIMES.items()
        for name in names
        for end in _TIME_ENDINGS
    },
    "vel": "velocity",
}
_NOTE_NAME = re.compile(r"([A-Ga-g])([#♯b♭]?)(-?\d)")
_LAYOUT = "onset, offset, pitch and an optional velocity"


@dataclass(frozen=True)
class NoteRows:
    """Rows of (onset, offset, pitch, velocity or NaN), and the pitch unit that the file implies."""

    rows: list[list[float]]
    unit: str
    named_columns: bool
    unit_is_stated: bool = False


def _number(cells: dict[str, str], column: str, line: int) -> float:
    cell = cells.get(column, "")
    if cell.casefold() in ("", "na", "n/a", "null"):
        return math.nan
    if (value := parse_number(cell)) is not None:
        return value
    if column in _PITCH_COLUMNS and (name := _NOTE_NAME.fullmatch(cell)):
        accidental = {"": 0, "#": 1, "♯": 1}.get(name[2], -1)
        return 12.0 * (int(name[3]) + 1) + "C D EF G A B".index(name[1].upper()) + accidental
    raise InputError(f'"{column}" must be a number, found {quoted(cell)}', line=line)


def _from_table(table: TextTable) -> NoteRows:
    pitch = next(column for column in _PITCH_COLUMNS if column in table.columns)
    if not {"offset", "duration"} & set(table.columns):
        raise InputError(f'has no "offset" or "duration" column; it has {", ".join(table.columns)}')
    rows = []
    for line, cells in table.rows:
        if not next(iter(cells.values())).startswith("#"):
            onset = _number(cells, "onset", line)
            if "offset" in cells:
                offset = _number(cells, "offset", line)
            else:
                offset = onset + _number(cells, "duration", line)
            rows.append(
                [onset, offset, _number(cells, pitch, line), _number(cells, "velocity", line)]
            )
    return NoteRows(
        rows, "hz" if pitch in _HZ_COLUMNS else "midi", True, "midi" in pitch or "hz" in pitch
    )


def parse_note_text(text: str) -> NoteRows:
    """Return the rows of a note table, or of MIREX text if there is no header that we know."""
    lines = content_lines(text)
    if not any(re.search("[a-df-z]{2}", line, re.IGNORECASE) for _, line in lines[:50]):
        return _from_mirex(text)
    # A comment is not a header, but keeps its line so that errors name the right one.
    uncommented = re.sub(r"(?m)^#(?![,;\t]).*", "", text)
    try:
        table = parse_table(
            uncommented, required=("onset",), any_of=_PITCH_COLUMNS, aliases=_ALIASES
        )
    except InputError as error:
        first = lines[0][1]
        # Columns under unknown headings could be in any order, so they are not guessed.
        if error.line or (len(re.split("[,;]", first)) > 2 and first.lstrip('"')[:1].isalpha()):
            cause = error.cause.replace(" or ".join(_PITCH_COLUMNS), "offset, pitch")
            raise InputError(cause, line=error.line) from None
        return _from_mirex(text)
    return _from_table(table)


def _from_mirex(text: str) -> NoteRows:
    rows = [
        [*row[1], *(more_numbers(row, _LAYOUT)[:1] or [math.nan])]
        for row in number_rows(text, 3, _LAYOUT)
    ]
    return NoteRows(rows, "hz", named_columns=False)
