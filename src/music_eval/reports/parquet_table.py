"""Flat rows as a Parquet file, in which each column has one type."""

from __future__ import annotations

import contextlib
import itertools
import os
import struct
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from music_eval.core.extras import require
from music_eval.core.files import atomic_open
from music_eval.core.text import StrPath

SCHEMA_VERSION = 1
# It stands in the file's footer, and tells our files from the user's.
_MARK = "music-eval rows"
_GROUP_ROWS = 5000
_LARGEST_INTEGER = 2**63 - 1


def _kind(value: object) -> type:
    if isinstance(value, bool):
        return bool
    if isinstance(value, int):
        return int if abs(value) <= _LARGEST_INTEGER else str
    return float if isinstance(value, float) else str


def _column_type(kinds: set[type]) -> type:
    """A column that has no value at all is a measure that every case lacks."""
    if len(kinds) == 1:
        return next(iter(kinds))
    return str if str in kinds else float


def _cell(value: Any, kind: type) -> object:
    if value is None or kind is not str:
        return None if value is None else kind(value)
    return str(value).encode(errors="backslashreplace").decode()


def write_parquet(path: StrPath, records: Callable[[], Iterable[Mapping[str, object]]]) -> None:
    """Write flat dicts, which are gone through twice: first for the columns and their types."""
    arrow = require("pyarrow", "data", "--parquet")
    parquet = require("pyarrow.parquet", "data", "--parquet")
    found: dict[str, set[type]] = {}
    for record in records():
        for name, value in record.items():
            kinds = found.setdefault(name, {str} if name in ("prompt", "path", "sha256") else set())
            if value is not None:
                kinds.add(_kind(value))
    columns = {name: _column_type(kinds) for name, kinds in found.items()}
    types = {bool: arrow.bool_(), int: arrow.int64(), float: arrow.float64(), str: arrow.string()}
    fields = [(_cell(name, str), types[kind]) for name, kind in columns.items()]
    schema = arrow.schema(fields, {_MARK: str(SCHEMA_VERSION)})
    rows = ([_cell(row.get(name), kind) for name, kind in columns.items()] for row in records())
    with atomic_open(path, binary=True) as file, parquet.ParquetWriter(file, schema) as writer:
        while group := list(itertools.islice(rows, _GROUP_ROWS)):
            writer.write_table(
                arrow.table(list(map(list, zip(*group, strict=True))), schema=schema)
            )


def is_our_parquet(path: StrPath) -> bool:
    """Return whether `write_parquet` wrote a file."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file:
                file.seek(-8, os.SEEK_END)
                size, magic = struct.unpack("<I4s", file.read(8))
                file.seek(-8 - size, os.SEEK_END)
                return magic == b"PAR1" and _MARK.encode() in file.read(size)
    return False
