"""Opening a request, whether it is written out, an annotation, notes or guide audio."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from music_eval.core import limits
from music_eval.core.errors import InputError, located, quoted
from music_eval.core.evidence import Finding
from music_eval.core.fields import Inline
from music_eval.core.text import is_path, read_text
from music_eval.io.audio import Audio, open_audio
from music_eval.io.folders import is_audio_file
from music_eval.io.tables import parse_number, read_table
from music_eval.io.tensors import samples_and_rate
from music_eval.kinds.audio.requests import written
from music_eval.kinds.audio.requests.chord_symbols import parse_chord, split_progression

# An annotation has a time on some line, or is JSON.
_ANNOTATION = re.compile(r"\A\s*(?:\{|\[\s*[^\sA-Za-z])|(?:^|[\s,;\"])\d*\.\d|^[^\w\n]*\d", re.M)

CURVE_SUFFIXES = (".csv", ".tsv", ".txt")
_CURVE_HEADINGS = {
    **dict.fromkeys(("t", "seconds", "time_s", "time_sec", "time_seconds"), "time"),
    **dict.fromkeys(("dbfs", "level_db", "loudness_db", "dynamics_db"), "db"),
}


@dataclass(frozen=True)
class Listing:
    """A request's items, in the form that a manifest gives them, and findings about its file."""

    items: tuple[Any, ...]
    findings: tuple[Finding, ...] = ()


def _is_audio(source: Any) -> bool:
    if is_path(source):
        return is_audio_file(Path(source))
    return isinstance(source, Audio) or not (
        isinstance(source, Inline) or samples_and_rate(source) is None
    )


def _annotation(source: Any, task: str) -> Any:
    from music_eval.kinds.annotations.readers.reading import open_annotation

    return open_annotation(source, task=task)


def open_chords(source: Any) -> Listing:
    """Return symbols, or rows of start, end and symbol."""
    if (items := written.chords(source)) is not None:
        return Listing(tuple(items))
    if _is_audio(source):
        raise InputError('is audio; give the chords as text or as an annotation, or use "melody"')
    text = read_text(source, errors="backslashreplace", max_bytes=limits.NOTE_FILE_BYTES)
    if not _ANNOTATION.search(text):
        return Listing(tuple(written.progression(split_progression(text))))
    annotation = _annotation(source, "chord")
    intervals, symbols = annotation
    for symbol in dict.fromkeys(symbols):
        with located(source, text.count("\n", 0, max(0, text.find(symbol))) + 1):
            parse_chord(symbol)
    if not any(parse_chord(symbol).notes for symbol in symbols):
        raise InputError("has no chord")
    rows = zip(*intervals.T.tolist(), symbols, strict=True)
    return Listing(tuple(rows), annotation.findings)


def open_melody(source: Any) -> Audio | Listing:
    """Return guide audio, or rows of start, end and MIDI pitch."""
    if _is_audio(source):
        return open_audio(source)
    if (items := written.notes(source)) is not None:
        return Listing(tuple(items))
    from music_eval.kinds.notes.readers.notes import open_notes

    notes = open_notes(source)
    if not len(notes):
        raise InputError("has no pitched notes")
    if notes.offset.max() > limits.AUDIO_SECONDS:
        raise InputError(f"has notes after {limits.AUDIO_SECONDS} s; give the times in seconds")
    return Listing(tuple(map(tuple, notes.table()[:, :3].tolist())), notes.findings)


def open_beats(source: Any) -> Audio | Listing:
    """Return guide audio, or times."""
    if _is_audio(source):
        return open_audio(source)
    if (items := written.beats(source)) is not None:
        return Listing(tuple(items))
    annotation = _annotation(source, "beat")
    # A grid may reach back to just before the audio starts.
    return Listing(written.times(annotation[0].clip(min=0)), annotation.findings)


def _curve(path: Path) -> list[list[float]]:
    rows = []
    for line, cells in read_table(path, required=("time", "db"), aliases=_CURVE_HEADINGS).rows:
        time, level = parse_number(cells["time"]), parse_number(cells["db"])
        if time is None or level is None:
            found = f"{quoted(cells['time'])} and {quoted(cells['db'])}"
            raise InputError(f'"time" and "db" must be numbers, found {found}', path, line)
        rows.append([time, level])
    return rows


def open_dynamics(source: Any) -> Audio | Listing:
    """Return guide audio, or rows of time and dB."""
    if is_path(source) and Path(source).suffix.lower() in CURVE_SUFFIXES:
        source = _curve(Path(source))
    items = written.levels(source)
    return open_audio(source) if items is None else Listing(tuple(items))
