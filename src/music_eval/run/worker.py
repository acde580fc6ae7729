"""One worker process, which can be killed and replaced without losing anything but one metric."""

from __future__ import annotations

import contextlib
import pickle
import time
from collections.abc import Mapping
from typing import Any

from music_eval.core.errors import MusicEvalError, UsageError
from music_eval.core.metric import Metric
from music_eval.core.outcome import Outcome, crashed
from music_eval.run.cache import Cache
from music_eval.run.measuring import Measured, measure_task
from music_eval.run.model_access import ModelCall, ThroughParent
from music_eval.run.model_queue import ModelQueues, Request
from music_eval.run.plan import Task
from music_eval.run.processes import cause_of_death, end_process, obey_parent, process_context

# What the shared stage holds when it is not the position of a running metric.
_STARTING, _BETWEEN_METRICS = -2, -1


def _serve(connection: Any, stage: Any, metrics: Mapping[str, Metric], cache: Cache | None) -> None:
    obey_parent()
    service = ThroughParent(connection)

    def announce(position: int) -> None:
        stage[1] = time.monotonic()
        stage[0] = position

    announce(_BETWEEN_METRICS)
    with contextlib.suppress(EOFError, OSError):
        while (request := connection.recv()) is not None:
            measured = measure_task(request[0], metrics, cache, request[1], announce, service)
            announce(_BETWEEN_METRICS)
            connection.send(measured)
    if cache:
        cache.close()


class Worker:
    """Measures one task at a time: `submit` it, then `collect` whenever `handles` are ready."""

    def __init__(
        self,
        metrics: Mapping[str, Metric],
        cache: Cache | None,
        timeout_seconds: float | None,
        models: ModelQueues,
    ) -> None:
        self._arguments = metrics, cache
        self._timeout = timeout_seconds
        self._models = models
        self._request: Request | None = None
        self._process: Any = None

    def _start(self) -> None:
        context = process_context()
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

    def _is_overdue(self) -> bool:
        if self._timeout is None or self._stage[0] < 0 or (self._request and self._request.open):
            return False
        return bool(time.monotonic() - self._stage[1] > self._timeout)

    def _queue(self, call: ModelCall) -> None:
        asked = time.monotonic()

        def answer(result: object, model_seconds: float) -> None:
            # A case's clock counts the model's work on it, but not its wait for a turn.
            self._stage[1] += time.monotonic() - asked - model_seconds
            if not self._is_overdue():
                with contextlib.suppress(OSError):  # `collect` finds out that it died
                    self._connection.send(result)

        self._request = Request(call.method, call.items, answer)
        self._models.submit(call.model, self._request)

    def collect(self) -> Measured | None:
        """Return the task's evidence if it is complete. Replaces a dead or overdue process."""
        alive = self._process.is_alive()
        with contextlib.suppress(EOFError, OSError):
            if self._connection.poll():
                alive = False  # unless the message turns out to be whole
                message: Measured | ModelCall = self._connection.recv()
                if isinstance(message, Measured):
                    return message
                self._queue(message)
                return None
        position = int(self._stage[0])
        if alive and not self._is_overdue():
            return None
        cause = cause_of_death(self.stop(patience_seconds=0 if alive else 1))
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
        if self._request:
            self._request.open = False
        exit_code = end_process(process, patience_seconds)
        self._connection.close()
        return exit_code
