"""A suite of prompts: one of ours, or a user's file in the same format."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from music_eval.core import rules
from music_eval.core.declarations import builtin_fields
from music_eval.core.errors import InputError, InputErrors, UsageError, quoted, suggestion
from music_eval.core.json_input import NumberedRecord, check_version, read_records
from music_eval.core.records import Record
from music_eval.core.text import StrPath

SUITE_VERSION = 1
DEFAULT_SUITE = "generative-music-v1"
_BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.json"))}
_SUITE_KEYS = ("schema_version", "name", "revision", "description", "cases")
# What a case may hand on to its manifest rows.
_CASE_KEYS = (
    *("id", "prompt", "negative_prompts", "labels", "expectations"),
    *("tempo_bpm", "key", "lyrics", "language", "source", "extra"),
    *("chords", "melody", "beats", "dynamics", "joins_seconds"),
)
_FILE_NAME = re.compile(r"\w[\w.+ -]{0,99}")


@dataclass(frozen=True)
class Suite:
    """Named prompts. Each case is the start of a manifest row, with ``id`` and ``prompt``."""

    name: str
    description: str
    revision: str | None
    cases: tuple[Record, ...]


def _case_faults(case: object) -> list[str]:
    if not isinstance(case, Mapping):
        return [f"must be an object, found {quoted(case)}"]
    faults = [f'"{key}" is required' for key in ("id", "prompt") if case.get(key) is None]
    for key, value in case.items():
        if key not in _CASE_KEYS:
            hint = suggestion(key, _CASE_KEYS) or '; put your own data under "extra"'
            faults.append(f"unknown field {quoted(key)}{hint}")
        elif value is not None:
            try:
                field = builtin_fields()[key]
                (rules.non_blank if key == "prompt" else field.rule or str)(value)
                if field.inline and field.inline(value) is None:
                    raise InputError("must be written out, since a suite names no files")
            except InputError as error:
                faults.append(f'"{key}" {error.cause}')
    if not faults and not _FILE_NAME.fullmatch(case["id"].strip()):
        faults.append('"id" names audio files; use up to 100 letters, digits, spaces and . _ + -')
    return faults


def _checked_cases(entries: list[tuple[int | None, Any]], path: StrPath) -> list[Record]:
    errors: list[InputError] = []
    cases: dict[str, Record] = {}
    for number, (line, entry) in enumerate(entries, 1):
        faults = _case_faults(entry)
        if not faults:
            case = {key: value for key, value in entry.items() if value is not None}
            case.update(id=case["id"].strip(), prompt=case["prompt"].strip())
            # Some file systems ignore case, and the ids name files.
            if cases.setdefault(case["id"].casefold(), case) is not case:
                faults = [f"the id {quoted(case['id'])} is used twice; rename one"]
        errors += [InputError(f"case {number}: {fault}", path, line) for fault in faults]
    if errors:
        raise InputErrors(errors)
    return list(cases.values())


def _header(records: list[NumberedRecord], path: StrPath) -> Record:
    header = records[0][1]
    if len(records) > 1:
        raise InputError("unexpected text after the suite", path, records[1][0])
    check_version(header.get("schema_version", SUITE_VERSION), SUITE_VERSION, path)
    for key, value in header.items():
        if key not in _SUITE_KEYS:
            raise InputError(f"unknown key {quoted(key)}{suggestion(key, _SUITE_KEYS)}", path)
        if key in ("name", "revision", "description") and not isinstance(value, str | None):
            raise InputError(f'"{key}" must be a string, found {quoted(value)}', path)
    if not isinstance(header["cases"], list) or not header["cases"]:
        raise InputError('"cases" must be a list of at least one case', path)
    return header


def load_suite(suite: StrPath | Suite = DEFAULT_SUITE) -> Suite:
    """Load a suite of prompts.

    Parameters
    ----------
    suite : a built-in suite's name, or a file. A file holds an object with ``cases``, or only the
        cases, as JSON Lines or an array.

    Returns
    -------
    The `Suite`.

    Raises
    ------
    UsageError : if there is no such suite or file
    InputError : if the file is not a suite
    """
    if isinstance(suite, Suite):
        return suite
    name = os.fspath(suite)
    if name not in _BUILT_IN and not os.path.exists(name):
        hint = suggestion(name, _BUILT_IN) or "; see music-eval list-suites"
        raise UsageError(f"{quoted(name)} is neither a built-in suite nor a file{hint}")
    path = _BUILT_IN.get(name, suite)
    records = read_records(path)
    header = _header(records, path) if "cases" in records[0][1] else {}
    entries = [(None, case) for case in header["cases"]] if header else records
    return Suite(
        name=header.get("name") or Path(path).stem,
        description=header.get("description") or "",
        revision=(header.get("revision") or "").strip() or None,
        cases=tuple(_checked_cases(list(entries), path)),
    )


def list_suites() -> list[Suite]:
    """List the built-in suites of prompts.

    Returns
    -------
    Each `Suite`.
    """
    return [load_suite(name) for name in _BUILT_IN]
