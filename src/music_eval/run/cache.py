"""Each case's outcome per metric, in SQLite, keyed by everything that the metric can read.

The same table keeps the outputs of shared models, as arrays that load without running any code.
"""

from __future__ import annotations

import contextlib
import io
import json
import sqlite3
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from music_eval.core.errors import warn
from music_eval.core.files import OutputError, make_folder
from music_eval.core.outcome import Outcome
from music_eval.core.text import StrPath
from music_eval.run.cache_keys import Keys

# Version 1 keys left out the decoder and undeclared reads, so its entries cannot be trusted.
CACHE_VERSION = 2
FOLDER_IN_OUTPUT = ".cache"
_WAIT_SECONDS = 60.0
# A larger file is not read through at every start; damage in it shows when a row is used.
_CHECKED_BYTES = 256 << 20
_LARGEST_ARRAY_BYTES = 256 << 10

T = TypeVar("T")


def _is_damage(error: sqlite3.Error) -> bool:
    # A lock, a full disk and a read-only folder are all OperationalError.
    return not isinstance(error, sqlite3.OperationalError) or "no such" in str(error)


class Cache:
    """One process's handle on a cache. Trouble with it never stops a run: see `trouble`."""

    def __init__(self, folder: StrPath) -> None:
        self.path = Path(folder, f"results-v{CACHE_VERSION}.sqlite").absolute()
        self.trouble: str | None = None
        self._connection: sqlite3.Connection | None = None
        self._given_up = False

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(
                self.path, timeout=_WAIT_SECONDS, isolation_level=None
            )
            self._connection.execute("PRAGMA synchronous = NORMAL")
        return self._connection

    def close(self) -> None:
        """Close the connection, which must not cross a fork. The next use opens another."""
        if self._connection is not None:
            with contextlib.suppress(sqlite3.Error):
                self._connection.close()
            self._connection = None

    def _create_or_check(self) -> None:
        connection = self._connect()
        deadline = time.monotonic() + _WAIT_SECONDS
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:  # SQLite does not wait for this lock
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        connection.execute("CREATE TABLE IF NOT EXISTS outcomes (key BLOB PRIMARY KEY, data BLOB)")
        connection.execute("SELECT key, data FROM outcomes LIMIT 1").fetchall()
        if self.path.stat().st_size <= _CHECKED_BYTES:
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            if verdict != "ok":
                raise sqlite3.DatabaseError("it fails SQLite's integrity check")

    def _discard(self) -> None:
        self.close()
        for suffix in ("-wal", "-shm", ""):
            with contextlib.suppress(OSError):
                Path(f"{self.path}{suffix}").unlink()

    def prepare(self) -> None:
        """Create the cache, or rebuild a damaged one with a warning. Call once, before a run."""
        make_folder(self.path.parent)
        try:
            try:
                self._create_or_check()
            except sqlite3.Error as error:
                if not _is_damage(error):
                    raise
                warn(f"the cache {self.path} is damaged ({error}); rebuilding it")
                self._discard()
                self._create_or_check()
        except sqlite3.Error as error:
            raise OutputError(
                f"cannot write the cache in {self.path.parent}: {error}; "
                "free space, choose another place or pass --no-cache"
            ) from None
        finally:
            self.close()

    def _give_up(self, error: sqlite3.Error) -> None:
        self._given_up = True
        self.trouble = f"the cache {self.path} cannot be used ({error}); going on without it"
        if _is_damage(error):
            self.trouble += ". It is damaged, and the next run rebuilds it"
            self._discard()

    def _read(self, key: bytes, other_key: bytes, decode: Callable[[bytes], T]) -> T | None:
        if self._given_up:
            return None
        try:
            query = "SELECT data FROM outcomes WHERE key IN (?, ?)"
            rows = self._connect().execute(query, (key, other_key)).fetchall()
            return decode(zlib.decompress(rows[0][0])) if rows else None
        except sqlite3.Error as error:
            self._give_up(error)
        except (zlib.error, ValueError, TypeError):  # zlib's checksum guards each row
            self.trouble = f"the cache {self.path} has damaged entries; rebuilding them"
        return None

    def _write(self, key: bytes, data: bytes) -> None:
        if self._given_up:
            return
        try:
            row = key, zlib.compress(data, 1)
            self._connect().execute("INSERT OR REPLACE INTO outcomes VALUES (?, ?)", row)
        except sqlite3.Error as error:
            self._give_up(error)

    def get(self, keys: Keys | None) -> Outcome | None:
        """Return a stored outcome, or None."""
        if keys is None:
            return None
        return self._read(keys.content, keys.place, lambda data: Outcome(**json.loads(data)))

    def put(self, keys: Keys | None, outcome: Outcome) -> None:
        """Store an outcome at once, unless it is an error or depends on more than its keys."""
        trusted = outcome.error is None and outcome.repeatable
        if keys is not None and trusted:
            key = keys.place if outcome.opened_by_path else keys.content
            self._write(key, json.dumps(vars(outcome), separators=(",", ":")).encode())

    def get_array(self, key: bytes) -> NDArray[Any] | None:
        """Return a stored output of a model, or None."""
        return self._read(key, key, lambda data: np.load(io.BytesIO(data), allow_pickle=False))

    def put_array(self, key: bytes, output: object) -> None:
        """Store a model's output, if it is a small array of finite numbers."""
        if type(output) is not np.ndarray or output.dtype.kind not in "biuf":
            return
        if output.nbytes <= _LARGEST_ARRAY_BYTES and np.isfinite(output).all():
            stored = io.BytesIO()
            np.save(stored, output)
            self._write(key, stored.getvalue())
