"""The work on one case, wherever it runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from music_eval.core.metric import Metric
from music_eval.core.outcome import Outcome, run_metric
from music_eval.run.inputs import Inputs, identify_inputs
from music_eval.run.plan import Task


@dataclass
class Measured:
    """All that is known of one case before it is judged."""

    inputs: Inputs = field(default_factory=Inputs)
    outcomes: dict[str, Outcome] = field(default_factory=dict)


def measure_task(task: Task, metrics: Mapping[str, Metric]) -> Measured:
    """Identify a case's inputs and run its metrics."""
    case = replace(task.case)  # a fresh memory, which is freed with this call
    inputs = identify_inputs(case, (metrics[name] for name in task.metrics))
    return Measured(inputs, {name: run_metric(metrics[name], case) for name in task.metrics})


def measure_serially(
    tasks: list[Task], metrics: Mapping[str, Metric]
) -> Iterator[tuple[int, Measured]]:
    """Yield (position, evidence) for each task, in this process."""
    for position, task in enumerate(tasks):
        yield position, measure_task(task, metrics)
