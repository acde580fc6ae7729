"""Running cases on several cores."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping

from music_eval.core.metric import Metric
from music_eval.run.measuring import Measured, measure_task
from music_eval.run.plan import Task

_metrics: dict[str, Metric] = {}


def available_cores() -> int:
    """Return how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _adopt(metrics: Mapping[str, Metric]) -> None:
    _metrics.update(metrics)


def _measure(task: Task) -> Measured:
    return measure_task(task, _metrics)


def measure_in_workers(
    tasks: list[Task], metrics: Mapping[str, Metric], jobs: int
) -> Iterator[tuple[int, Measured]]:
    """Yield (position, evidence) for each task."""
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(jobs, initializer=_adopt, initargs=(metrics,)) as pool:
        yield from enumerate(pool.map(_measure, tasks))
