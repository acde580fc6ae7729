"""Lyrics and transcripts as files, and the JSON and tables that recognisers write.

These become the lines that Whisper prints, ``[00:01.200 --> 00:04.600] text``.
"""

from __future__ import annotations

import ast
import re
import statistics
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from music_eval.core import limits
from music_eval.core.errors import InputError, located, quoted
from music_eval.core.json_input import parse_json
from music_eval.core.text import read_text
from music_eval.io.cells import split_cells
from music_eval.io.headings import END, START, UNITS_PER_SECOND, parse_heading
from music_eval.io.separators import likely_separators
from music_eval.io.tables import column_key, parse_number, parse_table

Cue = tuple[float | None, float | None, str]

_TEXT_KEYS = ("text", "word", "lyrics_line", "line", "lyrics", "transcript", "transcription")
# Where Whisper and its ports, Transformers, whisper.cpp and the word aligners keep their lists.
_LIST_KEYS = ("segments", "chunks", "transcription", "words", "word_segments")
_OBJECTS = re.compile(r"""\s*(\[\s*)?\{\s*(["'])[^"'\n]*\2\s*:""")
_JSON_LIST = re.compile(r'\s*\[\s*("[^\n]*"\s*,\s*"|\[\s*\d+\s*,)')
_NEXT_OBJECT = re.compile(r"(?m)(?<=\})[ \t]*\n\s*(?=^\{)")
_NUMPY_NUMBER = re.compile(r"np\.float\d+\(([^()]*)\)")
_PRINTED = re.compile(
    r"""\b(Segment|Word)\([^()]{0,80}?start=([\d.]+), end=([\d.]+), (?:text|word)="""
    r"""(?:'((?:\\.|[^'\\])*)'|"([^"]*)")"""
)
_PRINTED_FIELDS = re.compile(r"\w=\d[\d.]*, \w+=")
_HEADER = re.compile(r'(?m)^[\w ()"-]*(?:[,;\t|][\w ()"-]*)+$')
_WRAPPING = re.compile(
    r"\A(?:[ \t]*(?:```\w*|(?://|# )[^\n]*)?\n)+|\n```\s*\Z"
)  # fences and comments
_TITLE_CHARACTERS = 2000
# Numbers may also be sung, so what counts as two times depends on the separator.
_TWO_DECIMALS = re.compile(r"\d+[.,]\d+ *\n *\d+[.,]\d+ *")
_TWO_TIMES = {
    "\t": re.compile(r"\d+([.,]\d+)?\n\d+([.,]\d+)?"),
    ",": re.compile(r"\d+\.\d+ *\n *\d+\.\d+ *|\d+\n[1-9]\d{2,}"),
}
_TIMES_LAST = re.compile(r"(.*),(\d+\.\d+),(\d+\.\d+)")
_CELL_OF_TIME = re.compile(r"(^|[,;|\t])\s?\d+\.\d+\s?([,;|\t]|$)")
_UNREAD = {
    "SubStation Alpha": re.compile(r"\s*\[Script Info\]"),
    "a Praat TextGrid": re.compile(r'\s*File type = "ooTextFile'),
    "XML, such as TTML": re.compile(r"\s*<(\?xml|tt\b)"),
    "RTF": re.compile(r"\s*\{\\rtf"),
    "PDF": re.compile("%PDF-"),
}
_SHORTEST_CUE_MILLISECONDS = 60


def _number(value: object) -> float | None:
    number = parse_number(str(value))
    return number if number is not None and 0 <= number < 1e12 else None


def _json_cue(item: Any) -> Cue:
    if isinstance(item, str):
        return None, None, item
    if isinstance(item, list | tuple):  # faster-whisper's named tuples: …, start, end, text, …
        at = next((at for at, part in enumerate(item) if isinstance(part, str)), 0)
        item = dict(zip(("start", "end", "text"), item[max(at - 2, 0) :], strict=False))
    fields = item if isinstance(item, Mapping) else {}
    text = next((fields[key] for key in _TEXT_KEYS if isinstance(fields.get(key), str)), None)
    if text is None:
        raise InputError(f'is JSON, but has no "text" or "segments" in {quoted(item)}')
    start, end = (_number(fields.get(key, fields.get(f"{key}_time"))) for key in ("start", "end"))
    if isinstance(span := fields.get("timestamp"), list | tuple) and len(span) == 2:
        start, end = map(_number, span)
    elif isinstance(span := fields.get("offsets"), Mapping):
        start, end = ((_number(span.get(key)) or 0) / 1000 for key in ("from", "to"))
    return start, end, text


def _json_cues(document: Any) -> Iterator[Cue]:
    for item in document if isinstance(document, list) else [document]:
        fields = item if isinstance(item, Mapping) else {}
        is_segment = "start" in fields and "text" in fields
        lists = [fields[key] for key in _LIST_KEYS if isinstance(fields.get(key), list)]
        if not is_segment and (any(lists) or (lists and "text" not in fields)):
            yield from map(_json_cue, next(filter(None, lists), ()))
        else:
            yield _json_cue(item)


def _document(text: str) -> Any:
    """Return JSON, JSON Lines as a list, or a result as Python prints it."""
    if re.match(r"\s*(\[\s*)?\{\s*'", text):
        try:
            return ast.literal_eval(_NUMPY_NUMBER.sub(r"\1", text.strip()))
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass  # the JSON reader says where it goes wrong
    lines, count = _NEXT_OBJECT.subn(",\n", text)
    return parse_json(f"[{lines}]" if count else text)


def _in_seconds(cues: Sequence[Cue], unit: str = "") -> list[Cue]:
    """Whisper and whisper.cpp write whole milliseconds in their tables, and do not say so."""
    lengths = [end - start for start, end, _ in cues if start is not None and end is not None]
    are_whole = bool(lengths) and all(length.is_integer() for length in lengths)
    counts_ms = are_whole and statistics.median(lengths) > _SHORTEST_CUE_MILLISECONDS
    rate = UNITS_PER_SECOND.get(unit, 1000 if counts_ms else 1)
    return [(start and start / rate, end and end / rate, text) for start, end, text in cues]


def _table_cues(text: str, header: re.Match[str]) -> list[Cue] | None:
    """Return the rows under a header that names a time and the text; None if it is no header."""
    separator = likely_separators(header[0].count, blank=False)[0]
    keys = [column_key(cell) for cell in split_cells(header[0], separator)]
    start, end = (
        next((key for key in keys if parse_heading(key.removeprefix("word_")).word in words), "")
        for words in (START, END)
    )
    column = next((key for key in _TEXT_KEYS if key in keys), None)
    # "Start, stop" may be sung, but then no row of numbers follows.
    below = text[header.end() :].strip()
    has_times = re.search(r"\d[^\n]?[,;\t|]|[,;\t|][^\n]?\d", below[:_TITLE_CHARACTERS])
    if not (start and (column or end) and (has_times or (column and not below))):
        return None
    if column is None:
        raise InputError(f'is a table of times with no column "text"; it has {", ".join(keys)}')
    # Whisper puts no quotes around a cell, so those in its text are only punctuation.
    plain = text.replace('"', "”") if separator == "\t" else text
    rows = [row for _, row in parse_table(plain, required=[column, start]).rows]
    if rows and rows[0][start] and not re.search(r"\d", rows[0][start] + rows[0].get(end, "")):
        del rows[0]  # a row of units
    cues = [(_number(row[start]), _number(row.get(end)), row[column]) for row in rows]
    return _in_seconds(cues, parse_heading(start).unit)


def _row_cue(line: str, separator: str) -> Cue | None:
    """Return a row that begins with two times, or ends with them as in whisper-timestamped."""
    cells = line.split(separator.strip(" ") or None, 2)  # the words may hold the separator too
    if _TWO_TIMES.get(separator, _TWO_DECIMALS).fullmatch("\n".join(cells[:2])):
        return _number(cells[0]), _number(cells[1]), "".join(cells[2:])
    found = _TIMES_LAST.fullmatch(line) if separator == "," else None
    return found and (_number(found[2]), _number(found[3]), found[1])


def _row_cues(lines: Sequence[str]) -> list[Cue] | None:
    """Return the rows of a table without a header. One line alone may be numbers that are sung."""

    def fit(separator: str) -> bool | None:
        return all(_row_cue(line, separator) for line in lines) or None

    for separator in likely_separators(fit, blank=False) or likely_separators(fit, blank=True):
        cues = [cue for line in lines if (cue := _row_cue(line, separator))]
        if len(lines) > 1 or separator == "\t" or _TIMES_LAST.fullmatch("".join(lines)):
            return _in_seconds(cues)
    return None


def _printed_cues(text: str) -> list[Cue]:
    """Return faster-whisper's segments as Python prints them, or else its words."""
    found = _PRINTED.findall(_NUMPY_NUMBER.sub(r"\1", text))
    return [
        (_number(start), _number(end), one.replace("\\'", "'") or two)
        for kind, start, end, one, two in found
        if kind == found[0][0]
    ]


def _cues(text: str) -> list[Cue] | None:
    if _OBJECTS.match(text) or _JSON_LIST.match(text):
        return list(_json_cues(_document(text)))
    lines = [line.strip(" ") for line in text.split("\n") if line.strip()]
    if found := _printed_cues(text) or _row_cues(lines):
        return found
    if lines and all(map(_PRINTED_FIELDS.search, lines)):
        raise InputError('is a printout of fields; save it as JSON with "start", "end" and "text"')
    for header in _HEADER.finditer(text, 0, _TITLE_CHARACTERS):
        if (cues := _table_cues(text, header)) is not None:
            return cues
    if len(lines) > 1 and all(map(_CELL_OF_TIME.search, lines[1:])):
        raise InputError('is a table of times; head its columns "start", "end" and "text"')
    return None


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * min(seconds, limits.AUDIO_SECONDS)), 60_000)
    return f"{minutes:02d}:{milliseconds / 1000:06.3f}"


def _printed(cues: Sequence[Cue]) -> Iterator[str]:
    """A cue without times, such as a numeral that WhisperX could not align, follows the last."""
    is_timed, end = any(start is not None for start, _, _ in cues), 0.0
    for own_start, own_end, text in cues:
        start = end if own_start is None else own_start
        end = start if own_end is None else own_end
        yield f"[{_clock(start)} --> {_clock(end)}] {' '.join(text.split())}" if is_timed else text


def open_words(source: Path | str) -> str:
    """Return the text of lyrics or of a transcript, which is in a file or is given as it is.

    Raises
    ------
    InputError : it is in a format that is not read, or is JSON or a table that holds no text
    """
    is_file = not isinstance(source, str)
    text = read_text(source, max_bytes=limits.LYRICS_FILE_BYTES) if is_file else str(source)
    if len(text) > limits.LYRICS_FILE_BYTES:
        raise InputError(f"has {len(text):,} characters; the limit is {limits.LYRICS_FILE_BYTES:,}")
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n")
    with located(source if is_file else None):
        for name, sign in _UNREAD.items():
            if sign.match(plain):
                raise InputError(f"is {name}, which is not read; save it as text, LRC or SRT")
        cues = _cues(_WRAPPING.sub("", plain))
    return text if cues is None else "\n".join(_printed(cues))
