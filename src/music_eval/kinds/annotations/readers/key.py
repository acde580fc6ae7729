"""A piece's key: alone, beside other cells, or with the times for which each key holds."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence

import numpy as np

from music_eval.core.errors import InputError, located, quoted
from music_eval.core.evidence import Finding
from music_eval.io.cells import filled_lines, is_comment, is_number, split_cells
from music_eval.io.keys import parse_key
from music_eval.io.rows import Rows
from music_eval.io.separators import BLANK, MARKS, likely_separators
from music_eval.kinds.annotations.readers.intervals import spans

_OTHER_MODE = re.compile(
    r"(.+?)[\s:_-]+(other|dorian|phrygian|lydian|mixolydian|locrian|modal)", re.IGNORECASE
)
_INSIDE_A_CELL = re.compile(r"(?<=\d) |(?<=major|minor)[,;|]", re.IGNORECASE)
_NO_KEY = ("silence", "n", "end", "")
_DECLINED = re.compile(r"\W+|n/?a|nan|none|null|unknown|unclear|atonal|no key", re.IGNORECASE)
_AROUND_A_KEY = re.compile(r"^key:? | \(?\d[\d.]*\)?( .*)?$", re.IGNORECASE)
_TONIC = re.compile("[A-Ga-g][#♯b♭]?")
_MOST_CELLS = 3  # as in "E flat major"


def _spelled(words: str) -> str:
    """Return a key as mir_eval spells it, which calls every further mode "other"."""
    if words.upper() == "X":
        return "X"
    if modal := _OTHER_MODE.fullmatch(words):
        return f"{str(parse_key(modal[1])).split()[0]} other"
    return str(parse_key(words))


def _first_named(text: str) -> str:
    """Return the first of keys such as ``c / c# minor``, where the tonics share one mode."""
    first, *others = (part.strip() for part in _AROUND_A_KEY.sub("", text).split("/"))
    modes = (other.partition(" ")[2] for other in others if _TONIC.fullmatch(first))
    return _spelled(f"{first} {next(filter(None, modes), '')}".strip())


def _keys_at(cells: Sequence[str]) -> Iterator[tuple[int, str]]:
    """Yield each key that fills whole cells, and where it starts. A comment never does."""
    at = 0
    while at < len(cells):
        for count in range(_MOST_CELLS, 0, -1):
            with contextlib.suppress(InputError):
                yield at, _first_named(" ".join(cells[at : at + count]))
                break
        at += count


def _key_among(row: Sequence[str]) -> str:
    """Return the key in a row, past a file's name and before a confidence or a comment."""
    cells = list(filter(None, row))
    found = list(_keys_at(cells))
    before = cells[: found[0][0]] if found else cells
    if declined := next(filter(_DECLINED.fullmatch, before), None):
        raise InputError(f'names no key: found {quoted(declined)}, and not one such as "C major"')
    keys = list(dict.fromkeys(key for _, key in found))
    if before and len(keys) > 1:
        raise InputError(f"names both {keys[0]} and {keys[1]}; keep one, or put it first")
    return keys[0] if keys else _spelled(" ".join(cells))


def _cells(line: str) -> list[str]:
    """Split a line at its tabs, or else so that its answer comes soonest, before any comment."""
    if "\t" in line.strip():
        return split_cells(line, "\t")

    def split(separator: str) -> list[str]:
        cells = split_cells(line, separator)
        return [part.strip('" ') for cell in cells for part in _INSIDE_A_CELL.split(cell)]

    def fit(separator: str) -> tuple[int, int]:
        cells = split(separator)
        declined = (at for at, cell in enumerate(cells) if _DECLINED.fullmatch(cell))
        first = min([*declined, *(at for at, _ in _keys_at(cells)), len(cells)])
        return -len(separator.join(cells[:first]) if first < len(cells) else line), len(cells)

    return split(likely_separators(fit, blank=False)[0])


def _content(text: str) -> list[tuple[int, str]]:
    return [(number, line) for number, line in filled_lines(text) if not is_comment(line)]


def has_times(text: str) -> bool:
    """Return whether several rows begin with a number, as they do with a time."""
    lines = [line for _, line in _content(text)]
    return any(
        sum(is_number(split_cells(line, separator)[0]) for line in lines) > 1
        for separator in (BLANK, *MARKS)
    )


def read_plain_key(text: str) -> tuple[str, list[Finding]]:
    """Return the key on the last line. Those above it may be titles or a header."""
    lines = _content(text)
    if not lines:
        raise InputError('is empty; expected a key such as "C major"')
    rows = [_cells(line) for _, line in lines]
    with located(line=lines[-1][0]):
        key = _key_among(rows[-1])
    others = set()
    for cells in rows[:-1]:
        with contextlib.suppress(InputError):
            others.add(_key_among(cells))
    if others - {key}:
        message = f"lists several keys without times; only the last, {key}, is read"
        return key, [Finding("several_keys", "warning", message)]
    if _TONIC.fullmatch(alone := " ".join(rows[-1])) and alone.islower():
        message = f"names no mode, so it is read as {key}; if a small letter means minor, add that"
        return key, [Finding("no_mode", "warning", message)]
    if re.search("/ *[A-Ga-g]\\b", " ".join(rows[-1][:1])):
        message = f"names several keys, {quoted(rows[-1][0])}; the first, {key}, is read"
        return key, [Finding("several_keys", "notice", message)]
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
