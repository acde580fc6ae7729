"""Argument types that several commands share."""

from __future__ import annotations

import argparse
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from music_eval.core.errors import UsageError, quoted

N = TypeVar("N", int, float)


def _number(kind: type[N], wanted: str, allowed: Callable[[float], bool]) -> Callable[[str], N]:
    def parse(text: str) -> N:
        try:
            value = kind(text)
            if math.isfinite(value) and allowed(value):
                return value
        except (ValueError, OverflowError):
            pass
        raise argparse.ArgumentTypeError(f"must be {wanted}, found {quoted(text)}")

    return parse


positive_int = _number(int, "a whole number above 0", lambda value: value > 0)
non_negative_int = _number(int, "a whole number of at least 0", lambda value: value >= 0)
positive_float = _number(float, "a number above 0", lambda value: value > 0)
non_negative_float = _number(float, "a number of at least 0", lambda value: value >= 0)
fraction = _number(float, "a number from 0 to 1", lambda value: 0 <= value <= 1)


def comma_list(text: str) -> list[str]:
    """Return the trimmed, non-blank items of a comma list."""
    return [item.strip() for item in text.split(",") if item.strip()]


def named_paths(items: Iterable[str]) -> dict[str, str]:
    """Return ``NAME=PATH`` arguments by name; a bare path is named after its last part."""
    named: dict[str, str] = {}
    for item in items:
        name, equals, path = item.partition("=")
        if not equals or os.path.exists(item):
            name, path = Path(os.path.abspath(item)).name, item
        if not name.strip() or not path:
            raise UsageError(f"write NAME=PATH, found {quoted(item)}")
        if name.strip().casefold() in map(str.casefold, named):
            raise UsageError(
                f"the name {quoted(name)} is used twice; write NAME=PATH with different names"
            )
        named[name.strip()] = path
    return named


def refuse_to_overwrite(path: str | Path, force: bool) -> None:
    """Raise `UsageError` if `path` exists and ``--force`` was not given."""
    if os.path.lexists(path) and not force:
        raise UsageError(f"{path} exists; pass --force to replace it")


def refuse_to_replace(output: str, *reports: str) -> None:
    """Raise `UsageError` if writing to `output` would overwrite a report that is being read."""
    from music_eval.reports.loading import report_file

    if Path(output, "report.json").resolve() in (report_file(path).resolve() for path in reports):
        raise UsageError(f"--output {output} would replace a report being read; choose another")
