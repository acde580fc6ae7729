"""What the metrics that call mir_eval share."""

from __future__ import annotations

import importlib
import math
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import MusicEvalError, Unmeasurable
from music_eval.core.evidence import Evidence, Finding, LeftOut, Missing, Value
from music_eval.core.extras import package_version, require
from music_eval.core.measure import Direction, Measure
from music_eval.io.layout_options import ReadsLayouts
from music_eval.kinds.annotations.mismatch import time_mismatch
from music_eval.kinds.annotations.readers.reading import Annotation, open_annotation


def _path(key: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", key.lower())


def scores(
    described: Mapping[str, tuple[str, str]], direction: Direction = "higher", **more: Any
) -> tuple[Measure, ...]:
    """Declare measures from mir_eval's own key → (title, meaning)."""
    return tuple(
        Measure(_path(key), meaning, title=title, direction=direction, **more)
        for key, (title, meaning) in described.items()
    )


class MirMetric(ReadsLayouts):
    """One task of mir_eval. Its own options carry that library's argument names."""

    codes = ("downbeats_as_beats", "mir_eval_warning", "pitches_differ", "times_differ")
    version = "2"
    needs = ("annotation", "reference_annotation")
    reads = ("task",)
    extra = "mir"
    modules: Sequence[str] = ("mir_eval",)

    @property
    def task(self) -> str:
        return self.name.removeprefix("mir_")

    def covers(self, case: Case) -> bool:
        return "annotation" in case and case.get("task", self.task) == self.task

    def runs_by_default(self, case: Case) -> bool:
        return case.get("task") == self.task

    def identity(self) -> Mapping[str, str]:
        return {**super().identity(), "mir_eval": self.mir_eval_version()}

    def mir_eval_version(self) -> str:
        """Return the release of mir_eval whose scores these are."""
        return str(package_version("mir_eval"))

    @property
    def mir_eval(self) -> Any:
        return importlib.import_module("mir_eval")

    def score(self, reference: Annotation, estimate: Annotation) -> dict[str, float]:
        """Return the scores by mir_eval's keys, or by our paths."""
        layout_options = ReadsLayouts.declared_options()
        options = {k: v for k, v in self.option_values.items() if k not in layout_options}
        return dict(getattr(self.mir_eval, self.task).evaluate(*reference, *estimate, **options))

    def mismatches(self, reference: Annotation, estimate: Annotation) -> Iterator[Finding]:
        """Yield the signs that the two sides were not read in the same units."""
        yield from time_mismatch(np.asarray(reference[0]), np.asarray(estimate[0]), self.name)

    def left_out(self, reference: Annotation, estimate: Annotation) -> Iterator[LeftOut]:
        """Yield what the scores pass over of the estimate."""
        return iter(())

    def measure(self, case: Case) -> Iterator[Evidence]:
        for module in self.modules:  # a warning of the import is none about the annotations
            require(module, self.extra, f'metric "{self.name}"')
        estimate, reference = (
            case.load(field, open_annotation, task=self.task, layout=self.layout(side))
            for field, side in zip(self.needs, ("estimate", "reference"), strict=True)
        )
        is_explained = any(f.severity == "warning" for f in reference.findings + estimate.findings)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                doubt = None if is_explained else next(self.mismatches(reference, estimate), None)
                if doubt:
                    yield doubt
                found = self.score(reference, estimate)
                yield from self.left_out(reference, estimate)
            except MusicEvalError:
                raise
            except Exception as error:  # it refuses input with several types, its own included
                raise Unmeasurable(f"mir_eval refuses the annotations: {error}") from None
        for message in dict.fromkeys(str(w.message) for w in caught if w.category is UserWarning):
            # Times stored to the millisecond are enough to draw this one.
            is_ordinary = message.startswith("Non-uniform timescale") or "Resampling" in message
            yield Finding("mir_eval_warning", "notice" if is_ordinary else "warning", message)
        for key, value in found.items():
            if measure := self.measures_by_path.get(_path(key)):
                if math.isfinite(value):
                    yield Value(measure.path, measure.type(value))
                else:
                    yield Missing(
                        measure.path, "mir_eval leaves it undefined for these annotations"
                    )
