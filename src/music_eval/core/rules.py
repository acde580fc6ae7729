"""The rules that fields' values must meet. Each returns the value cleaned, or refuses it."""

from __future__ import annotations

import numbers
import os
import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from music_eval.core.errors import InputError, quoted
from music_eval.core.json_input import is_number
from music_eval.core.measure import path_part
from music_eval.core.records import Fields

_LARGEST_EXACT_FLOAT = 2.0**53


def _refuse(expected: str, value: object) -> InputError:
    return InputError(f"must be {expected}, found {quoted(value)}")


def checked(record: Mapping[str, object], key: str, rule: Callable[[Any], Any]) -> Any:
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


def json_object(value: object) -> dict[str, object]:
    if not isinstance(value, Mapping):
        raise _refuse("an object", value)
    return dict(value)


_FILE_NAME = re.compile(
    r"[^\n]{0,1000}[^\s.]\.(?:txt|text|md|lrc|lyrics?|srt|vtt|sbv|ass|ssa|ttml|jsonl?|[ct]sv|aud|lab"
    r"|textgrid|xml|html?|docx?|odt|rtf|pdf|cho|crd|chordpro|wav|mp3|flac|ogg|m4a)",
    re.IGNORECASE,
)


def is_file_name(text: str) -> bool:
    """Return whether what could be prose is rather the name of a file, by its extension."""
    return bool(_FILE_NAME.fullmatch(text))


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


@lru_cache(maxsize=4096)  # the same few labels fill a whole manifest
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


def label_spellings(given: Fields) -> dict[str, dict[str, str]]:
    """Return, for labels that were checked, dimension → folded value → its other spelling."""
    spellings: dict[str, dict[str, str]] = {}
    for dimension, values in given.items():
        for value in values if isinstance(values, list | tuple) else [values]:
            if folded(value) != value.strip():
                spellings.setdefault(folded(dimension), {}).setdefault(folded(value), value.strip())
    return spellings


def integer(value: object) -> int:
    # pandas writes 3456.0 where a column has gaps. Past 2**53 it has lost digits.
    if isinstance(value, float) and value.is_integer() and abs(value) <= _LARGEST_EXACT_FLOAT:
        return int(value)
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise _refuse("an integer", value)
    return int(value)


def positive(value: Any) -> float:
    if not isinstance(value, bool | int) and isinstance(value, numbers.Real):
        value = float(value)
    if not is_number(value) or value <= 0:
        raise _refuse("a number above 0", value)
    return float(value)


def texts(value: object) -> tuple[str, ...]:
    if not isinstance(value, list | tuple):
        raise _refuse("a list of non-blank strings", value)
    return tuple(dict.fromkeys(non_blank(item) for item in value))


def name_or_number(value: object) -> str:
    return str(integer(value)) if is_number(value) else non_blank(value)


def named_entries(value: object, of: str = "file") -> dict[str, object]:
    """Return a mapping whose keys are spelt as they stand in a measure's path."""
    if not isinstance(value, Mapping) or not value:
        raise _refuse(f"an object of name → {of}", value)
    entries: dict[str, object] = {}
    for name, entry in value.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"has the name {quoted(name)}; a name needs text")
        if path_part(name) in entries:
            raise InputError(f"has two names that both become {quoted(path_part(name))}")
        entries[path_part(name)] = entry
    return entries


def named_numbers(value: object) -> dict[str, float | None]:
    """Return name → number. Null stands for one that could not be had."""
    found: dict[str, float | None] = {}
    for name, item in ({} if value == {} else named_entries(value, "number")).items():
        number: Any = item.item() if getattr(item, "shape", None) == () else item  # type: ignore[attr-defined]
        if not (number is None or isinstance(number, bool) or is_number(number)):
            raise InputError(f"{quoted(name)} must be a finite number, found {quoted(item)}")
        found[name] = None if number is None else float(number)
    return found
