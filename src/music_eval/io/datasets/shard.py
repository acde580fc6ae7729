"""A file that holds many cases, and the members that point into it."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, ClassVar

from music_eval.core.errors import InputError
from music_eval.core.kind import FoundFile
from music_eval.core.packed import Damaged, Packed
from music_eval.io.datasets.places import RemoteFile, open_remote, reading, shown

MOST_MEMBER_BYTES = 2 << 30
TOO_LARGE = f"is larger than {MOST_MEMBER_BYTES >> 30} GiB; evaluate it as a local file"
_CHUNK_BYTES = 1 << 24


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True)
class Shard:
    """Where the file is, and the state in which it was listed.

    Attributes
    ----------
    name : as the user wrote it
    address : an absolute path, or what fsspec opens
    stamp : a local file's size and time; None for a remote one
    token : tells this listing from an earlier one, whose file may still be open
    """

    path: Path
    name: str
    address: str
    stamp: tuple[int, int] | None
    token: bytes = field(default_factory=lambda: os.urandom(8))

    @classmethod
    def of(cls, file: FoundFile) -> Shard:
        if isinstance(file, RemoteFile):
            return cls(file.path, shown(file.address), file.address, None)
        with reading(file.path.as_posix()):
            stamp = _stamp(os.stat(file.path))
        return cls(file.path, file.path.as_posix(), os.path.abspath(file.path), stamp)

    def open(self, *, ahead: bool = False) -> IO[bytes]:
        return open(self.address, "rb") if self.stamp else open_remote(self.address, ahead=ahead)

    def damaged(self, cause: str, part: object = None) -> Damaged:
        """Return what stands for a part that cannot be read, or for the rest of the file."""
        return Damaged(cause, self.name if part is None else f"{self.name}#{part}", self.path)


def read_up_to(file: IO[bytes], size: int) -> bytes:
    """Return the next bytes of a file. The size is a header's claim, so it is not allocated."""
    chunks = []
    while size > 0 and (chunk := file.read(min(size, _CHUNK_BYTES))):
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)


class _Cursor:
    """The shard that a thread read last. Cases come in order, so the next is seldom far."""

    def __init__(self, shard: Shard) -> None:
        self.key = os.getpid(), shard  # a forked worker must not move its parent's file
        self.cleanup = contextlib.ExitStack()
        self.readers: dict[object, Any] = {}
        self.last: dict[object, tuple[object, Any]] = {}

    def __del__(self) -> None:
        if self.key[0] == os.getpid():
            self.cleanup.close()


_thread = threading.local()


class Member(Packed):
    """A part of a shard. A run holds one for each case, so it is kept small."""

    __slots__ = ("part", "shard")

    def __init__(self, shard: Shard, part: Any) -> None:
        self.shard, self.part = shard, part

    @property
    def name(self) -> str:
        return self.shard.name if self.part is None else f"{self.shard.name}#{self.part}"

    @property
    def container(self) -> Path:
        return self.shard.path

    def __repr__(self) -> str:
        return f"<{self.name}>"

    def place(self) -> tuple[object, object]:
        """Return which reader of its shard it needs, and where that reader finds it."""
        return None, self.part

    def reader(self, file: IO[bytes]) -> Callable[[Any], Any]:
        """Return a function from a place to the content there."""
        raise NotImplementedError

    def load(self) -> Any:
        cursor: _Cursor | None = getattr(_thread, "cursor", None)
        if cursor is None or cursor.key != (os.getpid(), self.shard):
            cursor = _Cursor(self.shard)
        kind, place = self.place()
        _thread.cursor = None  # after an error, the file is opened afresh
        with reading(self.name):
            if self.shard.stamp and self.shard.stamp != _stamp(os.stat(self.shard.address)):
                raise InputError("its file changed during the run; run again", self.name)
            if kind not in cursor.readers:
                cursor.readers[kind] = self.reader(cursor.cleanup.enter_context(self.shard.open()))
            # It is asked for twice, to be hashed and to be decoded.
            if kind not in cursor.last or cursor.last[kind][0] != place:
                cursor.last[kind] = place, cursor.readers[kind](place)
        _thread.cursor = cursor
        return cursor.last[kind][1]


class WholeFile(Member):
    """A remote file that is one case."""

    __slots__ = ()

    def reader(self, file: IO[bytes]) -> Callable[[Any], bytes]:
        content = read_up_to(file, MOST_MEMBER_BYTES + 1)
        if len(content) > MOST_MEMBER_BYTES:
            raise InputError(TOO_LARGE, self.name)
        return lambda _: content


@dataclass
class Row:
    """One case of a data set: its audio, its other columns, and the id that it has by its place.

    `key` is the name that the data set gives it, if there is one.
    """

    FIELD: ClassVar[str] = "audio"

    audio: Any
    columns: dict[str, Any]
    place: str = ""
    key: str | None = None
