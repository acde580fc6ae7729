"""Opening an annotation, whatever its task and format."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from music_eval.core import limits
from music_eval.core.errors import InputError, located
from music_eval.core.evidence import Finding
from music_eval.core.text import StrPath, is_path, read_text
from music_eval.io.headings import Schema
from music_eval.io.jams import is_jams, jams_rows
from music_eval.io.number_rows import read_rows
from music_eval.io.rows import Layout, Rows
from music_eval.kinds.annotations.readers import events, intervals, key, pitches, tempo

_TASKS: dict[str, tuple[Schema, Callable[[Rows], tuple[Any, ...]]]] = {
    "beat": (events.EVENTS, events.read_beats),
    "downbeat": (events.EVENTS, events.read_downbeats),
    "onset": (events.EVENTS, events.read_onsets),
    "tempo": (tempo.TEMPO, tempo.read_tempo),
    "key": (intervals.INTERVALS, key.read_timed_key),
    "chord": (intervals.INTERVALS, intervals.read_chords),
    "segment": (intervals.INTERVALS, intervals.read_segments),
    "melody": (pitches.MELODY, pitches.read_melody),
    "multipitch": (pitches.MULTIPITCH, pitches.read_multipitch),
}
_BRACKETED_NUMBERS = re.compile(r"\s*\[([-+.,\deE\s]*)\]\s*")


class Annotation(tuple[Any, ...]):
    """One side's arguments for ``mir_eval.<task>.evaluate``, and findings about its file."""

    findings: tuple[Finding, ...] = ()


def _annotation(arguments: Iterable[Any], findings: Iterable[Finding] = ()) -> Annotation:
    annotation = Annotation(arguments)
    annotation.findings = tuple(findings)
    return annotation


def _from_data(source: Any, task: str) -> Annotation:
    if isinstance(source, tuple):
        return _annotation(source)
    try:
        values = np.asarray(source, np.float64)
    except (TypeError, ValueError):
        raise InputError("must be a path, an array of numbers or a tuple for mir_eval") from None
    if task in ("beat", "downbeat") and values.ndim == 2 and values.shape[1] >= 2:
        values = values[values[:, 1] == 1, 0] if task == "downbeat" else values[:, 0]
    return _annotation([values])


def open_annotation(
    source: StrPath | Any, *, task: str, layout: Layout | None = None
) -> Annotation:
    """Return the annotation in a text or JAMS file, in an array, or in a tuple for mir_eval."""
    if not is_path(source):
        return _from_data(source, task)
    layout = layout or Layout()
    schema, read = _TASKS[task]
    text = read_text(source, errors="backslashreplace", max_bytes=limits.NOTE_FILE_BYTES)
    if listed := _BRACKETED_NUMBERS.fullmatch(text):  # as JSON and NumPy print a list
        text = listed[1].replace(",", " ")
    with located(source):
        if is_jams(text):
            rows = jams_rows(text, task, schema, layout)
        elif task == "key" and not key.has_times(text):
            name, findings = key.read_plain_key(text)
            return _annotation([name], findings)
        else:
            rows = read_rows(text, schema, layout)
        return _annotation(read(rows), rows.findings)
