"""Annotations of MIR tasks, as the arguments that mir_eval's scorers take."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from music_eval.core import limits
from music_eval.core.errors import InputError, located
from music_eval.core.text import StrPath, read_text
from music_eval.formats.keys import parse_key
from music_eval.formats.number_rows import NumberRow, content_lines, more_numbers, number_rows


def _timed_rows(text: str, numbers: int, layout: str, times: int = 1) -> list[NumberRow]:
    rows = number_rows(text, numbers, layout)
    for line, values, _ in rows:
        if not all(map(math.isfinite, values)):
            raise InputError(f"expected {layout}, found a value that is not finite", line=line)
        if max(values[:times]) > limits.ANNOTATION_SECONDS:
            cause = f"a time is past the limit of {limits.ANNOTATION_SECONDS:,} s; use seconds"
            raise InputError(cause, line=line)
    return sorted(rows, key=lambda row: row[1][0])


def _events(text: str) -> tuple[Any, ...]:
    return (np.array([row[1][0] for row in _timed_rows(text, 1, "a time in seconds")]),)


def _labelled_intervals(text: str) -> tuple[Any, ...]:
    rows = _timed_rows(text, 2, "start, end and a label", times=2)
    for line, (start, end), label in rows:
        if not label or end < start:
            raise InputError("expected start, a later end and a label", line=line)
    return np.array([row[1] for row in rows]).reshape(-1, 2), [" ".join(row[2]) for row in rows]


def _melody(text: str) -> tuple[Any, ...]:
    return tuple(np.array([row[1] for row in _timed_rows(text, 2, "time and Hz")]).reshape(-1, 2).T)


def _multipitch(text: str) -> tuple[Any, ...]:
    layout = "a time and any number of Hz"
    rows = _timed_rows(text, 1, layout)
    return np.array([row[1][0] for row in rows]), [np.array(more_numbers(r, layout)) for r in rows]


def _tempo(text: str) -> tuple[Any, ...]:
    layout = "one tempo, or a slow and a fast one and the slow one's weight"
    rows = number_rows(text, 1, layout)
    found = [value for row in rows for value in (*row[1], *more_numbers(row, layout))]
    if not 1 <= len(found) <= 3:
        raise InputError(f"expected {layout}, found {len(found)} number(s)")
    if len(found) == 1:
        return np.array(found * 2), 1.0
    return np.array(found[:2]), found[2] if len(found) == 3 else 0.5


def _key(text: str) -> tuple[Any, ...]:
    lines = content_lines(text)
    if not lines:
        raise InputError('is empty; expected a key such as "C major"')
    line, content = lines[-1]
    words = re.sub(r'[,;"\s]+', " ", content).strip()
    if words.upper() == "X" or words.lower().endswith(" other"):
        return (words,)
    with located(line=line):
        return (str(parse_key(words)),)


_PARSERS: dict[str, Callable[[str], tuple[Any, ...]]] = {
    "beat": _events,
    "onset": _events,
    "tempo": _tempo,
    "key": _key,
    "chord": _labelled_intervals,
    "segment": _labelled_intervals,
    "melody": _melody,
    "multipitch": _multipitch,
}


def open_annotation(source: StrPath | Any, *, task: str) -> tuple[Any, ...]:
    """Return one side's arguments for ``mir_eval.<task>.evaluate``; a tuple passes through."""
    if not isinstance(source, str | os.PathLike):
        return source if isinstance(source, tuple) else (np.asarray(source, np.float64),)
    text = read_text(source, errors="backslashreplace", max_bytes=limits.NOTE_FILE_BYTES)
    with located(source):
        return _PARSERS[task](text)
