"""The cases to generate, from a suite, a manifest or a table of prompts."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, InputErrors, UsageError, located, quoted, warn
from music_eval.core.json_input import read_records
from music_eval.core.manifest import checked_case, duplicate_ids
from music_eval.core.records import Fields, Record
from music_eval.core.text import StrPath, is_path, read_text
from music_eval.generate.model import Request
from music_eval.io.text_or_file import check_text
from music_eval.manifests.prompt_columns import Columns
from music_eval.manifests.prompt_table import FILE_COLUMNS, PromptTable, read_prompt_table
from music_eval.manifests.suite_rows import (
    DEFAULT_DURATION_SECONDS,
    DEFAULT_SEEDS,
    DURATION_TOLERANCE_SECONDS,
    MOST_ROWS,
    suite_manifest,
)
from music_eval.manifests.suites import Suite, load_suite
from music_eval.run.catalog import Catalog

Prompts = StrPath | Suite | Iterable[Fields | str]
_Rows = Sequence[tuple[int | None, Record]]
# What describes an earlier take, and would be false of a new one.
_OF_A_TAKE = ("audio", "transcript", "generation")
_OF_OUR_TAKE = ("joins_seconds", "values")
_SENT_EXPECTATIONS = ("duration_seconds", "sample_rate", "channels")
_PROMPT_COLUMNS = ("prompt", "caption", "text")


@dataclass(frozen=True)
class Prompt:
    """A manifest row that still lacks its audio, as it was written and as a checked case."""

    row: Record
    case: Case

    def files(self) -> dict[str, Path]:
        paths = {name: self.case.path(name) for name in self.case.files() if name != "audio"}
        return {name: path for name, path in paths.items() if path}

    def _text(self, name: str) -> str:
        """Return lyrics as they were written, since a model may want their times."""
        check_text(self.case, name, "sent")
        if (path := self.case.path(name)) is None:
            return self.case[name]
        self.case.load(name)  # refuses a file that holds no words
        return read_text(path)

    def request(self) -> Request:
        """Return all that can be sent. A label or an entry of "extra" needs no prefix."""
        found: Record = {}
        for group in ("expectations", "labels", "extra"):
            for key, value in (self.row.get(group) or {}).items():
                found[f"{group}.{key}"] = value
                if group != "expectations" or key in _SENT_EXPECTATIONS:
                    found[key] = value
        found.update({name: self.row[name] for name in self.case.fields if name != "audio"})
        found.update({name: path.absolute() for name, path in self.files().items()})
        for name in self.case.fields:
            if (own := self.case.declaration(name)) and own.or_text:
                found[name] = self._text(name)
        numbers = {"seed": self.case.seed} if "seed" in self.case else {}
        return {k: v for k, v in {**found, **numbers, "id": self.case.id}.items() if v is not None}


def _table(path: StrPath, id_column: str | None, prompt_column: str | None) -> PromptTable:
    """Return a table. One without ids is keyed by its prompts."""
    try:
        return read_prompt_table(path, (), id_column, prompt_column)
    except InputError:
        for column in () if id_column else [prompt_column] if prompt_column else _PROMPT_COLUMNS:
            with contextlib.suppress(InputError):
                return read_prompt_table(path, (), column, column)
        raise


def _table_rows(path: StrPath, id_column: str | None, prompt_column: str | None) -> _Rows:
    found = _table(path, id_column, prompt_column)
    has_ids = found.key_column != "prompt"
    columns, rows = Columns(), []
    dropped = {*FILE_COLUMNS, *([found.key_column] if has_ids else [])}
    for doubt in filter(None, (columns.doubt(c) for c in found.table.columns if c not in dropped)):
        warn(doubt)
    for (line, cells), key in zip(found.table.rows, found.keys, strict=True):
        with located(path, line):
            row = columns.record({c: cell for c, cell in cells.items() if c not in dropped})
        rows.append((line, {"id": key, **row} if has_ids else row))
    return rows


def _file_rows(
    path: StrPath, catalog: Catalog, id_column: str | None, prompt_column: str | None
) -> _Rows | Suite:
    text = read_text(path)
    if text.lstrip().startswith("{") or os.fspath(path).endswith((".json", ".jsonl")):
        records = read_records(path)
        if "cases" in records[0][1]:
            return load_suite(path)
        items = [item for _, record in records for item in record.items()]
        is_flat = not any(isinstance(value, Mapping) for _, value in items)
        if not (is_flat and any(catalog.declarations.find(key) is None for key, _ in items)):
            return records
    elif os.fspath(path).lower().endswith(".txt"):
        lines = enumerate(text.split("\n"), 1)
        return [(number, {"prompt": line.strip()}) for number, line in lines if line.strip()]
    return _table_rows(path, id_column, prompt_column)


def _stored(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if getattr(value, "shape", None) == ():
        return value.item()
    raise TypeError(
        f"it holds a value of type {type(value).__name__}; give a file's path for audio"
    )


def _as_json(row: Record, path: str | None, line: int | None) -> Record:
    try:
        return json.loads(json.dumps(row, default=_stored, allow_nan=False))
    except (TypeError, ValueError) as error:
        cause = f"case {quoted(row['id'])} cannot be written to a manifest: {error}"
        raise InputError(cause, path, line) from None


def _variants(row: Record, seeds: Sequence[int] | None, seconds: float | None) -> list[Record]:
    stale = (*_OF_A_TAKE, *(_OF_OUR_TAKE if "generation" in row else ()))
    row = {k: v for k, v in row.items() if k not in stale and v is not None and v != {}}
    if seconds and isinstance(own := row.get("expectations", {}), Mapping):
        tolerance = {"duration_tolerance_seconds": DURATION_TOLERANCE_SECONDS}
        row["expectations"] = {**tolerance, **own, "duration_seconds": seconds}
    return [{**row, "id": f"{row['id']}-seed{seed}", "seed": seed} for seed in seeds or ()] or [row]


def read_prompts(
    source: Prompts,
    seeds: Sequence[int] | None,
    duration_seconds: float | None,
    id_column: str | None,
    prompt_column: str | None,
) -> list[Prompt]:
    """Return the cases, or raise with every fault, before any time is spent on a model."""
    catalog, path = Catalog(), None
    rows: _Rows | Suite
    if is_path(source) and os.path.lexists(source):
        rows, path = _file_rows(source, catalog, id_column, prompt_column), os.fspath(source)
    elif isinstance(source, str | os.PathLike | Suite):
        rows = load_suite(source)
    else:
        items: list[Any] = [source] if isinstance(source, Mapping) else list(source)
        rows = [(None, dict(i) if isinstance(i, Mapping) else {"prompt": i}) for i in items]
    if isinstance(rows, Suite):
        length = duration_seconds or DEFAULT_DURATION_SECONDS
        planned = suite_manifest(rows, seeds=seeds or DEFAULT_SEEDS, duration_seconds=length)
        rows, seeds = [(None, row) for row in planned], None
    if not rows:
        raise InputError("there are no prompts to generate from", path)
    if len(rows) * len(seeds or [0]) > MOST_ROWS:
        raise UsageError(f"that makes more cases than the limit of {MOST_ROWS:,}")
    folder = Path(path).resolve().parent if path else Path.cwd()
    prompts, errors = [], []
    for number, (line, written) in enumerate(rows, 1):
        named = {**written, "id": written.get("id") or f"prompt-{number:03}"}
        for row in _variants(named, seeds, duration_seconds):
            try:
                case = checked_case({**row, "audio": "take.wav"}, catalog.declarations, folder)
            except InputErrors as faults:
                errors += [InputError(fault.cause, path, line) for fault in faults.errors]
                break
            stored = _as_json({**row, "id": case.id}, path, line)
            prompt = Prompt(stored, replace(case, manifest=path, line=line))
            causes = catalog.expectation_faults(case.expectations)
            causes += [f"{f} does not exist" for f in prompt.files().values() if not f.is_file()]
            errors += [InputError(f"case {quoted(case.id)}: {c}", path, line) for c in causes]
            prompts.append(prompt)
    if errors := errors + duplicate_ids(prompt.case for prompt in prompts):
        raise InputErrors(errors)
    return prompts
