"""A table of prompts, from CSV or JSON Lines, and the column that pairs its rows with files."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, quoted, suggestion
from music_eval.core.json_input import read_records
from music_eval.core.text import StrPath, read_text
from music_eval.io.folders import AUDIO_SUFFIXES, without_suffix
from music_eval.io.tables import TextTable, column_key, parse_table
from music_eval.manifests.request_columns import REQUEST_COLUMNS

FILE_COLUMNS = ("file", "filename", "file_name", "audio", "path")
# In order of preference. MusicCaps has "ytid", and Song Describer has "caption_id".
_KEY_COLUMNS = ("id", "name", *FILE_COLUMNS, "prompt_id", "ytid", "caption_id", "track_id")
_ALIASES = {"caption": "prompt", "text": "prompt", "negative_prompt": "negative_prompts"}


@dataclass(frozen=True)
class PromptTable:
    """A table, the column that identifies its rows, and each row's value there as a file's stem."""

    table: TextTable
    key_column: str
    keys: list[str]


def file_key(cell: str) -> str:
    """Return a cell that may name an audio file as that file's name without its extension."""
    name = cell.replace("\\", "/").removeprefix("./")
    return without_suffix(name) if Path(name).suffix.lower() in AUDIO_SUFFIXES else name


def _cell(value: Any, column: str = "") -> str:
    if isinstance(value, list) and not (value and column in REQUEST_COLUMNS):
        return "|".join(map(_cell, value))
    return "" if value is None else value.strip() if isinstance(value, str) else json.dumps(value)


def _from_records(path: StrPath) -> TextTable:
    records = read_records(path)
    headings = {column_key(key): key for _, record in records for key in record}
    rows = [
        (line, {column: _cell(record.get(key), column) for column, key in headings.items()})
        for line, record in records
    ]
    return TextTable(tuple(headings), rows, "", headings)


def _read(path: StrPath, id_column: str | None) -> TextTable:
    text = read_text(path)
    if text.lstrip().startswith(("{", "[")):
        return _from_records(path)
    known = (*_KEY_COLUMNS, "prompt", *_ALIASES, *([column_key(id_column)] if id_column else []))
    try:
        return parse_table(text, path, any_of=known)
    except InputError as error:
        if error.line or not text.strip():
            raise
        # No heading is known. The caller says so, and names the columns that there are.
        return parse_table(text, path)


def _column(table: TextTable, heading: str, path: StrPath) -> str:
    if (column := column_key(heading)) not in table.columns:
        hint = suggestion(column, table.columns) or f"; it has {', '.join(table.columns)}"
        raise InputError(f"has no column {quoted(heading)}{hint}", path)
    return column


def _with_our_names(table: TextTable, prompt_column: str | None, key_column: str) -> TextTable:
    names = {column: column for column in table.columns}
    if prompt_column:
        names.update({"prompt": "other_prompt"} if "prompt" in names else {})
        names[prompt_column] = "prompt"
    for usual, ours in _ALIASES.items():
        if names.get(usual) == usual != key_column and ours not in names.values():
            names[usual] = ours
    return replace(
        table,
        columns=tuple(names.values()),
        rows=[(line, {names[c]: cell for c, cell in row.items()}) for line, row in table.rows],
        headings={names[column]: table.headings[column] for column in table.columns},
    )


def _keys(table: TextTable, column: str, stems: Collection[str]) -> list[str]:
    """Return a column's keys, without their folders if only that makes them name the files."""
    keys = [file_key(row[column]) for _, row in table.rows]
    bare = [key.rpartition("/")[2] for key in keys]
    needs_bare = not any(key in stems for key in keys) and any(key in stems for key in bare)
    return bare if needs_bare and len(set(bare)) == len(bare) else keys


def read_prompt_table(
    path: StrPath, stems: Collection[str], id_column: str | None, prompt_column: str | None
) -> PromptTable:
    """Return a table. Its key is the first usual column that is unique and names some `stems`."""
    table = _read(path, id_column)
    if id_column:
        candidates = [_column(table, id_column, path)]
    elif not (candidates := [column for column in _KEY_COLUMNS if column in table.columns]):
        raise InputError(
            f'has no "id" or "file_name" column; it has {", ".join(table.columns)}; name the one '
            "that pairs rows with files in --id-column",
            path,
        )
    keys = {column: _keys(table, column, stems) for column in candidates}
    best = max(
        candidates,
        key=lambda c: (len(set(keys[c]) - {""}) == len(keys[c]), any(k in stems for k in keys[c])),
    )
    chosen_prompt = _column(table, prompt_column, path) if prompt_column else None
    renamed = _with_our_names(table, chosen_prompt, best)
    return PromptTable(renamed, renamed.columns[table.columns.index(best)], keys[best])
