"""Makes processes take turns at Numba's compiler, which librosa runs on first use.

Numba caches a vectorised function and its wrapper in separate files. Two processes that write them
at once can leave a mismatched pair, and every later call then ends in a segmentation fault.
"""

from __future__ import annotations

import os
import tempfile
from functools import cache
from pathlib import Path
from typing import Any


def lock_path() -> Path:
    owner = os.getuid() if hasattr(os, "getuid") else 0  # Windows has a temporary folder per user
    return Path(tempfile.gettempdir()) / f"music-eval-numba-{owner}.lock"


@cache
def take_turns_compiling() -> None:
    """From now on, hold a lock between processes whenever Numba holds its own between threads."""
    from filelock import FileLock
    from numba.core import event

    lock = FileLock(lock_path())

    class Turns(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            lock.acquire(poll_interval=0.01)

        def on_end(self, _: Any) -> None:
            lock.release()

    event.register("numba:compiler_lock", Turns())
