"""Requests such as chords, beats and guide audio, from the cells of a table."""

from __future__ import annotations

import ast
import json
import re
from typing import Any

from music_eval.core.errors import InputError, quoted
from music_eval.io.tables import parse_number
from music_eval.kinds.audio.requests.fields import REQUEST_FIELDS
from music_eval.kinds.audio.requests.written import has_extension

REQUEST_COLUMNS = {field.name: field for field in REQUEST_FIELDS}
FILE_REQUESTS = tuple(field.name for field in REQUEST_FIELDS if field.files == "one")
# How many numbers make one row, and what a cell looks like.
_NUMBERS = {
    "beats": (1, 'a file, or times such as "0 0.5 1"'),
    "joins_seconds": (1, 'times such as "10 20"'),
    "keep_seconds": (2, 'spans such as "0-4 12-16"'),
    "dynamics": (2, 'a file, or pairs of time and dB such as "0:-30 8:-10"'),
    "melody": (3, 'a file, or the start, end and MIDI pitch of notes, such as "0-1:60 1-2:64"'),
}
_BETWEEN_NUMBERS = re.compile(r"[\s,;:|()]+|(?<=\d)[-\N{EN DASH}]")


def _listed(cell: str) -> Any:
    """Return a list in JSON, or as Python writes it into a table."""
    try:
        return json.loads(cell)
    except ValueError:
        return json.loads(json.dumps(ast.literal_eval(cell)))


def _written(column: str, cell: str) -> Any:
    if cell.startswith("[") and not (column == "chords" and cell[1:2].isalpha()):
        try:
            return _listed(cell)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            raise InputError(f"is not a list in JSON, found {quoted(cell)}") from None
    if column == "chords" or (column in FILE_REQUESTS and has_extension(cell)):
        return cell
    width, expected = _NUMBERS.get(column, (0, "an audio file"))
    numbers = [parse_number(word) for word in _BETWEEN_NUMBERS.split(cell) if word]
    is_a_count = column == "beats" and len(numbers) == 1
    if not width or None in numbers or len(numbers) % width or is_a_count:
        raise InputError(f"must be {expected}, found {quoted(cell)}")
    rows = [numbers[at : at + width] for at in range(0, len(numbers), width)]
    return numbers if width == 1 else rows


def request_value(column: str, cell: str) -> Any:
    """Return a cell as a manifest holds it. A file's name is left as it is."""
    try:
        REQUEST_COLUMNS[column].parse(value := _written(column, cell), allow_data=False)
    except InputError as error:
        raise InputError(f'"{column}" {error.cause}. If it is only a label, rename it') from None
    return value
