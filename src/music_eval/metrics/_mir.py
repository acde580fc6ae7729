"""What the metrics that call mir_eval share."""

from __future__ import annotations

import math
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Finding, Missing, Value
from music_eval.core.extras import package_version, require
from music_eval.core.measure import Direction, Measure
from music_eval.core.metric import Metric
from music_eval.formats.annotations import open_annotation


def _path(key: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", key.lower())


def scores(
    meanings: Mapping[str, str], direction: Direction = "higher", **more: Any
) -> tuple[Measure, ...]:
    """Declare measures by mir_eval's own keys."""
    return tuple(
        Measure(_path(key), text, direction=direction, **more) for key, text in meanings.items()
    )


class MirMetric(Metric):
    """One task of mir_eval. Options carry that library's argument names."""

    version = "1"
    needs = ("annotation", "reference_annotation")
    reads = ("task",)
    extra = "mir"
    modules = ("mir_eval",)

    @property
    def task(self) -> str:
        return self.name.removeprefix("mir_")

    def covers(self, case: Case) -> bool:
        return "annotation" in case and case.get("task", self.task) == self.task

    def runs_by_default(self, case: Case) -> bool:
        return "task" in case

    def identity(self) -> Mapping[str, str]:
        return {"mir_eval": str(package_version("mir_eval"))}

    def arguments(self, reference: tuple[Any, ...], estimate: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*reference, *estimate)

    def measure(self, case: Case) -> Iterator[Evidence]:
        scorer = require(f"mir_eval.{self.task}", self.extra, f'metric "{self.name}"')
        estimate, reference = (
            case.load(name, open_annotation, task=self.task) for name in self.needs
        )
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                found = scorer.evaluate(*self.arguments(reference, estimate), **self.option_values)
            except Exception as error:  # it refuses input with several types, its own included
                raise Unmeasurable(f"mir_eval refuses the annotations: {error}") from None
        for message in dict.fromkeys(str(w.message) for w in caught if w.category is UserWarning):
            yield Finding("mir_eval_warning", "warning", message)
        for key, value in found.items():
            if measure := self.measures_by_path.get(_path(key)):
                if math.isfinite(value):
                    yield Value(measure.path, measure.type(value))
                else:
                    yield Missing(
                        measure.path, "mir_eval leaves it undefined for these annotations"
                    )
