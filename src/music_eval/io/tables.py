"""Delimited tables as spreadsheets save them: any separator, title rows, decimal commas."""

from __future__ import annotations

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from music_eval.core import limits
from music_eval.core.errors import InputError, quoted
from music_eval.core.text import StrPath, read_text
from music_eval.core.wording import agreeing, counted
from music_eval.io.separators import likely_separators

MOST_TITLE_ROWS = 50
_END = "\uffff"  # put after the last row, where only a quote that was left open takes it in
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|nan|inf(inity)?)", re.IGNORECASE)

Row = tuple[int, dict[str, str]]


@dataclass(frozen=True)
class TextTable:
    """A table's column names, and its non-empty rows as (line, column → trimmed cell)."""

    columns: tuple[str, ...]
    rows: list[Row]
    separator: str
    headings: Mapping[str, str]  # column → its heading as written


def column_key(heading: str) -> str:
    """Return a heading in lower case, with each run of other characters as one ``_``."""
    return re.sub(r"\W+", "_", heading.casefold()).strip("_")


def parse_number(cell: str) -> float | None:
    """Return the number in a cell, with a decimal point or comma; None if there is none.

    A comma is always a decimal mark, so this suits quantities that need no thousands separator.
    """
    text = cell.strip().replace("−", "-").replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) else None


def parse_numbers(cells: Sequence[str]) -> NDArray[np.float64]:
    """Return `parse_number` of each cell, with NaN where there is none."""
    if "_" not in "".join(cells):  # Python alone takes 1_000 for a number
        with contextlib.suppress(ValueError):
            return np.fromiter(map(float, cells), np.float64, len(cells))
    known = {cell: parse_number(cell) for cell in set(cells)}
    return np.array([known[cell] for cell in cells], np.float64)


def _rows(text: str, separator: str, path: StrPath | None) -> Iterator[tuple[int, list[str]]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.JSON_LINE_CHARACTERS))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            trimmed = [cell.strip() for cell in cells]
            if any(trimmed):
                yield line, trimmed
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"cannot be read as a table: {error}", path, line) from None


def parse_table(
    text: str,
    path: StrPath | None = None,
    *,
    required: Collection[str] = (),
    any_of: Collection[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> TextTable:
    """Return the table whose header row has all of `required` and one of `any_of`.

    Headings go through `column_key`, then `aliases` (usual name → ours); an alias gives way to
    a column that has our name already.
    """

    def names_of(cells: list[str]) -> list[str]:
        keys = [column_key(cell) for cell in cells]
        ours = [(aliases or {}).get(key, key) for key in keys]
        return [key if name in keys else name for key, name in zip(keys, ours, strict=True)]

    @cache
    def header(separator: str) -> tuple[int, int, list[str]] | None:
        """The widest row that names what is wanted; of equally wide ones, the first."""
        fitting = (
            (sum(map(bool, names)), -line, names)
            for line, cells in itertools.islice(_rows(text, separator, path), MOST_TITLE_ROWS)
            if set(names := names_of(cells)).issuperset(required)
            and (not any_of or set(names).intersection(any_of))
        )
        return max(fitting, default=None)

    def fit(separator: str) -> tuple[int, int] | None:
        found = header(separator)
        return found[:2] if found else None

    separator = next(iter(likely_separators(fit, blank=False)), ",")
    if (best := header(separator)) is None:
        wanted = ", ".join([*required, *([" or ".join(any_of)] if any_of else [])])
        first = text.strip().partition("\n")[0]
        found = f"the first line is {quoted(first)}" if first else "the file is empty"
        raise InputError(
            f"no header row with the {agreeing(len(required) + bool(any_of), 'column')} "
            f"{wanted}; {found}",
            path,
        )
    _, negated_line, names = best
    for name in filter(None, names):
        if names.count(name) > 1:
            raise InputError(f"two columns mean {quoted(name)}; keep one", path, -negated_line)
    rows = []
    headings: dict[str, str] = {}
    for line, cells in _rows(f"{text}\n{_END}", separator, path):
        if line == -negated_line:
            headings = dict(zip(names, cells, strict=True))
        if line <= -negated_line or (
            len(cells) == len(names)
            and names_of(cells[:1]) == names[:1]
            and names_of(cells) == names
        ):
            continue
        if cells[-1].endswith(_END):
            if cells == [_END]:
                break
            raise InputError("a quote opens here and is never closed", path, line)
        if any(cells[len(names) :]):
            cause = (
                f"has {counted(len(cells), 'cell')} under {counted(len(names), 'heading')}; "
                f"put quotes around a cell that holds {quoted(separator)}"
            )
            raise InputError(cause, path, line)
        pairs = itertools.zip_longest(names, cells[: len(names)], fillvalue="")
        rows.append((line, {name: cell for name, cell in pairs if name}))
    return TextTable(tuple(filter(None, names)), rows, separator, headings)


def read_table(
    path: StrPath,
    *,
    required: Collection[str] = (),
    any_of: Collection[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> TextTable:
    """Return the table in a user's file; see `parse_table`."""
    return parse_table(read_text(path), path, required=required, any_of=any_of, aliases=aliases)
