"""Lists of JSON values, and columns of numbers, that live on disk once they are large."""

from __future__ import annotations

import json
import tempfile
import weakref
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.files import OutputError

_BYTES_IN_MEMORY = 8 << 20
_NUMBERS_A_WRITE = 2048
compact_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class Scratch:
    """Bytes that are appended, and read back by their place."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._end = 0

    def append(self, data: bytes) -> int:
        """Store bytes, and return where they start."""
        try:
            self._file.seek(self._end)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise OutputError.at("a temporary file (see TMPDIR)", error) from None
        self._end += len(data)
        return self._end - len(data)

    def read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._file.read(size)


class SpooledColumn:
    """Numbers that are set one at a time, in any order, and read all at once. The rest are NaN."""

    def __init__(self, length: int, scratch: Scratch) -> None:
        self._length, self._scratch = length, scratch
        self._offsets: list[int] = []
        self._pairs = array("d")

    def __setitem__(self, row: int, value: float) -> None:
        self._pairs.extend((row, value))
        if len(self._pairs) == 2 * _NUMBERS_A_WRITE:
            self._offsets.append(self._scratch.append(self._pairs.tobytes()))
            del self._pairs[:]

    def copy(self) -> FloatArray:
        size = 2 * _NUMBERS_A_WRITE * self._pairs.itemsize
        parts = [*(self._scratch.read(at, size) for at in self._offsets), self._pairs.tobytes()]
        pairs, whole = np.frombuffer(b"".join(parts)), np.full(self._length, np.nan)
        whole[pairs[::2].astype(np.intp)] = pairs[1::2]
        return whole

    def __reduce__(self) -> tuple[Any, ...]:
        return np.array, (self.copy(),)


class Spool(Sequence[Any]):
    """A fixed number of slots, filled in any order. Each read returns a fresh copy."""

    def __init__(self, length: int) -> None:
        self._scratch = Scratch()
        self._offsets = array("q", bytes(8 * length))
        self._sizes = array("q", bytes(8 * length))

    def __len__(self) -> int:
        return len(self._offsets)

    def __setitem__(self, index: int, value: Any) -> None:
        self._store(index, compact_json(value).encode())

    def _store(self, index: int, data: bytes) -> None:
        self._offsets[index], self._sizes[index] = self._scratch.append(data), len(data)

    def append_json(self, data: bytes) -> None:
        """Add a slot that holds a value which is JSON already."""
        self._offsets.append(0)
        self._sizes.append(0)
        self._store(-1, data)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        return json.loads(self.json_at(index))

    def json_at(self, index: int) -> str:
        """Return a slot's JSON, which is on one line."""
        return self._scratch.read(self._offsets[index], self._sizes[index]).decode()

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self)} items>"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
