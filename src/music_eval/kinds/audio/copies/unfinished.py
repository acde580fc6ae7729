"""The prints that a build has made so far, kept beside its index so that a kill loses none.

They can take gigabytes and are read back by key, so the lines of `core.journal` would not do.
"""

from __future__ import annotations

import contextlib
import json
import os
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from music_eval.core.files import OutputError, make_folder
from music_eval.kinds.audio.copies.index import SCHEMA_VERSION
from music_eval.kinds.audio.copies.prints import PRINT_BYTES, Print

# A recording's name and the hash of its content.
Key = tuple[str, str]
_TABLE = f"prints_{SCHEMA_VERSION}"


class UnfinishedPrints:
    """Prints by key."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def listed(self) -> set[Key]:
        rows = self._connection.execute(f"SELECT key FROM {_TABLE}")
        return {(name, sha256) for name, sha256 in (json.loads(key) for (key,) in rows)}

    def put(self, key: Key, frames: bytes) -> None:
        self._connection.execute(f"REPLACE INTO {_TABLE} VALUES (?, ?)", (json.dumps(key), frames))

    def get(self, key: Key) -> Print:
        query = f"SELECT frames FROM {_TABLE} WHERE key = ?"
        (frames,) = self._connection.execute(query, (json.dumps(key),)).fetchone()
        return np.frombuffer(frames, np.uint8).reshape(-1, PRINT_BYTES)


@contextlib.contextmanager
def unfinished_prints(index: Path) -> Iterator[UnfinishedPrints]:
    """Open the unfinished prints of an index. They are removed only if the block completes."""
    path = make_folder(index.parent) / f".{index.name}.unfinished"
    try:
        connection = sqlite3.connect(path, timeout=1, isolation_level=None)
        with contextlib.closing(connection):
            # The lock is held to the end, or two builds would each drop what the other added.
            connection.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; BEGIN EXCLUSIVE; "
                f"CREATE TABLE IF NOT EXISTS {_TABLE} (key TEXT PRIMARY KEY, frames BLOB); COMMIT"
            )
            yield UnfinishedPrints(connection)
    except sqlite3.Error as error:
        if "locked" in str(error):
            raise OutputError(f"another run is building {index}; wait for it to end") from None
        raise OutputError(f"cannot use {path}: {error}; free space, or remove that file") from None
    os.unlink(path)
