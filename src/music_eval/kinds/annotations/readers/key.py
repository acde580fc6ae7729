"""A piece's key: alone, beside other cells, or with the times for which each key holds."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence

import numpy as np

from music_eval.core.errors import InputError, located
from music_eval.core.evidence import Finding
from music_eval.io.cells import filled_lines, is_comment, is_number
from music_eval.io.keys import parse_key
from music_eval.io.rows import Rows
from music_eval.kinds.annotations.readers.intervals import spans

_OTHER_MODE = re.compile(
    r"(.+?)[\s:_-]+(other|dorian|phrygian|lydian|mixolydian|locrian|modal)", re.IGNORECASE
)
_BETWEEN_CELLS = re.compile(r"[,;|\t]|(?<=\d) ")
_NO_KEY = ("silence", "n", "end", "")
_MOST_WORDS = 3  # as in "E flat major"


def _spelled(words: str) -> str:
    """Return a key as mir_eval spells it, which calls every further mode "other"."""
    if words.upper() == "X":
        return "X"
    if modal := _OTHER_MODE.fullmatch(words):
        return f"{str(parse_key(modal[1])).split()[0]} other"
    return str(parse_key(words))


def _key_among(cells: Sequence[str]) -> str:
    """Return the first key in a row, past a file's name and before a confidence or a comment."""
    for first, cell in enumerate(cells):
        words = re.sub(r"(?i)^key:? ", "", " ".join(cells[first:])).replace("/", " / ").split()
        for count in range(min(len(words), _MOST_WORDS), 0, -1) if cell else ():
            rest = words[count:]
            ends_cell = count > 1 and count >= len(cell.split())
            if not rest or ends_cell or rest[0] == "/" or is_number(rest[0].strip("()")):
                with contextlib.suppress(InputError):
                    return _spelled(" ".join(words[:count]))
    return _spelled(" ".join(cells))


def _content(text: str) -> list[tuple[int, str]]:
    return [(number, line) for number, line in filled_lines(text) if not is_comment(line)]


def has_times(text: str) -> bool:
    """Return whether several rows begin with a number, as they do with a time."""
    firsts = (re.split(r"[,;|\s]", line.strip())[0].strip('"') for _, line in _content(text))
    return sum(map(is_number, firsts)) > 1


def read_plain_key(text: str) -> tuple[str, list[Finding]]:
    """Return the key on the last line. Those above it may be titles or a header."""
    lines = _content(text)
    if not lines:
        raise InputError('is empty; expected a key such as "C major"')
    rows = [[cell.strip('" ') for cell in _BETWEEN_CELLS.split(line)] for _, line in lines]
    with located(line=lines[-1][0]):
        key = _key_among(rows[-1])
    others = set()
    for cells in rows[:-1]:
        with contextlib.suppress(InputError):
            others.add(_key_among(cells))
    if others - {key}:
        message = f"lists several keys without times; only the last, {key}, is read"
        return key, [Finding("several_keys", "warning", message)]
    if re.fullmatch("[a-g][#♯b♭]?", " ".join(rows[-1])):
        message = f"names no mode, so it is read as {key}; if a small letter means minor, add that"
        return key, [Finding("no_mode", "warning", message)]
    if re.search("/ *[A-Ga-g]\\b", " ".join(rows[-1][:1])):
        return key, [
            Finding("several_keys", "notice", f"names two keys; the first, {key}, is read")
        ]
    return key, []


def read_timed_key(rows: Rows) -> tuple[str]:
    """Return the key that lasts longest in all."""
    starts, ends = spans(rows)
    lengths = np.diff(starts, append=starts[-1:]) if ends is None else ends - starts
    totals: dict[str, float] = {}
    for line, cells, length in zip(rows.lines, rows.from_column("label"), lengths, strict=True):
        if " ".join(cells).casefold() not in _NO_KEY:
            with located(line=line):
                key = _key_among(cells)
            totals[key] = totals.get(key, 0.0) + length
    if not totals:
        raise InputError('names no key; expected one such as "C major"')
    longest = max(totals, key=totals.__getitem__)
    if len(totals) > 1:
        share = f"{totals[longest]:.4g} of {sum(totals.values()):.4g} s"
        message = f"has {len(totals)} keys; {longest} lasts longest ({share}) and is read"
        if ends is None:
            message += ". The last has no end, so it is not counted"
        rows.remark("several_keys", message, "notice" if ends is not None else "warning")
    return (longest,)
