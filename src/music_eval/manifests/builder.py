"""Building a manifest from folders of files and a table of prompts and labels."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from music_eval.core.errors import InputError, UsageError, located, quoted, read_each, warn
from music_eval.core.files import relative_path, write_records
from music_eval.core.manifest import make_case
from music_eval.core.outputs import refuse_to_replace_inputs
from music_eval.core.records import Record
from music_eval.core.rules import is_file_name
from music_eval.core.text import StrPath
from music_eval.io.folders import NamePattern, is_audio_file, list_files
from music_eval.manifests.guides import Guides
from music_eval.manifests.prompt_columns import Columns
from music_eval.manifests.prompt_table import FILE_COLUMNS, PromptTable, file_key, read_prompt_table
from music_eval.manifests.system_files import (
    SystemFile,
    by_stem,
    fitting_files,
    keyed_like,
    possible_keys,
    with_absent_files,
)


def _column_names(prompts: PromptTable, columns: Columns) -> dict[str, str]:
    """Return our name for each column but the key. A measure's path keeps its dots."""
    headings = prompts.table.headings
    return {
        column: headings[column] if columns.is_path(headings[column]) else column
        for column in prompts.table.columns
        if column != prompts.key_column
    }


def _prompt_rows(
    prompts: PromptTable, path: StrPath, columns: Columns
) -> dict[str, dict[str, str]]:
    """Return each row's cells under our names, by its key."""
    names = _column_names(prompts, columns)
    for doubt in filter(None, map(columns.doubt, names.values())):
        warn(f"{path}: {doubt}")
    rows: dict[str, dict[str, str]] = {}

    def add(keyed: tuple[str, Mapping[str, str]]) -> None:
        key, cells = keyed
        if not key or key in rows:
            raise InputError(
                f'"{prompts.key_column}" must be given and unique, found {quoted(key)}; '
                "--id-column chooses another column"
            )
        rows[key] = {name: cells[column] for column, name in names.items()}
        columns.record(rows[key])

    keyed_rows = zip(prompts.keys, prompts.table.rows, strict=True)
    read_each(((line, (key, cells)) for key, (line, cells) in keyed_rows), add, path)
    return rows


def _references_by_row(
    references: Mapping[str, Path], rows: Mapping[str, Mapping[str, str]]
) -> dict[str, Path]:
    """Return the references, each under the keys of the rows that name it, if any do."""
    named = {
        key: file_key(row[column])
        for key, row in rows.items()
        for column in FILE_COLUMNS
        if column in row and key not in references and file_key(row[column]) in references
    }
    taken = set(named.values())
    own = {stem: path for stem, path in references.items() if stem not in taken}
    return {**own, **{key: references[stem] for key, stem in named.items()}}


@dataclass(frozen=True)
class Built:
    """A manifest's records, what each column of the table became, and the absent files."""

    records: list[Record]
    column_roles: dict[str, str]
    absent_files: list[str]


@dataclass
class ManifestBuilder:
    """Reads each input once. `build_manifest` describes the fields."""

    systems: Mapping[str, StrPath]
    reference: StrPath | None = None
    guides: Mapping[str, StrPath] | None = None
    prompts: StrPath | None = None
    pattern: str | None = None
    task: str | None = None
    output: StrPath | None = None
    id_column: str | None = None
    prompt_column: str | None = None

    def __post_init__(self) -> None:
        if self.task and self.reference is None:
            raise UsageError("a MIR task needs a reference folder")
        self._subject = "annotation" if self.task else "audio"
        self._columns, self._start = Columns(), Path(self.output or "").parent
        self._matcher = NamePattern(self.pattern) if self.pattern else None
        self._listed = {name: self._list(folder) for name, folder in self.systems.items()}
        self._rows: dict[str, dict[str, str]] = {}
        self._roles: dict[str, str] = {}
        if self.prompts is not None:
            self._read_table(self.prompts)
        found = (
            {} if self.reference is None else by_stem(self.reference, self._list(self.reference))
        )
        self._references = _references_by_row(found, self._rows)
        self._guides = Guides(self.guides or {}, self.prompts)

    def _list(self, folder: StrPath) -> list[str]:
        return list_files(folder, None if self.task else is_audio_file)

    def _read_table(self, path: StrPath) -> None:
        names = (name for own in self._listed.values() for name in own)
        keys = possible_keys(names, self._matcher)
        prompts = read_prompt_table(path, keys, self.id_column, self.prompt_column)
        self._rows, headings = _prompt_rows(prompts, path, self._columns), prompts.table.headings
        self._roles[headings[prompts.key_column]] = "pairs rows with files"
        for column, name in _column_names(prompts, self._columns).items():
            self._roles[headings[column]] = f"{self._columns.role(name)} {name}"

    def _fields(self, file: SystemFile) -> Record:
        """Return what the table, the pattern and the guides say of a file."""
        row = next((self._rows[name] for name in file.names if name in self._rows), None)
        if row is None and self.prompts is not None and os.path.exists(file.path):
            remedy = "add one, or give a pattern that captures {id}"
            raise InputError(
                f"has no row for {quoted(file.key)} ({file.path}); {remedy}", self.prompts
            )
        captured = {name: text for name, text in file.fields.items() if name != "id"}
        with located(file.path):
            record = self._columns.record({**(row or {}), **captured})
        paths = self._guides.files_of(record, (file.stem, file.path.stem, file.key))
        for field in ("lyrics", "transcript"):
            if self.prompts is not None and is_file_name(record.get(field, "")):
                paths[field] = Path(self.prompts).parent / record[field]
        record.update({field: relative_path(path, self._start) for field, path in paths.items()})
        if "prompt" not in record:
            record.setdefault("source", file.key)
        return record

    def _system_records(self, system: str, files: list[SystemFile]) -> Iterator[Record]:
        are_distinct = len({file.stem for file in files}) == len(files)
        for file in files:
            name = file.stem if are_distinct else file.stem + file.path.suffix
            record: Record = {
                "id": f"{system}/{name}" if len(self.systems) > 1 else name,
                "task": self.task,
                self._subject: relative_path(file.path, self._start),
            }
            if self.reference is not None:
                partner = (
                    self._references.get(file.stem)
                    or self._references.get(file.key)
                    or Path(self.reference, file.key + files[0].path.suffix)
                )
                field = "reference_annotation" if self.task else "reference"
                record[field] = relative_path(partner, self._start)
            record.update(self._fields(file))
            record["labels"].setdefault("system", system)
            yield {field: value for field, value in record.items() if value not in (None, {})}

    def _records(self) -> Iterator[Record]:
        found = {
            system: fitting_files(folder, self._listed[system], self._matcher, self._rows)
            for system, folder in self.systems.items()
        }
        if self.task and not self.pattern:
            found = {name: keyed_like(self._references, own) for name, own in found.items()}
        keys = {**self._rows, **self._references} or self._guides.names
        for system, folder in self.systems.items():
            if not found[system]:
                named = f" named like {quoted(self.pattern)}" if self.pattern else ""
                raise InputError(f"holds no {self._subject} files{named}", folder)
            files = with_absent_files(found[system], folder, found.values(), keys)
            yield from self._system_records(system, files)

    def build(self) -> Built:
        """Check the records, and write them if there is an output."""
        records = list(self._records())
        files = [case[name] for case in map(make_case, records) for name in case.files()]
        if self.output is not None:
            refuse_to_replace_inputs([self.output], [] if self.prompts is None else [self.prompts])
            write_records(self.output, records)
        absent = [file for file in files if not os.path.exists(os.path.join(self._start, file))]
        return Built(records, self._roles, absent)


def build_manifest(
    systems: Mapping[str, StrPath],
    *,
    reference: StrPath | None = None,
    guides: Mapping[str, StrPath] | None = None,
    prompts: StrPath | None = None,
    pattern: str | None = None,
    task: str | None = None,
    output: StrPath | None = None,
    id_column: str | None = None,
    prompt_column: str | None = None,
) -> list[Record]:
    """Return a manifest's records, one per file of each system, and write them to `output`.

    A table row, a reference or another system's file that a system has no file for still gets a
    case, which will fail.

    Parameters
    ----------
    systems : name → folder; the name becomes the ``system`` label
    reference : a folder whose files pair by name, or by the pattern's ``{id}``
    guides : field → folder, such as ``{"melody": "hummed"}``. Its files pair as references do,
        unless the table's column for that field names them.
    prompts : a CSV or JSON Lines table keyed by ``id`` or file name; columns that are no field
        become labels
    pattern : such as ``{id}_seed{seed}.*``; other fields become labels
    task : a MIR task; the files are then annotations, not audio
    output : the manifest to write; its folder is what the paths are relative to
    id_column : the table's column that pairs rows with files, if the usual ones do not
    prompt_column : the table's column of prompts, if not ``prompt``, ``caption`` or ``text``

    Returns
    -------
    One manifest line for each case.

    Raises
    ------
    InputError : a folder holds no files, or the table has a faulty row or lacks one for a file
    UsageError : a MIR task has no reference, or the pattern is malformed
    """
    builder = ManifestBuilder(
        systems, reference, guides, prompts, pattern, task, output, id_column, prompt_column
    )
    return builder.build().records
