"""The numbers that pandas and R put beside a table's rows and above its columns."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Sequence

from music_eval.io.headings import Schema
from music_eval.io.tables import parse_number

_FEWEST_ROWS = 3
_LOWEST_HZ = 20
_MOST_BEATS_IN_A_BAR = 32
_USUAL_SPREAD_SECONDS = 2


def counts_rows(rows: Sequence[Sequence[str]], first: int) -> bool:
    """Return whether the first cells count the rows, from `first`."""
    return all(row and parse_number(row[0]) == at for at, row in enumerate(rows, first))


def has_bare_index(rows: Sequence[Sequence[str]], schema: Schema) -> bool:
    """Return whether the first column numbers the rows and the second holds their times.

    Music may have an event on every whole second, so the rows must also make no sense as they are.
    """
    if schema.order[0] != "start" or len(rows) < _FEWEST_ROWS:
        return False
    has_ends = schema.order[1] == "end"
    if not (counts_rows(rows, 0) or counts_rows(rows, 1)) or any(
        len(row) <= schema.numbers + has_ends for row in rows
    ):
        return False
    times = [time for row in rows if (time := parse_number(row[1])) is not None]
    rises = all(a <= b for a, b in itertools.pairwise(times)) and len(set(times)) > 1
    if len(times) < len(rows) or not rises:
        return False
    is_whole = all(
        row[1].isdecimal() or (time.is_integer() and not row[0].isdecimal())
        for time, row in zip(times, rows, strict=True)
    )
    if is_whole and times[-1] <= len(rows) + _MOST_BEATS_IN_A_BAR:  # it may count beats
        return False
    if has_ends and [parse_number(row[2]) for row in rows[:-1]] == times[1:]:
        return True  # each row ends in its third cell where the next one starts in its second
    if has_ends:  # as ends, times would fall ever further behind the row numbers, or run ahead
        lengths = [time - at for at, time in enumerate(times, int(counts_rows(rows, 1)))]
        return not 0 <= statistics.median(lengths) <= lengths[0] + _USUAL_SPREAD_SECONDS
    return schema.order[1] != "pitch" or times[0] < _LOWEST_HZ


def has_numbered_columns(rows: Sequence[Sequence[str]], schema: Schema) -> bool:
    """Return whether the first row is 0, 1, 2 and so on, and cannot be a row of this schema."""
    if len(rows) < 2 or len(rows[0]) < 2 or list(rows[0]) != [*map(str, range(len(rows[0])))]:
        return False
    if "pitch" in schema.roles:
        return True
    following = parse_number(rows[1][0]) if rows[1] else None
    return "end" in schema.roles and following is not None and following < 1
