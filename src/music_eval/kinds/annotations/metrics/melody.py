"""Melody contours, scored by mir_eval."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.evidence import Finding, LeftOut
from music_eval.core.options import Option
from music_eval.kinds.annotations.metrics.base import MirMetric, scores
from music_eval.kinds.annotations.metrics.coverage import frames_beyond, silent_frames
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

    def left_out(self, reference: Annotation, estimate: Annotation) -> Iterator[LeftOut]:
        return frames_beyond(np.asarray(estimate[0])[np.asarray(estimate[1]) > 0], reference[0])

    def score(self, reference: Annotation, estimate: Annotation) -> dict[str, float]:
        times = np.asarray(estimate[0], float)
        silent = silent_frames(times, np.max(reference[0], initial=0))
        places = times.searchsorted(silent)
        filled = np.insert(times, places, silent), *(np.insert(x, places, 0) for x in estimate[1:])
        return super().score(reference, Annotation(filled))
