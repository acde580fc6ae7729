"""Parquet in Hugging Face's layout: a column of ``{bytes, path}``, beside any others."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any

import numpy as np

from music_eval.core.errors import InputError, quoted
from music_eval.core.extras import require
from music_eval.core.kind import Skipped
from music_eval.core.text import file_size
from music_eval.io.datasets.places import is_remote, reading
from music_eval.io.datasets.shard import MOST_MEMBER_BYTES, TOO_LARGE, Member, Row, Shard

SUFFIXES = (".parquet",)
_BATCH_ROWS = 4
_BUFFER_BYTES = 1 << 18
_REVISITED_BYTES = 64 << 20


def _arrow(module: str = "") -> Any:
    return require(f"pyarrow{module}", "data", "a Parquet file")


def _table(file: IO[bytes]) -> Any:
    return _arrow(".parquet").ParquetFile(
        file, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
    )


class _ColumnReader:
    """Goes forward through one column, a few rows at a time, however large its groups are."""

    def __init__(self, table: Any, column: str, shard: Shard) -> None:
        self._table, self._column, self._shard = table, column, shard
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        self._starts = np.cumsum([0, *(group.num_rows for group in groups)])
        self._group, self._first = -1, 0
        self._batch: Any = ()

    def _rows_to_hold(self, group: int) -> int:
        facts = self._table.metadata.row_group(group)
        fitting: int = facts.num_rows * _REVISITED_BYTES // max(facts.total_byte_size, 1)
        return max(_BATCH_ROWS, min(fitting, facts.num_rows))

    def _cell(self, row: int) -> Any:
        group = int(np.searchsorted(self._starts, row, "right")) - 1
        if group != self._group or row < self._first:
            # A page asks for the worst cases first, and each step back reads a group anew.
            rows = self._rows_to_hold(group) if row < self._first else _BATCH_ROWS
            self._group, self._first, self._batch = group, int(self._starts[group]), ()
            self._batches = self._table.iter_batches(
                rows, [group], [self._column], use_threads=False
            )
        while row >= self._first + len(self._batch):
            self._first += len(self._batch)
            self._batch = next(self._batches).column(0)
        return self._batch[row - self._first].as_py()

    def _named_file(self, path: str) -> bytes:
        """``Dataset.to_parquet`` leaves local audio where it is. A remote table may name none."""
        if self._shard.stamp is None or is_remote(path):
            raise InputError(f"holds only the path {quoted(path)}; embed the audio in the table")
        place = os.path.join(os.path.dirname(self._shard.address), path)
        if not os.path.isfile(place):
            raise InputError(f"holds only the path {quoted(path)}, and no such file is here")
        if file_size(place) > MOST_MEMBER_BYTES:
            raise InputError(TOO_LARGE)
        with open(place, "rb") as file:
            return file.read()

    def __call__(self, row: int) -> Any:
        cell = self._cell(row)
        parts = (
            cell if isinstance(cell, dict) else {"path" if isinstance(cell, str) else "bytes": cell}
        )
        if parts.get("bytes") is not None:
            return parts["bytes"]
        if parts.get("array") is not None and parts.get("sampling_rate"):
            return np.array(parts["array"], np.float64).T, parts["sampling_rate"]
        if parts.get("path"):
            return self._named_file(parts["path"])
        raise InputError("has no audio")


class ParquetCell(Member):
    __slots__ = ("column",)

    def __init__(self, shard: Shard, row: int, column: str) -> None:
        super().__init__(shard, row)
        self.column = column

    def place(self) -> tuple[object, object]:
        return self.column, self.part

    def reader(self, file: IO[bytes]) -> Callable[[int], Any]:
        return _ColumnReader(_table(file), self.column, self.shard)


def _features(schema: Any) -> Mapping[str, Mapping[str, Any]]:
    """Return what `datasets` says of each column, such as the names of its classes."""
    stored = json.loads((schema.metadata or {}).get(b"huggingface", b"{}"))
    features = stored.get("info", {}).get("features", {})
    listed = {name: own[0] if isinstance(own, list) else own for name, own in features.items()}
    return {name: own.get("feature", own) for name, own in listed.items()}


def _is_audio(column: Any, feature: Mapping[str, Any]) -> bool:
    types, kind = _arrow().types, column.type
    if types.is_struct(kind):
        names = {part.name for part in kind}
        has_sound = "bytes" in names or names >= {"array", "sampling_rate"}
        return has_sound and feature.get("_type", "Audio") == "Audio"
    return column.name == "audio" and ("binary" in str(kind) or "string" in str(kind))


def _is_small(column: Any) -> bool:
    """Return whether a column can hold a field or a label, unlike an image or an embedding."""
    kind = str(column.type)
    is_numbers = "list" in kind and any(name in kind for name in ("float", "double"))
    return not (is_numbers or "binary" in kind)


def _named(value: Any, names: list[str] | None) -> Any:
    if names and isinstance(value, list):
        return [_named(item, names) for item in value]
    return names[value] if names and isinstance(value, int) and 0 <= value < len(names) else value


def _table_rows(shard: Shard, table: Any) -> Iterator[Row | Skipped]:
    schema = table.schema_arrow
    features = _features(schema)
    sounds = [own.name for own in schema if _is_audio(own, features.get(own.name, {}))]
    sounds.sort(key=lambda name: (name != "audio", name == "reference"))
    if not sounds:
        yield Skipped(shard.path, "it has no column of audio")
        return
    for name in (name for name in sounds[1:] if name != "reference"):
        reason = f"its column {quoted(name)} is audio too, and only {quoted(sounds[0])} is read"
        yield Skipped(shard.path, reason, suspect=True)
    others = [own.name for own in schema if own.name not in sounds and _is_small(own)]
    classes = {name: features.get(name, {}).get("names") for name in others}
    first = 0
    for group in range(table.num_row_groups):
        count, fault = table.metadata.row_group(group).num_rows, None
        cells: list[dict[str, Any]] = []
        try:
            with reading(None):
                cells = table.read_row_group(group, others, use_threads=False).to_pylist()
        except InputError as error:
            fault = error.cause
        for row in range(first, first + count):
            own = cells[row - first] if cells else {}
            columns = {name: _named(value, classes[name]) for name, value in own.items()}
            if "reference" in sounds[1:]:
                columns["reference"] = ParquetCell(shard, row, "reference")
            audio = shard.damaged(fault, row) if fault else ParquetCell(shard, row, sounds[0])
            yield Row(audio, columns, f"{shard.name}#{row}")
        first += count


def parquet_rows(shard: Shard) -> Iterator[Row | Skipped]:
    """Yield the rows of a file without their audio, or a failing one if the file is damaged."""
    _arrow(".parquet")
    try:
        with reading(None), shard.open() as file:
            yield from _table_rows(shard, _table(file))
    except InputError as error:
        yield Row(shard.damaged(error.cause), {}, shard.name)
