"""The errors a user can cause. Each says where, what was found and what to do."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from music_eval.core.wording import counted

Row = TypeVar("Row")
T = TypeVar("T")


class MusicEvalError(Exception):
    """The root of our errors. The command line prints one without a traceback and exits 2."""


class MusicEvalWarning(UserWarning):
    """Something went wrong that changes no result, such as a damaged cache."""


class UsageError(MusicEvalError, ValueError):
    """An argument, option or gate that cannot be honoured."""


class MissingExtraError(MusicEvalError, ImportError):
    """An optional package is absent or broken."""


class InputError(MusicEvalError, ValueError):
    """A file, or data given in its place, that cannot be used.

    Parameters
    ----------
    cause : what was found and, where there is one, the remedy
    path : the file
    line : counted from 1
    code : of the finding that a case gets, if this is one of its inputs
    """

    def __init__(
        self,
        cause: str,
        path: str | os.PathLike[str] | None = None,
        line: int | None = None,
        code: str = "unreadable",
    ) -> None:
        super().__init__(cause, path, line)
        self.cause, self.code = cause, code
        self.path = None if path is None else os.fspath(path)
        self.line = line

    def __str__(self) -> str:
        place = [self.path, None if self.line is None else f"line {self.line}"]
        return ": ".join([*filter(None, place), self.cause])


class InputErrors(InputError):
    """Every fault of one file, so that one edit can mend them all."""

    MOST_SHOWN = 100

    def __init__(self, errors: Iterable[InputError]) -> None:
        self.errors = sorted(errors, key=lambda error: error.line or 0)
        first = self.errors[0]
        super().__init__(first.cause, first.path, first.line)
        self.args = (self.errors,)

    def __str__(self) -> str:
        lines = [str(error) for error in self.errors[: self.MOST_SHOWN]]
        if len(self.errors) > self.MOST_SHOWN:
            lines.append(f"and {counted(len(self.errors) - self.MOST_SHOWN, 'more error')}")
        return "\n".join(lines)


class Unmeasurable(MusicEvalError):
    """Raised by a metric whose input was read but cannot be measured.

    The case fails, and measures not yet given become missing with this reason.
    """


@contextlib.contextmanager
def located(path: str | os.PathLike[str] | None = None, line: int | None = None) -> Iterator[None]:
    """Give an `InputError` raised inside this file, and this line in place of its own."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, path, line or error.line, error.code) from None


def read_each(
    rows: Iterable[tuple[int | None, Row]], read: Callable[[Row], T], path: str | os.PathLike[str]
) -> list[T]:
    """Return what `read` makes of each (line, row) of a file, or raise with all of their faults."""
    found, errors = [], []
    for line, row in rows:
        try:
            found.append(read(row))
        except InputError as error:
            errors.append(InputError(error.cause, path, line))
    if errors:
        raise InputErrors(errors)
    return found


def quoted(value: object, limit: int = 80) -> str:
    """Return a user's value as it would stand in JSON, cut short enough for a message."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= limit else text[: limit - 1] + "…"


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return ``; did you mean "…"?`` for the nearest known word, or nothing."""
    import difflib

    names = {name.casefold(): name for name in known}
    word = word[:200].casefold()
    near = [name for name in names if name.endswith((f".{word}", f"-{word}"))]
    near = near or difflib.get_close_matches(word, names, n=1, cutoff=0.7)
    if not near:  # a looser likeness counts only where the two begin alike, as "max" and "maximum"
        alike = [name for name in names if name[:3] == word[:3]]
        near = difflib.get_close_matches(word, alike, n=1)
    return f"; did you mean {quoted(names[near[0]])}?" if near else ""


def os_cause(error: OSError) -> str:
    """Return the operating system's reason, without the path that it may carry."""
    reason = error.strerror or str(error)
    return reason[:1].lower() + reason[1:]


def warn(message: str) -> None:
    """Give a `MusicEvalWarning` at the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("music_eval."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, MusicEvalWarning, stacklevel=level)


def traced(error: BaseException) -> str:
    """Return an unexpected error in one line, with the place in a plugin's code that raised it."""
    import sysconfig
    import traceback

    ours = os.path.dirname(os.path.dirname(__file__)) + os.sep
    packages = tuple(sysconfig.get_path(name) for name in ("purelib", "platlib"))
    frames = [
        f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(ours)
    ]
    others = (*packages, sysconfig.get_path("stdlib"), "<frozen")
    # The user's own deepest line says more than the library that it called.
    places = [f for f in frames if not f.filename.startswith(others)][-1:]
    places = places or [f for f in frames if f.filename.startswith(packages)][:1]
    has_own_place = isinstance(error, SyntaxError)
    where = (f" ({os.path.basename(f.filename)}, line {f.lineno})" for f in places)
    return f"{type(error).__name__}: {error}{'' if has_own_place else ''.join(where)}"
