"""Content that is no file of its own, and is fetched only when its case is measured."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError


class Packed:
    """Stands in a file field for a member of an archive, a cell of a table, or data put aside."""

    __slots__ = ()

    @property
    def name(self) -> str | None:
        """What reports show in place of a path. It is never opened."""
        return None

    @property
    def container(self) -> Path | None:
        """The file that holds it, as that was found."""
        return None

    def load(self) -> Any:
        """Return a file's bytes, or data as Python would give it. Or raise `InputError`."""
        raise NotImplementedError


class Damaged(Packed):
    """Content that is known not to load, so that its case fails and the others go on."""

    __slots__ = ("_cause", "_container", "_name")

    def __init__(self, cause: str, name: str | None = None, container: Path | None = None) -> None:
        self._cause, self._name, self._container = cause, name, container

    @property
    def name(self) -> str | None:
        return self._name

    @property
    def container(self) -> Path | None:
        return self._container

    @property
    def error(self) -> InputError:
        return InputError(self._cause, self._name)

    def load(self) -> Any:
        raise self.error
