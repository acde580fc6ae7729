"""The fields of a case and the rule that each one's value must meet."""

from __future__ import annotations

import numbers
import os
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

from music_eval.core.errors import InputError, quoted, suggestion
from music_eval.core.json_input import is_number

MIR_TASKS = ("beat", "onset", "tempo", "key", "chord", "melody", "multipitch", "segment")

# Fields that name a file. From Python they may hold the data instead.
FILE_FIELDS = (
    "audio",
    "reference",
    "notes",
    "reference_notes",
    "annotation",
    "reference_annotation",
    "chart",
    "reference_chart",
    "grid",
    "mel",
)
# A case needs one of these: something to evaluate.
SUBJECT_FIELDS = ("audio", "notes", "annotation", "chart", "question", "transcript")


def _refuse(expected: str, value: object) -> InputError:
    return InputError(f"must be {expected}, found {quoted(value)}")


def checked(record: Mapping[str, Any], key: str, rule: Callable[[Any], Any]) -> Any:
    """Return what a rule makes of a record's value; its refusal names the key."""
    try:
        return rule(record.get(key))
    except InputError as error:
        raise InputError(f'"{key}" {error.cause}') from None


def any_text(value: object) -> str:
    if not isinstance(value, str):
        raise _refuse("a string", value)
    return value


def non_blank(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise _refuse("a non-blank string", value)
    return value.strip()


def json_object(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise _refuse("an object", value)
    return dict(value)


def file_path(value: object) -> str:
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise _refuse("a file path", value)
    try:
        os.fsencode(value)
    except UnicodeError:
        raise _refuse("a file path", value) from None
    return value


def folded(label: str) -> str:
    """Return a label as it is compared: macOS stores an accent as a character of its own."""
    return unicodedata.normalize("NFC", label.strip().casefold())


def labels(value: object) -> dict[str, tuple[str, ...]]:
    """Return dimension → values, trimmed, case-folded and without repeats."""
    result: dict[str, tuple[str, ...]] = {}
    for dimension, given in json_object(value).items():
        name = folded(non_blank(dimension))
        if name in result:
            raise InputError(f"has {quoted(name)} twice, ignoring case; merge the two")
        items = given if isinstance(given, list | tuple) else [given]
        if not all(isinstance(item, str) and item.strip() for item in items):
            raise InputError(
                f"{quoted(dimension)} must be a non-blank string or a list of them, "
                f"found {quoted(given)}"
            )
        result[name] = tuple(dict.fromkeys(map(folded, items)))
    return result


def _integer(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise _refuse("an integer", value)
    return int(value)


def _positive(value: Any) -> float:
    if not isinstance(value, bool | int) and isinstance(value, numbers.Real):
        value = float(value)
    if not is_number(value) or value <= 0:
        raise _refuse("a number above 0", value)
    return float(value)


def _texts(value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise _refuse("a list of non-blank strings", value)
    return tuple(dict.fromkeys(non_blank(item) for item in value))


def _source(value: object) -> str:
    return str(value) if type(value) is int else non_blank(value)


def _task(value: object) -> str:
    name = non_blank(value).casefold()
    if name not in MIR_TASKS:
        found = f"must be one of {', '.join(MIR_TASKS)}, found {quoted(value)}"
        raise InputError(found + suggestion(name, MIR_TASKS))
    return name


def _grid(value: object) -> str | dict[str, Any]:
    return json_object(value) if isinstance(value, Mapping) else file_path(value)


RULES: dict[str, Callable[[Any], Any]] = {
    "id": non_blank,
    "labels": labels,
    "expectations": json_object,
    "prompt": any_text,
    "negative_prompts": _texts,
    "seed": _integer,
    "source": _source,
    "extra": json_object,
    **dict.fromkeys(FILE_FIELDS, file_path),
    "grid": _grid,
    "tempo_bpm": _positive,
    "key": non_blank,
    "lyrics": any_text,
    "transcript": any_text,
    "language": non_blank,
    "task": _task,
    "course": non_blank,
    "bpm": _positive,
    "question": json_object,
    "response": any_text,
}
