"""The items that wait for one shared model, and the processes that work them off.

A free device takes whatever is waiting, up to the batch size; it never waits for a batch to fill.
After a crash or a timeout, each item that may be the cause runs alone, and only one that fails
alone fails its case.
"""

from __future__ import annotations

import math
import signal
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from music_eval.core.batches import Failure, Output
from music_eval.core.errors import warn
from music_eval.core.shared_model import Memo, SharedModel, batch_limit
from music_eval.run.model_process import Devices, Finished, ModelProcess
from music_eval.run.processes import SECONDS_TO_FINISH, cause_of_death

# Loading counts against no case. Under a timeout it has this long, or the timeout if that is more.
LOADING_SECONDS = 600.0
_SECONDS_TO_DIE = 1.0


@dataclass(eq=False)
class Request:
    """What one worker waits for: the outputs of `items`, or with no `method` the devices.

    Attributes
    ----------
    items : hash → pickled item
    answer : is given the result, and the seconds that the model spent on these items
    open : False once it is answered, or its worker is gone
    """

    method: str | None
    items: Mapping[bytes, bytes]
    answer: Callable[[Any, float], None]
    outputs: dict[bytes, Output] = field(default_factory=dict)
    seconds: float = 0.0
    open: bool = True

    def close(self, result: Any) -> None:
        if self.open:
            self.open = False
            self.answer(result, self.seconds)


@dataclass(eq=False)
class _Job:
    method: str
    key: bytes
    item: bytes
    requests: list[Request] = field(default_factory=list)
    suspect: bool = False


@dataclass(eq=False)
class _Copy:
    process: ModelProcess
    # Lane → its batch, and when that was sent.
    running: dict[int, tuple[list[_Job], float]] = field(default_factory=dict)
    was_fed: bool = False
    last_words: Failure | None = None

    @property
    def jobs(self) -> list[_Job]:
        return [job for batch, _ in self.running.values() for job in batch]


class ModelQueue:
    """Takes requests with `submit`; call `advance` whenever `handles` are ready."""

    def __init__(
        self, model: SharedModel, workers: int, timeout_seconds: float | None, memo: Memo
    ) -> None:
        self._model, self._timeout, self._memo = model, timeout_seconds, memo
        self._lanes = max(1, workers // model.threads)
        self._waiting: deque[_Job] = deque()
        self._unfinished: dict[tuple[str, bytes], _Job] = {}
        self._copies: list[_Copy] = []
        self._devices: tuple[str, ...] | None = None
        self._asking_for_devices: list[Request] = []
        self._unused_devices: list[str | None] = [None]
        self._most_at_once = math.inf
        self._broken: Failure | None = None

    @property
    def handles(self) -> list[Any]:
        return [handle for copy in self._copies for handle in copy.process.handles]

    def submit(self, request: Request) -> None:
        if self._broken:
            request.close(self._broken)
        elif request.method is not None:
            self._enqueue(request.method, request)
        elif self._devices:
            request.close(self._devices)
        else:
            self._asking_for_devices.append(request)

    def _enqueue(self, method: str, request: Request) -> None:
        for key, item in request.items.items():
            if known := self._memo.get((self._model, method, key)):
                request.outputs[key] = known
                continue
            if (method, key) not in self._unfinished:
                self._unfinished[method, key] = _Job(method, key, item)
                self._waiting.append(self._unfinished[method, key])
            self._unfinished[method, key].requests.append(request)
        if len(request.outputs) == len(request.items):
            request.close(request.outputs)

    def advance(self) -> None:
        """Collect what is finished, replace what died or is overdue, and hand out new batches."""
        for copy in list(self._copies):
            self._look_at(copy)
        for copy in list(self._copies):
            self._feed(copy)
        demand = len(self._waiting) + len(self._asking_for_devices)
        loading = sum(not copy.process.lanes for copy in self._copies)
        for _ in range(min(demand - loading, len(self._unused_devices))):
            process = ModelProcess(self._model, self._unused_devices.pop(0), self._lanes)
            self._copies.append(_Copy(process))

    def _look_at(self, copy: _Copy) -> None:
        refusal = None
        for lane, message in copy.process.messages():
            if isinstance(message, Finished):
                self._finish(copy.running.pop(lane)[0], message)
            elif isinstance(message, Devices):
                self._devices = message.names
                self._unused_devices += message.names[1:]
                while self._asking_for_devices:
                    self._asking_for_devices.pop().close(message.names)
            elif isinstance(message, Failure):
                refusal = copy.last_words = message
        # One that dies before its first batch would otherwise be started again without end.
        if not copy.process.lanes or (copy.process.dead and not copy.was_fed):
            self._check_loading(copy, refusal)
        elif copy.process.dead:
            self._after_crash(copy)
        elif self._timeout is not None:
            for batch, since in copy.running.values():
                if time.monotonic() - since > self._timeout * len(batch):
                    copy.process.stop()
                    # The worker's own clock reports it, as it does any other timeout.
                    self._replace(copy, batch, Failure("the model is overdue"), math.inf)
                    break

    def _finish(self, batch: Sequence[_Job], finished: Finished) -> None:
        for job, output in zip(batch, finished.outputs, strict=True):
            del self._unfinished[job.method, job.key]
            self._memo.put((self._model, job.method, job.key), output)
            for request in job.requests:
                request.outputs[job.key] = output
                request.seconds += finished.seconds / len(batch)
                if len(request.outputs) == len(request.items):
                    request.close(request.outputs)

    def _check_loading(self, copy: _Copy, refusal: Failure | None) -> None:
        """Give up a device on which the model does not load, and the model if none is left."""
        process = copy.process
        allowed = math.inf if self._timeout is None else max(self._timeout, LOADING_SECONDS)
        if not (refusal or process.dead or time.monotonic() - process.started > allowed):
            return
        exit_code = process.stop(_SECONDS_TO_DIE)
        self._copies.remove(copy)
        if refusal is None and process.dead:
            refusal = Failure(f"while loading, the model {cause_of_death(exit_code)}")
        refusal = refusal or Failure(f"the model did not load within {allowed:g} s")
        if self._copies or self._unused_devices:
            warn(f"going on without the device {process.device}: {refusal.message}")
            return
        self._broken = refusal
        for request in self._asking_for_devices + [r for j in self._waiting for r in j.requests]:
            request.close(refusal)
        self._asking_for_devices.clear()
        self._waiting.clear()

    def _after_crash(self, copy: _Copy) -> None:
        exit_code, jobs = copy.process.stop(_SECONDS_TO_DIE), copy.jobs
        if len(jobs) > 1 and exit_code == -getattr(signal, "SIGKILL", 9):  # memory ran out
            self._most_at_once = len(jobs) // 2
        failure = copy.last_words or Failure(f"the model {cause_of_death(exit_code)}")
        self._replace(copy, jobs, failure, 0.0)

    def _replace(
        self, copy: _Copy, suspects: Sequence[_Job], failure: Failure, seconds: float
    ) -> None:
        """Put a stopped process's items back, apart from one that was the only suspect."""
        self._copies.remove(copy)
        self._unused_devices.append(copy.process.device)
        for job in reversed(copy.jobs):
            if list(suspects) == [job]:
                del self._unfinished[job.method, job.key]
                for request in job.requests:
                    request.seconds += seconds
                    request.close(failure)
            else:
                job.suspect |= job in suspects
                self._waiting.appendleft(job)

    def _feed(self, copy: _Copy) -> None:
        for lane in range(copy.process.lanes):
            if lane not in copy.running:
                batch = self._next_batch(copy)
                if not batch:
                    return
                copy.process.send(lane, batch[0].method, [job.item for job in batch])
                copy.running[lane], copy.was_fed = (batch, time.monotonic()), True
                self._copies.remove(copy)  # so that the devices take turns
                self._copies.append(copy)

    def _next_batch(self, copy: _Copy) -> list[_Job]:
        while self._waiting and not any(request.open for request in self._waiting[0].requests):
            abandoned = self._waiting.popleft()
            del self._unfinished[abandoned.method, abandoned.key]
        busy = copy.jobs
        if not self._waiting or any(job.suspect for job in busy):
            return []
        first = self._waiting[0]
        if first.suspect:
            return [] if busy else [self._waiting.popleft()]
        limit = batch_limit(self._model.batch_size, copy.process.device or "")
        room = int(max(0, min(limit, self._most_at_once - len(busy))))
        batch = [j for j in self._waiting if j.method == first.method and not j.suspect][:room]
        for job in batch:
            self._waiting.remove(job)
        return batch

    def stop(self, *, patiently: bool) -> None:
        while self._copies:
            copy = self._copies.pop()
            idle = patiently and copy.process.lanes and not copy.running
            copy.process.stop(SECONDS_TO_FINISH if idle else 0)


class ModelQueues:
    """The queues of all shared models of a run. A model's first request starts its process."""

    def __init__(self, workers: int, timeout_seconds: float | None) -> None:
        self._settings = workers, timeout_seconds, Memo()
        self._queues: dict[SharedModel, ModelQueue] = {}

    @property
    def handles(self) -> list[Any]:
        """What `multiprocessing.connection.wait` should watch."""
        return [handle for queue in self._queues.values() for handle in queue.handles]

    def submit(self, model: SharedModel, request: Request) -> None:
        if model not in self._queues:
            self._queues[model] = ModelQueue(model, *self._settings)
        self._queues[model].submit(request)

    def advance(self) -> None:
        for queue in self._queues.values():
            queue.advance()

    def stop(self, *, patiently: bool = False) -> None:
        """End every model's process."""
        while self._queues:
            self._queues.popitem()[1].stop(patiently=patiently)
