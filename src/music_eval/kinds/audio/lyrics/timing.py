"""The times in a text: LRC stamps, and the cues of SRT, WebVTT and Whisper's own output."""

from __future__ import annotations

import bisect
import html
import re
from dataclasses import dataclass, replace

# As in 01:02.50. Some LRC editors write 01:02:50 for that, so hours need a fraction after them.
_CLOCK = r"(?:\d{1,2}:(?=\d\d:\d\d[.,]))?\d{1,3}:\d{1,2}(?:[.,:]\d{1,3})?"
_STAMP = re.compile(rf"\[({_CLOCK})\]")
_LEADING_STAMPS = re.compile(rf"(?:\s*\[{_CLOCK}\])+")
_CUE = re.compile(rf"\s*\[?({_CLOCK}) *--?> *({_CLOCK})(?:\](.*)|.*)")
_OFFSET = re.compile(r"\[offset: *([+-]?\d{1,9}) *\]", re.IGNORECASE)
# Line breaks that came through a web page, or through one round of escaping too many.
_WRITTEN_BREAK = re.compile(r"<br ?/?>|(?:\\r)?\\n", re.IGNORECASE)
_BEFORE_STAMP = re.compile(rf"(?<=[^\]\s])\s*(?=\[{_CLOCK}\])")
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")  # some recognisers colour words by confidence
# What comes along when a page of the lyrics site Genius is copied.
_PAGE_TEXT = re.compile(
    r"^\d+ Contributors?.{0,300}?Lyrics"
    r"|You might also like(?=[A-Z\[\d]|$)|(?:\d[\d.]{0,5}K?)?Embed$"
)
_ENTITY = re.compile(r"&#?\w{1,8};")


@dataclass(frozen=True)
class Row:
    """A line without its times, but with all other markup."""

    number: int
    text: str
    start_seconds: float | None = None
    end_seconds: float | None = None


def _seconds(clock: str) -> float:
    parts = clock.replace(",", ".").split(":")
    if len(parts) == 3 and "." not in parts[2]:
        parts = [parts[0], f"{parts[1]}.{parts[2]}"]
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))


def _written_rows(text: str) -> list[Row]:
    rows = [
        Row(number, _ENTITY.sub(lambda entity: html.unescape(entity[0]), part))
        for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1)
        for part in _WRITTEN_BREAK.split(_PAGE_TEXT.sub("", _COLOUR_CODE.sub("", line)))
    ]
    stamped = [row for row in rows if _STAMP.search(row.text)]
    if len(stamped) != 1:  # stamps inside such lines time single words
        return rows
    return [replace(row, text=part) for row in rows for part in _BEFORE_STAMP.split(row.text)]


def _subtitles(rows: list[Row]) -> list[Row]:
    """Return the text of each cue. Headers, notes and cue numbers stand outside the cues."""
    found, span = [], None
    for row, after in zip(rows, [*rows[1:], Row(0, "")], strict=True):
        if cue := _CUE.fullmatch(row.text):
            span = _seconds(cue[1]), _seconds(cue[2])
            if cue[3]:
                found.append(Row(row.number, cue[3], *span))
        elif not row.text.strip():
            span = None
        elif span and not (row.text.strip().isdigit() and _CUE.fullmatch(after.text)):
            found.append(Row(row.number, row.text, *span))
    return found


def _lrc(rows: list[Row], earlier_seconds: float) -> list[Row]:
    """Return a row for each stamp, in order of time. One without a stamp keeps its place."""
    placed, place = [], 0.0
    for row in rows:
        if stamps := _LEADING_STAMPS.match(row.text):
            times = [max(_seconds(at) - earlier_seconds, 0.0) for at in _STAMP.findall(stamps[0])]
            text, place = row.text[stamps.end() :], min(times)
            placed += [(time, Row(row.number, text, time)) for time in times]
        else:
            placed.append((place, row))
    placed.sort(key=lambda pair: pair[0])
    starts = [time for time, _ in placed]
    return [
        replace(row, end_seconds=starts[later])
        if row.start_seconds is not None and (later := bisect.bisect(starts, time)) < len(starts)
        else row
        for time, row in placed
    ]


def timed_rows(text: str) -> list[Row]:
    """Return the rows of a text in the order in which they are sung."""
    rows = _written_rows(text)
    if any(_CUE.fullmatch(row.text) for row in rows):
        return _subtitles(rows)
    offset = _OFFSET.search(text)
    return _lrc(rows, int(offset[1]) / 1000 if offset else 0.0)
