"""Building a manifest from folders of files and a table of prompts and labels."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from music_eval.core.errors import InputError, InputErrors, MusicEvalWarning, UsageError, quoted
from music_eval.core.files import relative_path, write_records
from music_eval.core.manifest import make_case
from music_eval.core.outputs import refuse_to_replace_inputs
from music_eval.core.records import Record
from music_eval.core.rules import is_file_name
from music_eval.core.text import StrPath
from music_eval.core.wording import agreeing, counted
from music_eval.io.folders import NamePattern, is_audio_file, list_files, without_suffix
from music_eval.manifests.guides import Guides
from music_eval.manifests.prompt_columns import Columns
from music_eval.manifests.prompt_table import FILE_COLUMNS, PromptTable, file_key, read_prompt_table


@dataclass(frozen=True)
class _File:
    path: Path
    stem: str
    fields: dict[str, str]


def prompt_table(
    path: StrPath,
    systems: Mapping[str, StrPath],
    *,
    pattern: str | None = None,
    id_column: str | None = None,
    prompt_column: str | None = None,
) -> PromptTable:
    """Return the table of prompts, keyed by the column that names the systems' files."""
    names = [name for folder in systems.values() for name in list_files(folder, skipped=[])]
    stems = {without_suffix(own) for name in names for own in (name, Path(name).name)}
    if matcher := NamePattern(pattern) if pattern else None:
        readings = (
            r for name in names for own in (name, Path(name).name) for r in matcher.readings(own)
        )
        stems.update(reading["id"] for reading in readings if "id" in reading)
    return read_prompt_table(path, stems, id_column, prompt_column)


def _names(prompts: PromptTable, columns: Columns) -> dict[str, str]:
    """Return our name for each column but the key. A measure's path keeps its dots."""
    headings = prompts.table.headings
    return {
        column: headings[column] if columns.is_path(headings[column]) else column
        for column in prompts.table.columns
        if column != prompts.key_column
    }


def column_roles(prompts: PromptTable) -> dict[str, str]:
    """Return what each column of a table of prompts becomes, by its heading."""
    columns, headings = Columns(), prompts.table.headings
    roles = {headings[c]: f"{columns.role(n)} {n}" for c, n in _names(prompts, columns).items()}
    return {headings[prompts.key_column]: "pairs rows with files", **roles}


def _prompt_rows(
    prompts: PromptTable, path: StrPath, columns: Columns
) -> dict[str, dict[str, str]]:
    names = _names(prompts, columns)
    for doubt in filter(None, map(columns.doubt, names.values())):
        warnings.warn(f"{path}: {doubt}", MusicEvalWarning, stacklevel=3)
    rows: dict[str, dict[str, str]] = {}
    errors = []
    for key, (line, cells) in zip(prompts.keys, prompts.table.rows, strict=True):
        try:
            if not key or key in rows:
                raise InputError(
                    f'"{prompts.key_column}" must be given and unique, found {quoted(key)}; '
                    "--id-column chooses another column"
                )
            rows[key] = {name: cells[column] for column, name in names.items()}
            columns.record(rows[key])
        except InputError as error:
            errors.append(InputError(error.cause, path, line))
    if errors:
        raise InputErrors(errors)
    return rows


def _references_by_row(
    references: Mapping[str, Path], rows: Mapping[str, Mapping[str, str]]
) -> dict[str, Path]:
    """Return the references, each under the keys of the rows that name it, if any do."""
    named = {
        key: file_key(row[column])
        for key, row in rows.items()
        for column in FILE_COLUMNS
        if key not in references and file_key(row.get(column, "")) in references
    }
    taken = set(named.values())
    own = {stem: path for stem, path in references.items() if stem not in taken}
    return {**own, **{key: references[stem] for key, stem in named.items()}}


def _lacking(own: list[_File], systems: Iterable[list[_File]], folder: StrPath) -> list[_File]:
    """Return the files that a system lacks, of any other that mostly has the same names."""
    stems, absent = {file.stem for file in own}, {}
    for files in systems if own else ():
        theirs = {file.stem: file for file in files}
        if 2 * len(stems & theirs.keys()) >= min(len(stems), len(theirs)):
            absent.update({stem: file for stem, file in theirs.items() if stem not in stems})
    return [
        _File(Path(folder, stem + own[0].path.suffix), stem, file.fields)
        for stem, file in absent.items()
    ]


def _files(
    folder: StrPath, pattern: NamePattern | None, audio: bool, keys: Mapping[str, object]
) -> list[_File]:
    """Return a folder's files that fit the pattern; the table's keys settle an ambiguous name."""
    files, unfit = [], []
    for name in list_files(folder, is_audio_file if audio else None):
        readings = (
            [{}] if pattern is None else pattern.readings(name) or pattern.readings(Path(name).name)
        )
        if len(readings) > 1:
            readings = [r for r in readings if r.get("id") in keys or r.get("seed", "").isdecimal()]
            if len(readings) != 1:
                raise InputError(
                    "fits the pattern in two ways; use a separator that no field holds",
                    Path(folder, name),
                )
        if readings:
            files.append(_File(Path(folder, name), without_suffix(name), readings[0]))
        else:
            unfit.append(name)
    if files and unfit:
        message = (
            f"{counted(len(unfit), 'file')} in {folder} "
            f"{agreeing(len(unfit), 'does', 'do')} not fit the pattern, first "
            f"{quoted(unfit[0])}"
        )
        warnings.warn(message, MusicEvalWarning, stacklevel=3)
    return files


def _reference_index(folder: StrPath, audio: bool) -> dict[str, Path]:
    index: dict[str, Path] = {}
    for file in _files(folder, None, audio, {}):
        if index.setdefault(file.stem, file.path) != file.path:
            raise InputError(
                f"and {index[file.stem].name} differ only in extension; keep one", file.path
            )
    return index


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
    subject, truth = ("annotation", "reference_annotation") if task else ("audio", "reference")
    if task and reference is None:
        raise UsageError("a MIR task needs a reference folder")
    start = Path(output).parent if output is not None else Path()
    columns = Columns()
    rows = {}
    if prompts is not None:
        table = prompt_table(
            prompts, systems, pattern=pattern, id_column=id_column, prompt_column=prompt_column
        )
        rows = _prompt_rows(table, prompts, columns)
    found = _reference_index(reference, not task) if reference is not None else {}
    references = _references_by_row(found, rows)
    guide_files = Guides(guides or {}, prompts)
    wanted = {**rows, **references} or guide_files.names
    matcher = NamePattern(pattern) if pattern else None
    records = []
    listed = {name: _files(folder, matcher, not task, rows) for name, folder in systems.items()}
    for system, folder in systems.items():
        files = [*listed[system], *_lacking(listed[system], listed.values(), folder)]
        if not files:
            raise InputError(
                f"holds no {subject} files" + (f" named like {quoted(pattern)}" if pattern else ""),
                folder,
            )
        present = {
            name for file in files for name in (file.stem, file.path.stem, file.fields.get("id"))
        }
        suffix = files[0].path.suffix
        files += [
            _File(Path(folder, key + suffix), key, {}) for key in wanted if key not in present
        ]
        stems = [file.stem for file in files]
        distinct = len(set(stems)) == len(stems)
        for file in files:
            key = file.fields.get("id", file.stem)
            names = (key, file.stem, file.path.stem)
            row = next((rows[name] for name in names if name in rows), None)
            if row is None and prompts is not None and os.path.exists(file.path):
                raise InputError(
                    f"has no row for {quoted(key)} ({file.path}); "
                    "add one, or give a pattern that captures {id}",
                    prompts,
                )
            try:
                record = columns.record(
                    {**(row or {}), **{k: v for k, v in file.fields.items() if k != "id"}}
                )
            except InputError as error:
                raise InputError(error.cause, file.path) from None
            for field, path in guide_files.files_of(
                record, (file.stem, file.path.stem, key)
            ).items():
                record[field] = relative_path(path, start)
            record["labels"].setdefault("system", system)
            for field in ("lyrics", "transcript") if prompts is not None else ():
                if is_file_name(record.get(field, "")):  # it starts from the table's folder
                    record[field] = relative_path(Path(prompts or "").parent / record[field], start)
            name = file.stem if distinct else file.stem + file.path.suffix
            head = {
                "id": f"{system}/{name}" if len(systems) > 1 else name,
                "task": task,
                subject: relative_path(file.path, start),
            }
            if reference is not None:
                partner = (
                    references.get(file.stem)
                    or references.get(key)
                    or Path(reference, key + suffix)
                )
                head[truth] = relative_path(partner, start)
            if "prompt" not in record:
                record.setdefault("source", key)
            records.append(
                {
                    field: value
                    for field, value in {**head, **record}.items()
                    if value not in (None, {})
                }
            )
            make_case(records[-1])
    if output is not None:
        refuse_to_replace_inputs([output], [] if prompts is None else [prompts])
        write_records(output, records)
    return records
