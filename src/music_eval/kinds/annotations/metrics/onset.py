"""Onset times, scored by mir_eval."""

from __future__ import annotations

from music_eval.core.options import Option
from music_eval.kinds.annotations.metrics.base import MirMetric, scores


class MirOnset(MirMetric):
    """Onset times, scored by mir_eval."""

    name = "mir_onset"
    measures = scores(
        {
            "F-measure": ("Onset F1", "F1 of onsets within the window"),
            "Precision": ("Onset precision", "share of estimated onsets that match"),
            "Recall": ("Onset recall", "share of reference onsets that match"),
        }
    )

    window = Option(0.05, "seconds by which an onset may differ", above=0)
