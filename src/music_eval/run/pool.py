"""Running cases on this machine's cores."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from multiprocessing.connection import wait
from typing import Any

from music_eval.core.metric import Metric
from music_eval.run.cache import Cache
from music_eval.run.measuring import Stream
from music_eval.run.model_queue import ModelQueues
from music_eval.run.plan import Task
from music_eval.run.processes import SECONDS_TO_FINISH
from music_eval.run.worker import Worker

POLL_SECONDS = 0.1
# Before Python 3.13, Windows waits on at most 63 handles at once.
_MOST_HANDLES = 60 if sys.platform == "win32" else 1 << 20
_POLL_SECONDS_PER_BATCH = 0.002


def _ready(watched: Iterable[Worker | ModelQueues]) -> set[Any]:
    """Return the handles that need attention, after a short wait for one."""
    handles = [handle for each in watched for handle in each.handles]
    batches = [handles[at : at + _MOST_HANDLES] for at in range(0, len(handles), _MOST_HANDLES)]
    pause = POLL_SECONDS if len(batches) == 1 else _POLL_SECONDS_PER_BATCH
    return {handle for batch in batches for handle in wait(batch, pause)}


def measure_in_workers(
    tasks: Sequence[Task],
    metrics: Mapping[str, Metric],
    cache: Cache | None,
    jobs: int,
    timeout_seconds: float | None,
) -> Stream:
    """Measure in `jobs` processes, beside the models' own. However this ends, none is left."""
    waiting = iter(enumerate(tasks))
    models = ModelQueues(jobs, timeout_seconds)
    workers = [Worker(metrics, cache, timeout_seconds, models) for _ in range(jobs)]
    busy: dict[Worker, int] = {}

    def feed(worker: Worker) -> None:
        if (item := next(waiting, None)) is None:
            worker.ask_to_finish()
        else:
            busy[worker] = item[0]
            worker.submit(item[1])

    try:
        for worker in workers:
            feed(worker)
        while busy:
            ready = _ready([*busy, models])
            for worker in list(busy):
                worth_a_look = not ready or timeout_seconds or ready.intersection(worker.handles)
                if worth_a_look and (measured := worker.collect()):
                    position = busy.pop(worker)
                    feed(worker)
                    yield position, measured
            models.advance()
        for worker in workers:
            worker.stop(SECONDS_TO_FINISH)
        models.stop(patiently=True)
    finally:
        for worker in workers:
            worker.stop()
        models.stop()
