"""Guards that keep a command from writing over what it reads."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from contextvars import ContextVar

from music_eval.core.errors import UsageError
from music_eval.core.files import file_identity
from music_eval.core.text import StrPath, is_path

_COMING: ContextVar[tuple[StrPath, ...]] = ContextVar("coming", default=())


def refuse_to_replace_inputs(targets: Iterable[StrPath], inputs: Iterable[StrPath]) -> None:
    """Raise `UsageError` if writing one of `targets` would destroy one of `inputs`."""
    existing = {found: target for target in targets if (found := file_identity(target))}
    for path in inputs if existing else ():
        if (found := file_identity(path)) and found in existing:
            raise UsageError(
                f"writing {existing[found]} would replace an input; choose another place"
            )


def refuse_to_overwrite(path: StrPath, force: bool) -> None:
    """Raise `UsageError` if `path` exists and ``--force`` was not given."""
    if os.path.lexists(path) and not force:
        raise UsageError(f"{path} exists; pass --force to replace it")


@contextlib.contextmanager
def about_to_write(targets: Iterable[StrPath]) -> Iterator[None]:
    """Name files that follow a command's run, so that the runner can protect its inputs early."""
    token = _COMING.set(tuple(targets))
    try:
        yield
    finally:
        _COMING.reset(token)


def protect_inputs(inputs: Iterable[StrPath]) -> None:
    """Raise `UsageError` if a file that is `about_to_write` is one of these."""
    refuse_to_replace_inputs(_COMING.get(), inputs)


def possible_inputs(values: Iterable[object]) -> Iterator[str]:
    """Yield each path that some arguments may name, also as the report in a folder."""
    for value in values:
        if isinstance(value, Mapping):
            yield from possible_inputs(value.values())
        elif isinstance(value, list | tuple):
            yield from possible_inputs(value)
        elif is_path(value):
            text = os.fspath(value)
            for path in {text, text.partition("=")[2]} - {""}:  # as in NAME=PATH
                yield from (path, os.path.join(path, "report.json"))
