"""The times in a text: LRC stamps, and the cues of SRT, WebVTT and Whisper's own output."""

from __future__ import annotations

import bisect
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

# As in 01:02.50. Some LRC editors write 01:02:50 for that, so hours need a fraction after them.
_CLOCK = r"(?:\d{1,2}:(?=\d\d:\d\d[.,]))?\d{1,3}:\d{1,2}(?:[.,:]\d{1,3})?"
_STAMP = re.compile(rf"\[({_CLOCK})\]")
_LEADING_STAMPS = re.compile(rf"(?:\s*\[{_CLOCK}\])+")
_CUE_TIME = rf"{_CLOCK}|\d{{1,6}}(?:\.\d+)?s|\d{{1,6}}\.\d+"  # faster-whisper prints 4.60s
_CUE = re.compile(rf"\s*\[?({_CUE_TIME}) *--?> *({_CUE_TIME})(?:\](.*)|.*)")
_HIGHLIGHT = re.compile(r"<(u|font)\b[^<>]{0,99}>[^<]*")
_HIGHLIGHT_TAGS = re.compile(r"</?(u|font)\b[^<>]{0,99}>")
_ROLLING_TAGS = re.compile(r"</?c\b[^<>]{0,99}>|<[\d:.]+>")
_LRC_MARK = re.compile(rf"^\[[a-z]+:.*\]$|[<\[]{_CLOCK}[>\]]")  # a header, or a word's time
_OFFSET = re.compile(r"\[offset: *([+-]?\d{1,9}) *\]", re.IGNORECASE)
# Line breaks that came through a web page, or through one round of escaping too many.
_WRITTEN_BREAK = re.compile(r"<br ?/?>|(?:\\r)?\\n", re.IGNORECASE)
_BEFORE_STAMP = re.compile(rf"(?<=[^\]\s])\s*(?=\[{_CLOCK}\])")
# Some recognisers colour words by confidence, and whisper.cpp says who speaks.
_ADDED = re.compile(r"\x1b\[[\d;]*m|\(speaker [\d?]\)")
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
    parts = clock.removesuffix("s").replace(",", ".").split(":")
    if len(parts) == 3 and "." not in parts[2]:
        parts = [parts[0], f"{parts[1]}.{parts[2]}"]
    return sum(float(part) * 60**place for place, part in enumerate(reversed(parts)))


def _written_rows(text: str) -> list[Row]:
    rows = [
        Row(number, _ENTITY.sub(lambda entity: html.unescape(entity[0]), part))
        for number, line in enumerate(text.removeprefix("\ufeff").splitlines(), 1)
        for part in _WRITTEN_BREAK.split(_PAGE_TEXT.sub("", _ADDED.sub("", line)))
    ]
    stamped = [row for row in rows if _STAMP.search(row.text)]
    if len(stamped) != 1:  # stamps inside such lines time single words
        return rows
    return [replace(row, text=part) for row in rows for part in _BEFORE_STAMP.split(row.text)]


def _cues(rows: list[Row]) -> list[list[Row]]:
    """Return the rows of each cue. Headers, notes and cue numbers stand outside the cues."""
    found: list[list[Row]] = []
    span = None
    for row, after in zip(rows, [*rows[1:], Row(0, "")], strict=True):
        if cue := _CUE.fullmatch(row.text):
            span = _seconds(cue[1]), _seconds(cue[2])
            found.append([Row(row.number, cue[3], *span)] if cue[3] else [])
        elif not row.text or (not row.text.strip() and found and found[-1]):
            span = None  # YouTube opens a cue with a row of one space
        elif span and not (row.text.strip().isdigit() and _CUE.fullmatch(after.text)):
            found[-1] += [Row(row.number, row.text, *span)] if row.text.strip() else []
    return list(filter(None, found))


def _letters(text: str) -> str:
    """WhisperX puts spaces between Chinese characters only while one is highlighted."""
    return "".join(_HIGHLIGHT_TAGS.sub("", text).split())


def _highlights_joined(cues: list[list[Row]]) -> Iterator[list[Row]]:
    """Yield once a line that is shown again for each word. It starts anew where the mark does."""
    shown: list[Row] = []
    letters, reached = "", 0  # its text, and how much of that has been highlighted
    for cue in cues:
        text = " ".join(row.text for row in cue)
        own_letters, mark = _letters(text), _HIGHLIGHT.search(text)
        place = len(_letters(text[: mark.end()])) if mark else 0
        goes_on = place > reached if mark else 0 < reached < len(letters)
        if own_letters == letters and reached and goes_on:
            shown = [replace(row, end_seconds=cue[0].end_seconds) for row in shown]
            reached = max(reached, place)
            continue
        yield shown
        shown = [replace(row, text=_HIGHLIGHT_TAGS.sub("", row.text)) for row in cue]
        letters, reached = own_letters, place
    yield shown


def _rolled_once(rows: list[Row]) -> Iterator[Row]:
    """Leave out the lines that rolling captions show again. A new line has times on its words."""
    last = ""
    for row in rows:
        text = _ROLLING_TAGS.sub("", row.text)
        if text != row.text or text.strip() != last:
            yield replace(row, text=text)
        last = text.strip()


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
    if "->" in text and any(_CUE.fullmatch(row.text) for row in rows):
        rows = [row for cue in _highlights_joined(_cues(rows)) for row in cue]
        return list(_rolled_once(rows)) if "><c>" in text else rows
    offset = _OFFSET.search(text)
    return _lrc(rows, int(offset[1]) / 1000 if offset else 0.0)


def without_times(text: str) -> str:
    """Return the lines of a timed text in order, for people to read. Other text stays as it is."""
    rows = timed_rows(text)
    if all(row.start_seconds is None for row in rows):
        return text
    return "\n".join(_LRC_MARK.sub("", row.text).strip() for row in rows)
