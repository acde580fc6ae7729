"""Starting and ending the processes of a run, so that none outlives it."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import sys
import threading
from typing import Any

SECONDS_TO_FINISH = 5.0


def process_context() -> Any:
    """Fork where that is safe, since it saves importing numpy again; obey a method that was set."""
    safe = sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules
    chosen: str | None = multiprocessing.get_start_method(allow_none=True)
    if chosen == "fork" and not safe:  # any use of multiprocessing sets this default
        chosen = None
    return multiprocessing.get_context(chosen or ("fork" if safe else "spawn"))


def kill_with_children(pid: int) -> None:
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        kill_with_children(os.getpid())
        os._exit(1)


def obey_parent() -> None:
    """Leave it to the parent when this process stops, and stop with it. A child's first call."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "setsid"):
        os.setsid()  # so that whatever a metric starts dies with this process
    threading.Thread(target=_end_with_parent, daemon=True).start()


def end_process(process: Any, patience_seconds: float) -> int | None:
    """End a process and all that it started; return its exit code."""
    process.join(patience_seconds)
    kill_with_children(process.pid)
    process.kill()
    process.join()
    exit_code: int | None = process.exitcode
    return exit_code


def cause_of_death(exit_code: int | None) -> str:
    """Return how a process ended, in words that follow its subject."""
    if exit_code is None or exit_code >= 0:
        return f"ended its process with exit code {exit_code}"
    name = next((known.name for known in signal.Signals if known == -exit_code), str(-exit_code))
    hint = ", as happens when memory runs out" if name == "SIGKILL" else ""
    return f"crashed its process with signal {name}{hint}"
