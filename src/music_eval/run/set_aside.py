"""Keeping what an iterable yields: as it was when it was yielded, and not all in memory."""

from __future__ import annotations

import pickle
import threading
from typing import Any

from music_eval.core.packed import Packed
from music_eval.reports.spool import Scratch

_BYTES_IN_MEMORY = 32 << 20


class Shelf:
    """A nameless temporary file, which lasts as long as any case that points into it."""

    def __init__(self) -> None:
        self._scratch, self._room = Scratch(), _BYTES_IN_MEMORY
        self._turn = threading.Lock()  # Dask pickles its tasks in another thread

    def keep(self, data: Any, *, may_wait: bool) -> Any:
        """Return a copy of `data`. Once memory has its share, what `may_wait` goes to disk."""
        try:
            stored = pickle.dumps(data, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, TypeError, AttributeError):
            return data  # an object of a plugin's, into which we cannot see
        self._room -= len(stored)
        if self._room >= 0 or not may_wait:
            return pickle.loads(stored)
        return _Shelved(self, self._scratch.append(stored), len(stored))

    def read(self, offset: int, size: int) -> bytes:
        with self._turn:
            return self._scratch.read(offset, size)


class _Shelved(Packed):
    __slots__ = ("_offset", "_shelf", "_size")

    def __init__(self, shelf: Shelf, offset: int, size: int) -> None:
        self._shelf, self._offset, self._size = shelf, offset, size

    def load(self) -> Any:
        return pickle.loads(self._shelf.read(self._offset, self._size))

    def __reduce__(self) -> tuple[Any, ...]:
        """Go to a worker as the data itself, since another machine cannot see the file."""
        return pickle.loads, (self._shelf.read(self._offset, self._size),)
