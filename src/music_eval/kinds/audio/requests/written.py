"""The rules for requests that are written out in a manifest, or given from Python."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

from music_eval.core import limits
from music_eval.core.errors import InputError, quoted
from music_eval.core.json_input import is_number
from music_eval.io.tensors import as_array, is_array, samples_and_rate
from music_eval.kinds.audio.requests.chord_symbols import parse_chord, split_progression

_WITH_EXTENSION = re.compile(r".*\.[A-Za-z][A-Za-z0-9]{1,5}", re.DOTALL)
# Further from 0 than any level or pitch, and small enough to square.
_LARGEST_VALUE = 1e4


def has_extension(text: str) -> bool:
    """Return whether text ends in an extension, as no chord or list of numbers does.

    Any extension counts here. Prose may end in such a way, so `rules.is_file_name` knows a list.
    """
    return bool(_WITH_EXTENSION.fullmatch(text))


def _is_list(value: object) -> bool:
    """Return whether a value is a list of items, and not samples with their rate."""
    if isinstance(value, tuple) and value and isinstance(value[0], Real):
        return True
    return (isinstance(value, list | tuple) or is_array(value)) and not samples_and_rate(value)


def _items(value: Any, expected: str) -> Sequence[Any]:
    items = as_array(value).tolist() if is_array(value) else value
    if not isinstance(items, list | tuple) or not items:
        raise InputError(f"must be {expected}, found {quoted(items)}")
    return items


def _number(value: object, low: float, high: float, expected: str) -> float:
    number = float(value) if isinstance(value, Real) and not isinstance(value, int) else value
    if not is_number(number) or not low <= number <= high:  # type: ignore[operator]
        raise InputError(f"has {quoted(value)} where {expected} is expected")
    return float(number)  # type: ignore[arg-type]


def _seconds(value: object) -> float:
    longest = limits.AUDIO_SECONDS
    return _number(value, 0, longest, f"a time from 0 to {longest} seconds")


def _amount(value: object) -> float:
    return _number(value, -_LARGEST_VALUE, _LARGEST_VALUE, "a number within ±10000")


def _symbol(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"has {quoted(value)} where a chord is expected")
    parse_chord(value)
    return value.strip()


def _rows(value: Any, expected: str, *cells: Callable[[Any], Any]) -> list[tuple[Any, ...]]:
    """Return rows in the order of time. Where a row has two times, the second must be later."""
    rows = []
    for given in _items(value, expected):
        row = _items(given, expected)
        if len(row) != len(cells):
            raise InputError(f"must be {expected}, found the row {quoted(row)}")
        rows.append(tuple(rule(cell) for rule, cell in zip(cells, row, strict=True)))
        if cells[1] is _seconds and rows[-1][1] <= rows[-1][0]:
            raise InputError(f"has the row {quoted(row)}, which does not end after it starts")
    return sorted(rows, key=lambda row: row[0])


def progression(symbols: Sequence[object]) -> list[str]:
    checked = [_symbol(symbol) for symbol in symbols]
    if not any(parse_chord(symbol).notes for symbol in checked):
        raise InputError("has no chord; leave the field out where none was requested")
    if len(checked) > limits.PROGRESSION_CHORDS:
        raise InputError(
            f"has {len(checked)} chords, and a progression may have {limits.PROGRESSION_CHORDS}; "
            "give rows of start, end and chord"
        )
    return checked


def chords(value: Any) -> Sequence[Any] | None:
    """Return symbols, or rows of start, end and symbol. Text with an extension names a file."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and has_extension(value)):
        return None
    if isinstance(value, str):
        return progression(split_progression(value))
    expected = "a progression, rows of start, end and chord, or a file"
    if all(isinstance(item, str) for item in _items(value, expected)):
        return progression(value)
    return _rows(value, expected, _seconds, _seconds, _symbol)


def notes(value: Any) -> Sequence[Any] | None:
    expected = "rows of start, end and MIDI pitch, or a file"
    return _rows(value, expected, _seconds, _seconds, _amount) if _is_list(value) else None


def times(value: Any) -> tuple[float, ...]:
    given = [value] if isinstance(value, Real) else _items(value, "a list of times in seconds")
    return tuple(sorted(set(map(_seconds, given))))


def beats(value: Any) -> Sequence[float] | None:
    return times(value) if _is_list(value) else None


def levels(value: Any) -> Sequence[Any] | None:
    if not _is_list(value):
        return None
    rows = _rows(value, "rows of time and dB, or a file", _seconds, _amount)
    if rows[0][0] == rows[-1][0]:
        raise InputError("needs levels at two times or more")
    return rows


def spans(value: Any) -> tuple[tuple[float, float], ...]:
    """Return spans in order, with those that overlap made one. A single one may stand alone."""
    expected = "rows of start and end in seconds"
    items = _items(value, expected)
    merged: list[tuple[float, float]] = []
    listed = [items] if isinstance(items[0], Real) else items
    for start, end in _rows(listed, expected, _seconds, _seconds):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return tuple(merged)
