"""Tempo estimates, scored by mir_eval."""

from __future__ import annotations

from typing import Any

from music_eval.core.options import Option
from music_eval.metrics._mir import MirMetric, scores


class MirTempo(MirMetric):
    """Tempo estimates, scored by mir_eval."""

    name = "mir_tempo"
    measures = (
        *scores({"P-score": "hits on the two reference tempi, weighted by their salience"}),
        *scores(
            {"One-correct": "a reference tempo is hit", "Both-correct": "both are hit"}, type=bool
        ),
    )

    tol = Option(0.08, "share by which a tempo may differ", minimum=0, maximum=1)

    def arguments(self, reference: tuple[Any, ...], estimate: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*reference, estimate[0])
