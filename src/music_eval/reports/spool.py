"""A list of JSON values that lives on disk once it is large."""

from __future__ import annotations

import json
import tempfile
import weakref
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

from music_eval.core.files import OutputError

_BYTES_IN_MEMORY = 16 << 20
compact_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode


class Spool(Sequence[Any]):
    """A fixed number of slots, filled in any order. Each read returns a fresh copy."""

    def __init__(self, length: int) -> None:
        self._file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets = array("q", bytes(8 * length))
        self._sizes = array("q", bytes(8 * length))
        self._end = 0

    def __len__(self) -> int:
        return len(self._offsets)

    def __setitem__(self, index: int, value: Any) -> None:
        self._store(index, compact_json(value).encode())

    def _store(self, index: int, data: bytes) -> None:
        try:
            self._file.seek(self._end)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise OutputError.at("a temporary file (see TMPDIR)", error) from None
        self._offsets[index], self._sizes[index] = self._end, len(data)
        self._end += len(data)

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
        self._file.seek(self._offsets[index])
        return self._file.read(self._sizes[index]).decode()

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"<{len(self)} items>"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)
