"""Reading users' JSON: one document, or records as JSON Lines or a JSON array."""

from __future__ import annotations

import itertools
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from music_eval.core import limits
from music_eval.core.errors import InputError, InputErrors, quoted, suggestion
from music_eval.core.records import Record
from music_eval.core.text import StrPath, iter_lines, read_text

NumberedRecord = tuple[int, Record]

_BLANK = re.compile(r"[\s\ufeff]*")
_BLANK_OR_COMMA = re.compile(r"[\s\ufeff,]*")
_TOO_DEEP = f"JSON is nested more than {limits.JSON_NESTING} levels deep"


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, object]:
    result = dict(pairs)
    if len(result) < len(pairs):
        seen: set[str] = set()
        for key, _ in pairs:
            if key in seen:
                raise InputError(f"key {quoted(key)} appears twice; keep one")
            seen.add(key)
    return result


_DECODER = json.JSONDecoder(object_pairs_hook=_unique_keys)


def is_number(value: object) -> bool:
    """Return whether a JSON value is a finite number. A boolean never is."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return False
    try:
        return math.isfinite(value)
    except OverflowError:
        return False


def _nests_too_deeply(value: object) -> bool:
    level = [value]
    for _ in range(limits.JSON_NESTING):
        level = [
            child
            for item in level
            if isinstance(item, dict | list)
            for child in (item.values() if isinstance(item, dict) else item)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def _remedy(error: json.JSONDecodeError) -> str:
    there = error.doc[error.pos : error.pos + 3]
    if "escape" in error.msg:
        return "; write a backslash as \\\\, or use / in paths"
    if there.startswith(("#", "//", "/*", "```")):
        return "; JSON has no comments or fences, so remove this"
    if there.startswith("'"):
        return "; JSON needs double quotes"
    after_comma = there.startswith(("}", "]")) and error.doc[: error.pos].rstrip().endswith(",")
    return "; remove the last comma" if after_comma or "trailing comma" in error.msg else ""


def _decode(text: str, start: int, path: StrPath | None, line: int) -> tuple[Any, int]:
    """Decode the value at `start`, which is on `line`; return it and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        cause = f"invalid JSON at column {error.colno}: {error.msg.removesuffix(' at')}"
        raise InputError(
            cause + _remedy(error), path, line + text.count("\n", start, error.pos)
        ) from None
    except InputError as error:
        raise InputError(error.cause, path, line) from None
    except RecursionError:
        raise InputError(_TOO_DEEP, path, line) from None
    except ValueError:
        raise InputError("holds an integer with too many digits", path, line) from None
    brackets = text.count("[", start, end) + text.count("{", start, end)
    if brackets > limits.JSON_NESTING and _nests_too_deeply(value):
        raise InputError(_TOO_DEEP, path, line)
    return value, end


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    match = pattern.match(text, position)
    return match.end() if match else position


def parse_json(text: str, path: StrPath | None = None, *, line: int = 1) -> Any:
    """Return the one JSON value in `text`. Duplicate keys are refused."""
    start = _skip(_BLANK, text, 0)
    if start == len(text):
        raise InputError("is empty; expected JSON", path)
    value, end = _decode(text, start, path, line + text.count("\n", 0, start))
    rest = _skip(_BLANK_OR_COMMA, text, end)
    if rest < len(text):
        cause = f"unexpected text after the JSON value: {quoted(text[rest : rest + 30])}"
        raise InputError(cause, path, line + text.count("\n", 0, rest))
    return value


def read_json(path: StrPath, *, max_bytes: int = limits.TEXT_FILE_BYTES) -> Any:
    """Return the JSON document in a user's file."""
    return parse_json(read_text(path, max_bytes=max_bytes), path)


def _lines(
    lines: Iterable[str], path: StrPath, errors: list[InputError]
) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(lines, 1):
        if len(line) > limits.JSON_LINE_CHARACTERS:
            cause = f"has {len(line):,} characters; the limit is {limits.JSON_LINE_CHARACTERS:,}"
            errors.append(InputError(cause, path, number))
        elif _skip(_BLANK, line, 0) < len(line):
            try:
                yield number, parse_json(line, path, line=number)
            except InputError as error:
                errors.append(error)


def _stream(text: str, path: StrPath, errors: list[InputError]) -> Iterator[tuple[int, Any]]:
    """Yield the items of an array, or indented objects that follow one another."""
    position = _skip(_BLANK, text, 0)
    in_array = text.startswith("[", position)
    position += in_array
    line, counted = 1, 0
    while True:
        position = _skip(_BLANK_OR_COMMA, text, position)
        line += text.count("\n", counted, position)
        counted = position
        if in_array and text.startswith("]", position):
            in_array, position = False, position + 1
        elif position == len(text):
            if in_array:
                errors.append(InputError("the array has no closing ]; is it cut?", path, line))
            return
        else:
            try:
                value, position = _decode(text, position, path, line)
            except InputError as error:
                errors.append(error)
                return
            yield line, value


def iter_records(path: StrPath, errors: list[InputError]) -> Iterator[NumberedRecord]:
    """Yield (line, object) from JSON Lines or a JSON array, adding faults to `errors`."""
    lines = iter_lines(path)
    head = []
    for first in lines:
        head.append(first)
        if _skip(_BLANK, first, 0) < len(first):
            break
    lines = itertools.chain(head, lines)
    spans_lines = re.match(r"[\s\ufeff]*(\[|\{[ \t]*$)", "".join(head))
    values = _stream("\n".join(lines), path, errors) if spans_lines else _lines(lines, path, errors)
    for line, value in values:
        if isinstance(value, dict):
            yield line, value
        else:
            errors.append(InputError(f"expected a JSON object, found {quoted(value)}", path, line))


def read_records(path: StrPath) -> list[NumberedRecord]:
    """Return (line, object) for every record; raise with all faults, or if there is none."""
    errors: list[InputError] = []
    records = list(iter_records(path, errors))
    if errors:
        raise InputErrors(errors)
    if not records:
        raise InputError("is empty; expected one JSON object per line", path)
    return records


def check_version(found: object, readable: int, path: StrPath | None = None) -> None:
    """Refuse a stored file whose ``schema_version`` is not the one that we read."""
    if found != readable:
        raise InputError(f"has schema_version {quoted(found)}; this release reads {readable}", path)


def refuse_unknown_keys(record: Mapping[str, object], known: Sequence[str]) -> None:
    for key in (key for key in record if key not in known):
        raise InputError(f"unknown key {quoted(key)}{suggestion(key, known)}")
