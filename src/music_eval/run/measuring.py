"""The work on one case, wherever it runs."""

from __future__ import annotations

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field

from music_eval.core.metric import Metric
from music_eval.core.outcome import Outcome, run_metric
from music_eval.core.shared_model import InProcess, Service, served_by
from music_eval.core.watching import forget, watched
from music_eval.run.cache import Cache
from music_eval.run.cache_keys import cache_keys
from music_eval.run.inputs import Inputs, identify_inputs
from music_eval.run.model_access import ThroughCache
from music_eval.run.plan import Task


@dataclass
class Measured:
    """All that is known of one case before it is judged. `reused` counts cached outcomes."""

    inputs: Inputs = field(default_factory=Inputs)
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    reused: int = 0
    cache_trouble: str | None = None


# What every executor yields: (position in the manifest, evidence), in any order.
Stream = Generator[tuple[int, Measured], None, None]


def _void_if_rewritten(task: Task, metrics: Mapping[str, Metric], measured: Measured) -> None:
    """Fail a case whose file was written to meanwhile: its numbers may be of either version."""
    before = measured.inputs
    if before.unchanged():
        return
    after = identify_inputs(task.case, (metrics[name] for name in task.metrics))
    for address, file in before.files.items():
        # A stamp ends with the time of any change to the entry, which a new link moves too.
        old, new = (
            own.stamps.get(str(task.case.path(address)), ())[:-1] for own in (before, after)
        )
        if (file, old) != (after.files.get(address), new):
            message = f"{file['path']}: changed while it was measured; run again once it is written"
            before.faults[address], file["sha256"] = message, None
            measured.outcomes = {n: Outcome(error=message, repeatable=False) for n in task.metrics}


def measure_task(
    task: Task,
    metrics: Mapping[str, Metric],
    cache: Cache | None = None,
    settled: Mapping[str, Outcome] | None = None,
    announce: Callable[[int], None] | None = None,
    service: Service | None = None,
) -> Measured:
    """Identify a case's inputs, then run each metric that is neither `settled` nor cached.

    `announce` is told the position of each metric before it starts. `service` runs shared models.
    """
    service = service or InProcess()
    if cache:
        service = ThroughCache(service, cache)
    case = watched(task.case)
    measured = Measured(identify_inputs(task.case, (metrics[name] for name in task.metrics)))
    for position, name in enumerate(task.metrics):
        key = cache_keys(metrics[name], task.case, measured.inputs) if cache else None
        outcome = settled.get(name) if settled else None
        if outcome is None and cache and (outcome := cache.get(key)):
            measured.reused += 1
        if outcome is None:
            if announce:
                announce(position)
            with served_by(service):
                outcome = run_metric(metrics[name], case)
            outcome.repeatable &= measured.inputs.unchanged()
            if cache:
                cache.put(key, outcome)
        measured.outcomes[name] = outcome
    forget(case)
    _void_if_rewritten(task, metrics, measured)
    measured.cache_trouble = cache.trouble if cache else None
    return measured


def measure_here(
    tasks: Sequence[Task], metrics: Mapping[str, Metric], cache: Cache | None
) -> Stream:
    """Measure in this process, where a metric that hangs or crashes takes the run with it."""
    service = InProcess()
    for position, task in enumerate(tasks):
        yield position, measure_task(task, metrics, cache, service=service)
