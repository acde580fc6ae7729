"""Reading a manifest into cases, with every fault listed at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from music_eval.core.case import Case
from music_eval.core.declarations import Declarations, builtin_fields
from music_eval.core.errors import InputError, InputErrors, quoted, suggestion
from music_eval.core.fields import Field
from music_eval.core.json_input import iter_records
from music_eval.core.records import Fields, Record
from music_eval.core.registry import builtin_kinds
from music_eval.core.rules import label_spellings
from music_eval.core.text import StrPath

# Returns the faults in a case's expectations. Which ones exist depends on the metrics installed.
ExpectationCheck = Callable[[Mapping[str, object]], Iterable[str]]

# A run holds every case at once, so what is equal among them is one object, and never changed.
_NOTHING: Mapping[str, Any] = {}
_shared_labels: Callable[[Any], Mapping[str, tuple[str, ...]]] = lru_cache(maxsize=4096)(dict)
_shared_path = lru_cache(maxsize=16)(Path)


def _unknown_field(name: object, known: Declarations) -> str:
    hint = suggestion(str(name), known.fields) or '; put your own data under "extra"'
    broken = f". A plugin that may declare it is broken: {known.broken[0]}" if known.broken else ""
    return f"unknown field {quoted(name)}{hint}{broken}"


def _parse_fields(
    record: Mapping[str, Any], known: Declarations, allow_data: bool
) -> tuple[Record, list[str]]:
    parsed: Record = {}
    faults = []
    for name, value in record.items():
        if (field := known.find(name)) is None:
            faults.append(_unknown_field(name, known))
        elif value is not None:
            try:
                parsed[field.name] = field.parse(value, allow_data=allow_data)
            except InputError as error:
                faults.append(f'"{name}" {error.cause}')
    if record.get("id") is None:
        faults.append('"id" is required')
    subjects = [name for kind in builtin_kinds() for name in kind.subjects]
    if all(record.get(name) is None for name in subjects) and not (
        parsed.keys() - builtin_fields()
    ):
        faults.append(f"nothing to evaluate; give one of {', '.join(sorted(subjects))}")
    return parsed, faults


def with_declarations(case: Case, known: Declarations) -> Case:
    """Return a case that knows which of its fields plugins declare, and how."""
    new = [known.find(name) for name in case.fields if case.declaration(name) is None]
    found = tuple(field.without_code() for field in new if field)
    return replace(case, declared=case.declared + found) if found else case


def case_error(case: Case, cause: str) -> InputError:
    """Return an error that points at the place where a case was written."""
    return InputError(f"case {quoted(case.id)}: {cause}", case.manifest, case.line)


def _build(
    record: Fields,
    known: Declarations,
    folder: Path,
    manifest: str | None = None,
    line: int | None = None,
) -> tuple[Case, list[InputError]]:
    parsed, faults = _parse_fields(record, known, allow_data=manifest is None)
    spellings = label_spellings(record["labels"]) if "labels" in parsed else {}
    case = Case(
        id=parsed.pop("id", ""),
        labels=_shared_labels(tuple(parsed.pop("labels", {}).items())),
        expectations=parsed.pop("expectations", _NOTHING),
        fields=parsed,
        folder=folder,
        manifest=manifest,
        line=line,
        spellings=spellings or _NOTHING,
    )
    case = with_declarations(case, known)
    if case.id:
        return case, [case_error(case, fault) for fault in faults]
    return case, [InputError(fault, manifest, line) for fault in faults]


def checked_case(record: Fields, known: Declarations, folder: StrPath = ".") -> Case:
    """Return the case of a record whose fields are `known`, or raise with all its faults."""
    case, errors = _build(record, known, _shared_path(os.fspath(folder)))
    if errors:
        raise InputErrors(errors)
    return case


def make_case(record: Fields, *, folder: StrPath = ".", fields: Iterable[Field] = ()) -> Case:
    """Return a case from a manifest line's fields. File fields may hold data instead of a path.

    Parameters
    ----------
    record : the fields, by name
    folder : what relative paths start from
    fields : declares those that neither music-eval nor an installed plugin knows

    Returns
    -------
    The checked `Case`.

    Raises
    ------
    InputError : listing every fault of the record

    Examples
    --------
    >>> make_case({"id": "take-1", "audio": "take-1.wav", "labels": {"genre": "Jazz"}}).labels
    {'genre': ('jazz',)}
    """
    known = Declarations()
    known.add(fields, "make_case")
    return checked_case(record, known, folder)


def duplicate_ids(cases: Iterable[Case]) -> list[InputError]:
    """Return an error for each case whose id an earlier one has."""
    first: dict[str, Case] = {}
    errors = []
    for position, case in enumerate(cases):
        if case.id in first:
            line = first[case.id].line
            where = f"on line {line}" if line else f"before position {position}"
            errors.append(case_error(case, f"duplicate id, also used {where}; rename one"))
        elif case.id:
            first[case.id] = case
    return errors


def read_manifest(
    path: StrPath, known: Declarations, check_expectations: ExpectationCheck
) -> list[Case]:
    """Return the cases of a JSON Lines or JSON array file, or raise with all its faults."""
    manifest = os.fspath(path)
    folder = Path(path).resolve().parent
    cases: list[Case] = []
    errors: list[InputError] = []
    for line, record in iter_records(path, errors):
        case, faults = _build(record, known, folder, manifest, line)
        cases.append(case)
        errors += faults
        errors += [case_error(case, fault) for fault in check_expectations(case.expectations)]
    errors += duplicate_ids(cases)
    if errors:
        raise InputErrors(errors)
    if not cases:
        raise InputError("has no cases; write one JSON object per line", path)
    return cases
