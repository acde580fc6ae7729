"""Rows that begin with numbers and have no fixed header: MIREX notes, beats, chord labels."""

from __future__ import annotations

from music_eval.core.errors import InputError, quoted
from music_eval.formats.tables import parse_number

# None is any blank space. It comes before the comma, which is then a decimal mark.
_SEPARATORS = (";", None, ",", "|")
_LINES_SAMPLED = 200
_MOST_TITLE_ROWS = 5

NumberRow = tuple[int, list[float], list[str]]


def _split(line: str, separator: str | None, numbers: int) -> tuple[list[float], list[str]] | None:
    cells = [cell.strip().strip('"') for cell in line.split(separator)]
    leading = [value for value in map(parse_number, cells[:numbers]) if value is not None]
    return (leading, list(filter(None, cells[numbers:]))) if len(leading) == numbers else None


def _is_damaged_row(line: str, first_row: str, separator: str | None) -> bool:
    """Return whether a would-be title has numbers just where a row has, but for its first cell."""
    here, there = (
        [parse_number(cell.strip().strip('"')) is not None for cell in own.split(separator)[1:]]
        for own in (line, first_row)
    )
    return any(here) and here == there


def content_lines(text: str) -> list[tuple[int, str]]:
    """Return (line number, line) for each line that is neither blank nor a ``#`` comment."""
    numbered = enumerate((line.strip() for line in text.split("\n")), 1)
    return [(n, line) for n, line in numbered if line.strip(',;|" \t') and line[0] != "#"]


def number_rows(text: str, numbers: int, layout: str) -> list[NumberRow]:
    """Return (line, its first `numbers` numbers, its other cells), past any title or header.

    `layout` describes a row for the error message.
    """
    lines = content_lines(text)
    sample = [line for _, line in lines[:_LINES_SAMPLED]]
    separator = max(
        _SEPARATORS, key=lambda s: sum(bool(_split(line, s, numbers)) for line in sample)
    )
    rows: list[NumberRow] = []
    for position, (number, line) in enumerate(lines):
        if cells := _split(line, separator, numbers):
            rows.append((number, *cells))
        elif rows or position >= _MOST_TITLE_ROWS or line.lstrip('"-+.')[:1].isdigit():
            raise InputError(f"expected {layout}, found {quoted(line)}", line=number)
    if lines and not rows:
        raise InputError(f"expected {layout}, found {quoted(lines[0][1])}", line=lines[0][0])
    if titles := lines[: len(lines) - len(rows)]:
        number, line = titles[-1]
        if _is_damaged_row(line, lines[len(titles)][1], separator):
            cause = f"expected {layout}, found {quoted(line)}; if it is a title, start it with #"
            raise InputError(cause, line=number)
    return rows


def more_numbers(row: NumberRow, layout: str) -> list[float]:
    """Return the cells after a row's first numbers, which must be numbers too."""
    values = [value for value in map(parse_number, row[2]) if value is not None]
    if len(values) < len(row[2]):
        raise InputError(f"expected {layout}, found {quoted(' '.join(row[2]))}", line=row[0])
    return values
