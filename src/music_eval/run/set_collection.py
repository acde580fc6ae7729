"""Taking the features of set metrics out of the ordinary stream of measured cases."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core.metric import Metric
from music_eval.core.outcome import Outcome, crashed
from music_eval.core.set_metric import VECTORS, Features, SetMetric
from music_eval.reports.set_features import SetFeatures, compact
from music_eval.run.measuring import Measured
from music_eval.run.plan import Plan, Task


def per_case_metrics(metrics: Mapping[str, Metric]) -> dict[str, Metric]:
    """Return what the workers run under each name: for a set metric, its extractor."""
    return {n: m.extractor() if isinstance(m, SetMetric) else m for n, m in metrics.items()}


def split_outcome(name: str, outcome: Outcome) -> tuple[NDArray[Any] | None, Outcome]:
    """Return an extractor's vectors, and the rest of its outcome under the set metric's name."""
    given, vectors = (outcome.values or {}).get(VECTORS.path), None
    if given is not None and outcome.error is None:
        try:
            vectors = np.array(given, np.float64)
            if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
                raise ValueError
        except (ValueError, TypeError):
            vectors = None
            outcome = crashed(name, "features must be finite numbers of shape (rows, columns)")
    findings = [found.copy() for found in outcome.findings]
    for found in findings:
        found["source"] = name
    why = outcome.error or outcome.missing.get(VECTORS.path, "the metric gave no features")
    rest = replace(outcome, values={}, missing={}, counts={}, findings=findings)
    return (None, replace(rest, error=why)) if vectors is None else (compact(vectors), rest)


class SetCollector:
    """Gathers the features of one run, or of one shard, which measures its share of the reference.

    Attributes
    ----------
    sets : by metric
    reference_tasks : to be measured along with the run's own
    """

    def __init__(self, plan: Plan, index: int, count: int) -> None:
        self.sets = {
            name: SetFeatures(metric=metric)
            for name, metric in plan.metrics.items()
            if isinstance(metric, SetMetric)
        }
        self.reference_tasks: list[Task] = []
        self._positions: list[int] = []
        for name, reference in plan.reference_sets.items():
            if reference.stored and index == 1:
                self.sets[name].reference[0] = reference.stored
            share = range(index - 1, len(reference.cases), count)
            self.reference_tasks += [Task(reference.cases[at], (name,)) for at in share]
            self._positions += share

    def take_case(self, row: int, task: Task, measured: Measured) -> None:
        """Move a case's features here, and leave its findings to be judged."""
        for name, own in self.sets.items():
            if name in measured.outcomes:
                outcome = measured.outcomes[name]
                own.cases[row], measured.outcomes[name] = split_outcome(name, outcome)
            elif name in task.lacking:
                own.cases[row] = None

    def take_reference(self, number: int, measured: Measured) -> None:
        """Take the features of one of `reference_tasks`."""
        task, position = self.reference_tasks[number], self._positions[number]
        name, case = task.metrics[0], task.case
        vectors, outcome = split_outcome(name, measured.outcomes[name])
        faults = [f["message"] for _, f in outcome.input_findings if f["severity"] == "failure"]
        if vectors is None or faults:
            self.sets[name].reference_faults[position] = f"{case.id}: {outcome.error or faults[0]}"
        else:
            ids, sources = [case.id] * len(vectors), [case.source] * len(vectors)
            self.sets[name].reference[position] = Features(vectors, ids, sources)
