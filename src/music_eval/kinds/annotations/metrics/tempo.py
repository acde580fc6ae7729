"""Tempo estimates: mir_eval's scores, and the two accuracies that papers report."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.evidence import Finding
from music_eval.core.measure import unmoved
from music_eval.core.options import Option
from music_eval.kinds.annotations.metrics.base import MirMetric, scores
from music_eval.kinds.annotations.readers.reading import Annotation

_ACCURACY_TOLERANCE = 0.04
_METRICAL_FACTORS = (1, 2, 3, 1 / 2, 1 / 3)


def _main_tempo(annotation: Annotation) -> float:
    """Return the tempo of greater weight; of two equal ones, the first. 0 stands for none."""
    first, second = annotation[0]
    weight = annotation[1] if len(annotation) > 1 else 1.0
    return float(first if first and (weight >= 0.5 or not second) else second)


def _is_close(estimate: float, reference: float) -> bool:
    # Rounded, so that 104 against 100 is within 4 % whatever the floating-point error.
    return round(abs(estimate / reference - 1), 9) <= _ACCURACY_TOLERANCE


_MEASURES = (
    *scores(
        {"P-score": ("P-score", "hits on the two reference tempi, weighted by their salience")}
    ),
    *scores(
        {
            "One-correct": ("One tempo hit", "a reference tempo is hit"),
            "Both-correct": ("Both tempi hit", "both reference tempi are hit"),
            "acc1": ("Accuracy 1", "the main tempo is within 4 % of the reference's"),
            "acc2": (
                "Accuracy 2",
                "the main tempo is within 4 % of 1, 2, 3, 1/2 or 1/3 times the reference's",
            ),
        },
        type=bool,
    ),
)


class MirTempo(MirMetric):
    """Tempo estimates: mir_eval's scores, with Accuracy 1 and Accuracy 2."""

    name = "mir_tempo"
    measures = unmoved(_MEASURES)

    tol = Option(
        0.08, "share by which a tempo may differ, but for Acc1 and Acc2", minimum=0, maximum=1
    )

    def mismatches(self, reference: Annotation, estimate: Annotation) -> Iterator[Finding]:
        return iter(())

    def score(self, reference: Annotation, estimate: Annotation) -> dict[str, float]:
        found = self.mir_eval.tempo.evaluate(*reference, estimate[0], tol=self.tol)
        truth, guess = _main_tempo(reference), _main_tempo(estimate)
        return {
            **found,
            "acc1": _is_close(guess, truth),
            "acc2": any(_is_close(guess, factor * truth) for factor in _METRICAL_FACTORS),
        }
