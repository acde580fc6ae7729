"""Running cases on a Dask cluster whose machines see the same files.

Each Dask thread measures through a `Worker` of its own, so a metric that hangs or crashes fails
just as it does locally and takes no Dask worker with it. The threads of one Dask worker share its
models. The cache stays with the client.
"""

from __future__ import annotations

import contextlib
import itertools
import multiprocessing
import os
import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from multiprocessing.connection import wait
from typing import Any

from music_eval.core.errors import MusicEvalError
from music_eval.core.extras import require
from music_eval.core.metric import Metric
from music_eval.core.outcome import Outcome, crashed
from music_eval.models.runtime import FIRST_GPU_ONLY
from music_eval.run.cache import Cache
from music_eval.run.cache_keys import Keys, cache_keys
from music_eval.run.inputs import Inputs, identify_inputs
from music_eval.run.measuring import Measured, Stream
from music_eval.run.model_queue import ModelQueues
from music_eval.run.plan import Task
from music_eval.run.pool import POLL_SECONDS
from music_eval.run.worker import Worker

_CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 3
_LEAST_IN_FLIGHT = 8


@dataclass
class _Station:
    """The processes of one run on one Dask worker: its models, and one for each thread."""

    models: ModelQueues
    workers: dict[int, Worker] = field(default_factory=dict)


# On a Dask worker: run → its processes. Its threads take turns at them.
_stations: dict[str, _Station] = {}
_turn = threading.Lock()


@dataclass(frozen=True)
class _Job:
    """What all tasks of a run share. As one opaque object, Dask leaves its insides alone."""

    token: str
    metrics: Mapping[str, Metric]
    timeout_seconds: float | None

    def identify(self, task: Task) -> Inputs:
        return identify_inputs(task.case, (self.metrics[name] for name in task.metrics))

    def measure(self, task: Task, settled: Sequence[str]) -> Measured:
        # Daemons may have no children lest those outlive them; ours watch their parent.
        multiprocessing.current_process().daemon = False
        if "dask_cuda" in sys.modules:  # it shows each worker every GPU, and means the first
            os.environ[FIRST_GPU_ONLY] = "1"
        with _turn:
            if self.token not in _stations:
                threads = (
                    require("distributed", "cluster", "--scheduler").get_worker().state.nthreads
                )
                _stations[self.token] = _Station(ModelQueues(threads, self.timeout_seconds))
            station = _stations[self.token]
            worker = station.workers.setdefault(
                threading.get_ident(),
                Worker(self.metrics, None, self.timeout_seconds, station.models),
            )
        worker.submit(task, dict.fromkeys(settled, Outcome()))
        while True:
            with _turn:
                if self.token not in _stations:
                    worker.stop()
                    raise MusicEvalError("the run was cancelled")
                if measured := worker.collect():
                    return measured
                station.models.advance()
                handles = worker.handles + station.models.handles
            with contextlib.suppress(OSError, ValueError):  # another thread may have closed one
                wait(handles, POLL_SECONDS)


def _release(token: str) -> None:
    with _turn:
        if station := _stations.pop(token, None):
            for worker in station.workers.values():
                worker.stop()
            station.models.stop()


def _connect(distributed: Any, address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MusicEvalError(f"cannot reach a Dask scheduler at {address}: {error}") from None


class _Dispatcher:
    """Sends each case round twice: to be hashed, and then for what the cache does not hold."""

    def __init__(self, distributed: Any, client: Any, job: _Job, cache: Cache | None) -> None:
        self.client, self.job, self.cache = client, job, cache
        self.killed = distributed.KilledWorker
        self.finished = distributed.as_completed(loop=client.loop)
        self.pending: dict[Any, tuple[int, Task, Measured | None]] = {}

    def _submit(self, position: int, task: Task, known: Measured | None) -> None:
        if known is None:
            future = self.client.submit(self.job.identify, task, pure=False)
        else:
            future = self.client.submit(self.job.measure, task, tuple(known.outcomes), pure=False)
        self.pending[future] = position, task, known
        self.finished.add(future)

    def start(self, position: int, task: Task) -> None:
        task = replace(task, case=replace(task.case, folder=task.case.folder.absolute()))
        self._submit(position, task, None if self.cache else Measured())

    def _key(self, task: Task, name: str, inputs: Inputs) -> Keys | None:
        return cache_keys(self.job.metrics[name], task.case, inputs)

    def _look_up(self, task: Task, inputs: Inputs) -> Measured:
        hits = {
            name: self.cache and self.cache.get(self._key(task, name, inputs))
            for name in task.metrics
        }
        outcomes = {name: outcome for name, outcome in hits.items() if outcome}
        return Measured(inputs, outcomes, len(outcomes))

    def advance(self, future: Any) -> tuple[int, Measured] | None:
        """Take one finished step; return a case that is complete with it."""
        position, task, known = self.pending.pop(future)
        try:
            answer = future.result()
        except self.killed:
            message = "the Dask workers that took this case died repeatedly"
            return position, Measured(
                outcomes={name: crashed(name, message) for name in task.metrics}
            )
        except MusicEvalError:
            raise
        except Exception as error:
            raise MusicEvalError(
                f"the cluster failed ({type(error).__name__}: {error}); every worker needs this "
                "version of music-eval and its plugins. Finished cases are in the cache"
            ) from error
        if known is None:
            known = self._look_up(task, answer)
            if len(known.outcomes) == len(task.metrics):
                return position, known
            self._submit(position, task, known)
            return None
        if known.outcomes and (answer.inputs.files, answer.inputs.decoders) != (
            known.inputs.files,
            known.inputs.decoders,
        ):
            # A file changed meanwhile, or this worker has another decoder.
            self._submit(position, task, Measured())
            return None
        for name in task.metrics:
            if self.cache and name not in known.outcomes and answer.inputs.files:
                self.cache.put(self._key(task, name, answer.inputs), answer.outcomes[name])
        trouble = self.cache.trouble if self.cache else None
        return position, Measured(
            answer.inputs, {**answer.outcomes, **known.outcomes}, known.reused, trouble
        )


def measure_on_cluster(
    tasks: Sequence[Task],
    metrics: Mapping[str, Metric],
    cache: Cache | None,
    address: str,
    timeout_seconds: float | None,
) -> Stream:
    """Measure on the scheduler at `address`, with a few tasks in flight per worker thread."""
    distributed = require("distributed", "cluster", "--scheduler")
    job = _Job(os.urandom(8).hex(), metrics, timeout_seconds)
    waiting = iter(enumerate(tasks))
    with _connect(distributed, address) as client:
        dispatcher = _Dispatcher(distributed, client, job, cache)
        try:
            room = 0
            for step in itertools.count():
                if step % 256 == 0:  # workers come and go
                    room = max(
                        _LEAST_IN_FLIGHT, _TASKS_PER_THREAD * sum(client.nthreads().values())
                    )
                for position, task in itertools.islice(
                    waiting, max(0, room - len(dispatcher.pending))
                ):
                    dispatcher.start(position, task)
                if not dispatcher.pending:
                    break
                if complete := dispatcher.advance(next(dispatcher.finished)):
                    yield complete
        finally:
            with contextlib.suppress(Exception):  # the scheduler may be what went wrong
                client.cancel(list(dispatcher.pending))
                client.run(_release, job.token, on_error="ignore")
