"""Splitting text whose separator nobody states into cells."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from music_eval.io.separators import BLANK, likely_separators
from music_eval.io.tables import parse_number

_MOST_SHAPES = 1000
_MOST_LINES_OF_A_CELL = 20
_UNEVEN = (" ", "\t\t", "\n\t", "\t\n")
_ZEROS = str.maketrans("123456789", "0" * 9)
_DIGITS = re.compile(r"\d+")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z][A-Z/0]+[!?])(?![^\s,;|])")

Line = tuple[int, str]


def is_comment(line: str) -> bool:
    """Return whether a line is a ``#`` comment. A spreadsheet's ``#DIV/0!`` is a lost value."""
    text = line.lstrip()
    return text.startswith("#") and not _SPREADSHEET_ERROR.match(text)


def is_number(cell: str) -> bool:
    return parse_number(cell) is not None


def _quotes_joined(lines: Sequence[str]) -> Iterator[Line]:
    at = 0
    while at < len(lines):
        line, stop = lines[at], at + 1
        if '"' in line and line.count('"') % 2 and not is_comment(line):
            for later in range(stop, min(len(lines), at + _MOST_LINES_OF_A_CELL)):
                if lines[later][:1].isdigit():
                    break
                if lines[later].count('"') % 2:
                    line, stop = " ".join(lines[at : later + 1]), later + 1
                    break
        yield at + 1, line
        at = stop


def filled_lines(text: str) -> list[Line]:
    """Return (line number, line) for lines with content; a quoted cell may span several."""
    lines = text.split("\n")
    numbered = _quotes_joined(lines) if '"' in text else enumerate(lines, 1)
    return [line for line in numbered if line[1].strip().strip(',;|" \t')]


def _split_blank(line: str, keep_empty: bool) -> list[str]:
    if "\t" not in line:
        return [cell.strip('"') for cell in line.split()]
    cells = []
    for part in line.split("\t"):
        words = part.split()
        if len(words) > 1 and is_number(words[0]):
            cells += words
        elif words or keep_empty:
            cells.append(" ".join(words).strip('"'))
    return cells


def split_cells(line: str, separator: str, *, keep_empty: bool = False) -> list[str]:
    """Return a line's trimmed cells. Between tabs, text keeps its spaces."""
    if separator == BLANK:
        return _split_blank(line, keep_empty)
    if '"' in line and len(line) < csv.field_size_limit():
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


class SplitOnDemand(Sequence[list[str]]):
    """The cells of lines whose numbers have been parsed already, and which few readers ask for."""

    def __init__(self, lines: Sequence[str], separator: str) -> None:
        self._lines, self._separator = lines, separator

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return SplitOnDemand(self._lines[at], self._separator)
        return split_cells(self._lines[at], self._separator)

    def __iter__(self) -> Iterator[list[str]]:
        return iter(self._rows)

    @cached_property
    def _rows(self) -> list[list[str]]:
        return split_rows(self._lines, self._separator)


def split_rows(lines: Sequence[str], separator: str) -> list[list[str]]:
    """Return the cells of each line.

    Tabs in a row may only align columns. They enclose an empty cell if another line has as many
    tabs and more cells.
    """
    text = "\n".join(["", *lines, ""])
    if text.isascii() and '"' not in text:  # programs write such rows, by the million
        if separator != BLANK and " " not in text and "\t" not in text:
            return [line.split(separator) for line in lines]
        if separator == BLANK and ("\t" not in text or not any(map(text.__contains__, _UNEVEN))):
            return [line.split() for line in lines]
    rows = [split_cells(line, separator) for line in lines]
    if separator == BLANK:
        tabs = [line.count("\t") for line in lines]
        most = dict(sorted(set(zip(tabs, map(len, rows), strict=True))))
        for at, count in enumerate(tabs):
            if count and len(rows[at]) < most[count]:
                rows[at] = split_cells(lines[at], separator, keep_empty=True)
    return rows


def number_separators(lines: Sequence[str], numbers: int) -> dict[str, int]:
    """Return the separators that find the most numbers, each with a row's usual count of cells.

    Every line has a vote. Lines that differ only in their digits are split once.
    """
    text = "\n".join(lines)
    counted: Counter[str] = Counter()
    for line, count in Counter(text.translate(_ZEROS).split("\n")).items():
        counted[_DIGITS.sub("0", line)] += count
    shapes = counted.most_common(_MOST_SHAPES)
    widths = {}

    def fit(separator: str) -> tuple[int, int] | None:
        if separator != BLANK and separator not in text:
            return None
        whole_rows = digit_groups = 0
        lengths: Counter[int] = Counter()
        for shape, count in shapes:
            cells = split_cells(shape, separator)
            found = [cell for cell in cells if is_number(cell) and not cell.endswith(",")]
            digit_groups += count * "".join(found).count("0")
            if len(found) >= numbers:
                whole_rows += count
                lengths[len(cells)] += count
        widths[separator] = max(lengths, key=lengths.__getitem__, default=0)
        return whole_rows, digit_groups

    return {separator: widths[separator] for separator in likely_separators(fit, blank=True)}
