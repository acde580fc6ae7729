"""Melody contours, scored by mir_eval."""

from __future__ import annotations

from music_eval.core.options import Option
from music_eval.metrics._mir import MirMetric, scores


class MirMelody(MirMetric):
    """Melody contours, scored by mir_eval."""

    name = "mir_melody"
    measures = (
        *scores(
            {
                "Overall Accuracy": "share of frames with the right voicing and pitch",
                "Raw Pitch Accuracy": "share of voiced frames with the right pitch",
                "Raw Chroma Accuracy": "the same, octaves aside",
                "Voicing Recall": "share of voiced frames called voiced",
            }
        ),
        *scores({"Voicing False Alarm": "share of unvoiced frames called voiced"}, "lower"),
    )

    cent_tolerance = Option(50.0, "cents by which a pitch may differ", above=0)
