"""CSV in which users' text cannot run as a spreadsheet formula."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache

from music_eval.reports.sections import CellValue, DataTable

# Spreadsheets trim blanks before they look for a formula's first sign.
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")


# A long table repeats its names and labels in row after row.
@lru_cache(maxsize=1024)
def _text_cell(value: str) -> str:
    text = value.replace('"', '""').replace("\0", "\\x00")
    return f'"\'{text}"' if _FORMULA.match(value) else f'"{text}"'


def _cell(value: CellValue | Decimal) -> str:
    if isinstance(value, str):
        return _text_cell(value)
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value)


def csv_line(cells: Iterable[CellValue | Decimal]) -> str:
    """Return one record. Text is quoted, numbers keep every digit, and None is left empty."""
    return ",".join(map(_cell, cells)) + "\r\n"


def csv_text(table: DataTable) -> str:
    """Return a table as CSV, without its caption."""
    return "".join(map(csv_line, [table.columns, *table.rows]))


def records_csv(records: Callable[[], Iterable[Mapping[str, CellValue]]]) -> Iterator[str]:
    """Yield the lines of flat dicts, which are gone through twice: first for the columns."""
    columns = list(dict.fromkeys(key for record in records() for key in record))
    yield csv_line(columns)
    for record in records():
        yield csv_line(map(record.get, columns))
