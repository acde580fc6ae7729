"""Melody contours, scored by mir_eval."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.evidence import Finding
from music_eval.core.options import Option
from music_eval.kinds.annotations.metrics.base import MirMetric, scores
from music_eval.kinds.annotations.mismatch import pitch_mismatch
from music_eval.kinds.annotations.readers.reading import Annotation

_MEANINGS = {
    "Overall Accuracy": "share of frames with the right voicing and pitch",
    "Raw Pitch Accuracy": "share of voiced frames with the right pitch",
    "Raw Chroma Accuracy": "share of voiced frames with the right pitch in any octave",
    "Voicing Recall": "share of voiced frames called voiced",
}


class MirMelody(MirMetric):
    """Melody contours, scored by mir_eval."""

    name = "mir_melody"
    measures = (
        *scores({key: (key.capitalize(), meaning) for key, meaning in _MEANINGS.items()}),
        *scores(
            {
                "Voicing False Alarm": (
                    "Voicing false alarms",
                    "share of unvoiced frames called voiced",
                )
            },
            "lower",
        ),
    )

    cent_tolerance = Option(50.0, "cents by which a pitch may differ", above=0)

    def mismatches(self, reference: Annotation, estimate: Annotation) -> Iterator[Finding]:
        yield from super().mismatches(reference, estimate)
        yield from pitch_mismatch(np.asarray(reference[1]), np.asarray(estimate[1]), self.name)
