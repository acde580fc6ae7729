"""One worker process, which can be killed and replaced without losing anything but one metric."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Mapping
from typing import Any

from music_eval.core.errors import MusicEvalError, UsageError
from music_eval.core.metric import Metric
from music_eval.core.outcome import Outcome, crashed
from music_eval.run.cache import Cache
from music_eval.run.measuring import Measured, measure_task
from music_eval.run.plan import Task

# What the shared stage holds when it is not the position of a running metric.
_STARTING, _BETWEEN_METRICS = -2, -1


def _context() -> Any:
    """Fork where that is safe, since it saves importing numpy again; obey a method that was set."""
    safe = sys.platform == "linux" and threading.active_count() == 1 and "torch" not in sys.modules
    chosen: str | None = multiprocessing.get_start_method(allow_none=True)
    if chosen == "fork" and not safe:  # any use of multiprocessing sets this default
        chosen = None
    return multiprocessing.get_context(chosen or ("fork" if safe else "spawn"))


def _kill_with_children(pid: int) -> None:
    if hasattr(os, "killpg"):
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        _kill_with_children(os.getpid())
        os._exit(1)


def _serve(connection: Any, stage: Any, metrics: Mapping[str, Metric], cache: Cache | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    if hasattr(os, "setsid"):
        os.setsid()  # so that whatever a metric starts dies with this process
    threading.Thread(target=_end_with_parent, daemon=True).start()

    def announce(position: int) -> None:
        stage[1] = time.monotonic()
        stage[0] = position

    announce(_BETWEEN_METRICS)
    with contextlib.suppress(EOFError, OSError):
        while (request := connection.recv()) is not None:
            measured = measure_task(request[0], metrics, cache, request[1], announce)
            announce(_BETWEEN_METRICS)
            connection.send(measured)
    if cache:
        cache.close()


def _cause_of_death(exit_code: int | None) -> str:
    if exit_code is None or exit_code >= 0:
        return f"ended its process with exit code {exit_code}"
    name = next((known.name for known in signal.Signals if known == -exit_code), str(-exit_code))
    hint = ", as happens when memory runs out" if name == "SIGKILL" else ""
    return f"crashed its process with signal {name}{hint}"


class Worker:
    """Measures one task at a time: `submit` it, then `collect` whenever `handles` are ready."""

    def __init__(
        self, metrics: Mapping[str, Metric], cache: Cache | None, timeout_seconds: float | None
    ) -> None:
        self._arguments = metrics, cache
        self._timeout = timeout_seconds
        self._process: Any = None

    def _start(self) -> None:
        context = _context()
        self._stage = context.RawArray("d", [_STARTING, 0.0])
        self._connection, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._stage, *self._arguments))
        try:
            process.start()
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise UsageError(
                f"a metric cannot be sent to a worker process ({error}); "
                "define it in a module that can be imported, or leave jobs unset"
            ) from None
        finally:
            theirs.close()
        self._process = process

    @property
    def handles(self) -> list[Any]:
        """What `multiprocessing.connection.wait` should watch."""
        return [self._connection, self._process.sentinel]

    def submit(self, task: Task, settled: Mapping[str, Outcome] | None = None) -> None:
        self._task, self._settled = task, dict(settled or {})
        self._deaths_between_metrics = 0
        self._send()

    def _send(self) -> None:
        if self._process is None:
            self._start()
        with contextlib.suppress(OSError):  # `collect` finds out that it died
            self._connection.send((self._task, self._settled))

    def collect(self) -> Measured | None:
        """Return the task's evidence if it is complete. Replaces a dead or overdue process."""
        alive = self._process.is_alive()
        with contextlib.suppress(EOFError, OSError):
            if self._connection.poll():
                alive = False  # unless the message turns out to be whole
                measured: Measured = self._connection.recv()
                return measured
        position, since = int(self._stage[0]), self._stage[1]
        overdue = (
            self._timeout is not None and position >= 0 and time.monotonic() - since > self._timeout
        )
        if alive and not overdue:
            return None
        cause = _cause_of_death(self.stop(patience_seconds=0 if alive else 1))
        if position == _STARTING:
            raise MusicEvalError(
                f"a worker {cause} as it started; a script must guard its top level with "
                "if __name__ == '__main__', and its metrics must be importable"
            )
        if position >= 0:
            name = self._task.metrics[position]
            late = f"the metric did not finish within the timeout of {self._timeout or 0:g} s"
            self._settled[name] = (
                crashed(name, late, "timeout") if alive else crashed(name, f"the metric {cause}")
            )
        elif self._deaths_between_metrics:
            return Measured(
                outcomes={name: crashed(name, f"the case {cause}") for name in self._task.metrics}
            )
        else:
            self._deaths_between_metrics += 1
        self._send()
        return None

    def ask_to_finish(self) -> None:
        if self._process is not None:
            with contextlib.suppress(OSError):
                self._connection.send(None)

    def stop(self, patience_seconds: float = 0) -> int | None:
        """End the process and all that it started; return its exit code."""
        process, self._process = self._process, None
        if process is None:
            return None
        process.join(patience_seconds)
        _kill_with_children(process.pid)
        process.kill()
        process.join()
        self._connection.close()
        exit_code: int | None = process.exitcode
        return exit_code
