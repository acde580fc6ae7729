"""Reading a manifest into cases, with every fault listed at once."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, InputErrors, quoted, suggestion
from music_eval.core.fields import FILE_FIELDS, RULES, SUBJECT_FIELDS
from music_eval.core.json_input import iter_records
from music_eval.core.text import StrPath

# Returns the faults in a case's expectations. Which ones exist depends on the metrics installed.
ExpectationCheck = Callable[[Mapping[str, Any]], Iterable[str]]


def _parse_fields(record: Mapping[str, Any], allow_data: bool) -> tuple[dict[str, Any], list[str]]:
    parsed: dict[str, Any] = {}
    faults = []
    for name, value in record.items():
        if name not in RULES:
            hint = suggestion(str(name), RULES) or '; put your own data under "extra"'
            faults.append(f"unknown field {quoted(name)}{hint}")
        elif value is None:
            continue
        elif allow_data and name in FILE_FIELDS and not isinstance(value, str | os.PathLike):
            parsed[name] = value
        else:
            try:
                parsed[name] = RULES[name](value)
            except InputError as error:
                faults.append(f'"{name}" {error.cause}')
    if record.get("id") is None:
        faults.append('"id" is required')
    if all(record.get(name) is None for name in SUBJECT_FIELDS):
        faults.append(f"nothing to evaluate; give one of {', '.join(SUBJECT_FIELDS)}")
    return parsed, faults


def case_error(case: Case, cause: str) -> InputError:
    """Return an error that points at the place where a case was written."""
    return InputError(f"case {quoted(case.id)}: {cause}", case.manifest, case.line)


def _build(
    record: Mapping[str, Any], folder: Path, manifest: str | None, line: int | None
) -> tuple[Case, list[InputError]]:
    parsed, faults = _parse_fields(record, allow_data=manifest is None)
    case = Case(
        id=parsed.pop("id", ""),
        labels=parsed.pop("labels", {}),
        expectations=parsed.pop("expectations", {}),
        fields=parsed,
        folder=folder,
        manifest=manifest,
        line=line,
    )
    if case.id:
        return case, [case_error(case, fault) for fault in faults]
    return case, [InputError(fault, manifest, line) for fault in faults]


def make_case(record: Mapping[str, Any], *, folder: StrPath = ".") -> Case:
    """Return a case from a manifest line's fields. File fields may hold data instead of a path.

    Examples
    --------
    >>> make_case({"id": "take-1", "audio": "take-1.wav", "labels": {"genre": "Jazz"}}).labels
    {'genre': ('jazz',)}
    """
    case, errors = _build(record, Path(folder), None, None)
    if errors:
        raise InputErrors(errors)
    return case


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


def read_manifest(path: StrPath, check_expectations: ExpectationCheck) -> list[Case]:
    """Return the cases of a JSON Lines or JSON array file, or raise with all its faults."""
    manifest = os.fspath(path)
    folder = Path(path).resolve().parent
    cases: list[Case] = []
    errors: list[InputError] = []
    for line, record in iter_records(path, errors):
        case, faults = _build(record, folder, manifest, line)
        cases.append(case)
        errors += faults
        errors += [case_error(case, fault) for fault in check_expectations(case.expectations)]
    errors += duplicate_ids(cases)
    if errors:
        raise InputErrors(errors)
    if not cases:
        raise InputError("has no cases; write one JSON object per line", path)
    return cases
