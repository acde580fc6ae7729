"""Onset times, scored as mir_eval does."""

from __future__ import annotations

import warnings

import numpy as np

from music_eval.core.errors import Unmeasurable
from music_eval.core.measure import unmoved
from music_eval.core.options import Option
from music_eval.kinds.annotations.metrics.base import MirMetric, scores
from music_eval.kinds.annotations.readers.reading import Annotation
from music_eval.stats.assignment import range_matching_size


class MirOnset(MirMetric):
    """Onset times, scored as mir_eval does."""

    name = "mir_onset"
    extra, modules = "", ()
    measures = unmoved(
        scores(
            {
                "F-measure": ("Onset F1", "F1 of onsets within the window"),
                "Precision": ("Onset precision", "share of estimated onsets that match"),
                "Recall": ("Onset recall", "share of reference onsets that match"),
            }
        )
    )

    window = Option(0.05, "seconds by which an onset may differ", above=0)

    def mir_eval_version(self) -> str:
        return "0.8.2"

    def score(self, reference: Annotation, estimate: Annotation) -> dict[str, float]:
        """Return the scores of ``mir_eval.onset.evaluate``, without its slow import."""
        (truth,), (guess,) = reference, estimate
        if np.ndim(truth) != 1 or np.ndim(guess) != 1:
            raise Unmeasurable("onsets must be a flat array of times")
        for side, times in (("Reference", truth), ("Estimated", guess)):
            if not len(times):
                warnings.warn(f"{side} onsets are empty.", stacklevel=1)
        truth, guess = np.sort(truth), np.asarray(guess)
        hits = range_matching_size(
            truth.searchsorted(guess - self.window),
            truth.searchsorted(guess + self.window, "right"),
        )
        return {
            "F-measure": hits and 2 * hits / (len(truth) + len(guess)),
            "Precision": hits and hits / len(guess),
            "Recall": hits and hits / len(truth),
        }
