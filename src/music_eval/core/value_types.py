"""Types of parameters: each turns a word of a command line or project file into a value."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from music_eval.core.errors import UsageError, quoted
from music_eval.core.json_input import parse_json
from music_eval.core.rules import json_object

N = TypeVar("N", int, float)


def _number(kind: type[N], wanted: str, allowed: Callable[[float], bool]) -> Callable[[str], N]:
    def parse(text: str) -> N:
        try:
            value = kind(text)
            if math.isfinite(value) and allowed(value):
                return value
        except (ValueError, OverflowError):
            pass
        raise ValueError(f"must be {wanted}, found {quoted(text)}")

    return parse


positive_int = _number(int, "a whole number above 0", lambda value: value > 0)
non_negative_int = _number(int, "a whole number of at least 0", lambda value: value >= 0)
positive_float = _number(float, "a number above 0", lambda value: value > 0)
non_negative_float = _number(float, "a number of at least 0", lambda value: value >= 0)
fraction = _number(float, "a number from 0 to 1", lambda value: 0 <= value <= 1)


integer = _number(int, "a whole number", lambda value: True)


def json_argument(text: str) -> dict[str, object]:
    return json_object(parse_json(text))


def assignments(items: Iterable[str]) -> dict[str, str]:
    """Return ``NAME=VALUE`` arguments by name."""
    if faulty := [item for item in items if "=" not in item]:
        raise UsageError(f"write NAME=VALUE, found {quoted(faulty[0])}")
    return {name.strip(): value.strip() for name, _, value in (i.partition("=") for i in items)}


def _bare_name(path: str) -> str:
    fixed, brace, _ = path.partition("{")
    is_pattern = brace and not os.path.exists(path)
    return Path(os.path.abspath(os.path.dirname(fixed) if is_pattern else path)).name


def named_paths(items: Iterable[str], suffix: str = "") -> dict[str, str]:
    """Return ``NAME=PATH`` arguments by name; a bare path is named after its last part.

    A pattern, such as ``mine/{piece}.mid``, is named after the folder in which it begins.
    `suffix` is taken off each name.
    """
    named: dict[str, str] = {}
    items = list(items)
    bare_names = list(map(_bare_name, items))
    for item, bare in zip(items, bare_names, strict=True):
        name, equals, place = item.partition("=")
        if not equals or os.path.exists(item):
            # Patterns in one folder differ only in themselves.
            name, place = (
                bare if bare_names.count(bare) == 1 else Path(os.path.abspath(item)).name,
                item,
            )
        name = name.strip().removesuffix(suffix)
        if not name or not place:
            raise UsageError(f"write NAME=PATH, found {quoted(item)}")
        if name.casefold() in map(str.casefold, named):
            raise UsageError(
                f"the name {quoted(name)} is used twice; write NAME=PATH with different names"
            )
        named[name] = place
    return named


def named_manifests(items: Iterable[str]) -> dict[str, str]:
    """Return `named_paths`, without the ``.jsonl`` of a manifest in its name."""
    return named_paths(items, ".jsonl")
