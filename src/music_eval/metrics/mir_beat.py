"""Beat times, scored by mir_eval."""

from __future__ import annotations

from music_eval.core.options import Option
from music_eval.metrics._mir import MirMetric, scores


class MirBeat(MirMetric):
    """Beat times, scored by mir_eval."""

    name = "mir_beat"
    measures = (
        *scores({"F-measure": "F1 of beats within the window"}, headline=True),
        *scores(
            {
                "Cemgil": "Gaussian-weighted closeness of beats",
                "Cemgil Best Metric Level": "the same, at the best of double, half and off-beat",
                "Goto": "1 if a long stretch is tracked closely, else 0",
                "P-score": "cross-correlation of the two beat trains",
                "Correct Metric Level Continuous": "longest correctly tracked stretch (CMLc)",
                "Any Metric Level Continuous": "the same at any metrical level (AMLc)",
                "Information gain": "how far beat errors are from uniform, from 0 to 1",
            }
        ),
        *scores(
            {
                "Correct Metric Level Total": "share of correctly tracked beats (CMLt)",
                "Any Metric Level Total": "the same at any metrical level (AMLt)",
            },
            headline=True,
        ),
    )

    f_measure_threshold = Option(0.07, "seconds by which a beat may differ", above=0)
    min_beat_time = Option(5.0, "beats before this second are left out", minimum=0)
