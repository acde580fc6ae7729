"""A benchmark's table, from CSV, Parquet, JSON or any iterable of rows."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from music_eval.core.errors import InputError, os_cause, quoted
from music_eval.core.extras import require
from music_eval.core.json_input import read_records
from music_eval.core.records import Fields
from music_eval.core.text import StrPath, file_size, is_path, read_text
from music_eval.io.tables import parse_table
from music_eval.kinds.questions.mmau import is_mmau_row

TableSource = StrPath | Iterable[Mapping[str, object]]


@dataclass(frozen=True)
class BenchmarkTable:
    """Rows with their line (or row) numbers. `benchmark` is muchomusic, mustbench or mmau."""

    benchmark: str
    rows: list[tuple[int, Fields]]
    path: str | None


def _parquet_rows(path: StrPath) -> list[Mapping[str, object]]:
    parquet = require("pyarrow.parquet", "qa", "a Parquet table")
    try:
        names = [name for name in parquet.read_schema(path).names if name != "audio"]
        return parquet.read_table(path, columns=names).to_pylist()
    except (OSError, ValueError, NotImplementedError) as error:
        raise InputError(f"cannot be read as Parquet: {error}", path) from None


def _file_rows(path: StrPath) -> list[Any]:
    file_size(path)
    try:
        with open(path, "rb") as file:
            if file.read(4) == b"PAR1":
                return numbered_rows(_parquet_rows(path))
    except OSError as error:
        raise InputError(os_cause(error), path) from None
    text = read_text(path)
    if text.lstrip()[:1] in ("[", "{"):
        return read_records(path)
    return parse_table(text, path, required=("question",)).rows


def numbered_rows(rows: Any) -> list[tuple[int, Fields]]:
    """Return a DataFrame's rows, or those of any iterable, counted from 1."""
    if hasattr(rows, "iloc"):  # its NaN is a gap, and must not become the text "nan"
        rows = rows.astype(object).where(rows.notna(), None).to_dict("records")
    numbered = list(enumerate(rows, 1))
    for number, row in numbered:
        if not isinstance(row, Mapping):
            raise InputError(f"row {number} needs named columns, found {quoted(row)}")
    return numbered


def read_benchmark_table(source: TableSource) -> BenchmarkTable:
    """Return a table's rows, and which benchmark its columns belong to."""
    path = os.fspath(source) if is_path(source) else None
    rows = numbered_rows(source) if path is None else _file_rows(path)
    if not rows:
        raise InputError("a benchmark table needs rows with named columns", path)
    columns = rows[0][1].keys()
    if {"question", "correct_answer"} <= columns:
        return BenchmarkTable("muchomusic", rows, path)
    if is_mmau_row(rows[0][1]):
        return BenchmarkTable("mmau", rows, path)
    if {"question", "task"} <= columns:
        return BenchmarkTable("mustbench", rows, path)
    raise InputError(
        'is not the table of MuChoMusic (with "correct_answer"), MusTBench (with "task"), '
        'or MMAU or MMAR (with "choices")',
        path,
    )
