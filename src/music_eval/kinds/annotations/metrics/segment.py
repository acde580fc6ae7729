"""Structural segments, scored by mir_eval."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.evidence import LeftOut
from music_eval.core.measure import unmoved
from music_eval.core.options import Option
from music_eval.kinds.annotations.metrics.base import MirMetric, scores
from music_eval.kinds.annotations.metrics.coverage import spans_beyond, within
from music_eval.kinds.annotations.readers.reading import Annotation
from music_eval.kinds.annotations.segments import pair_scores

_WINDOWS_SECONDS = (0.5, 3.0)
_SHARED = "information that the two labellings of the frames share"
_OVER = "conditional entropy score that falls when the estimate splits a section"
_UNDER = "conditional entropy score that falls when the estimate merges sections"
_BY_ENTROPY = "normalised by the labels' entropy"
# mir_eval's function → the keys of what it returns.
_LABEL_SCORES = {
    "mutual_information": (
        "Mutual Information",
        "Adjusted Mutual Information",
        "Normalized Mutual Information",
    ),
    "nce": ("NCE Over", "NCE Under", "NCE F-measure"),
    "vmeasure": ("V Precision", "V Recall", "V-measure"),
}


_MEASURES = (
    *scores(
        {
            **{
                f"F-measure@{w}": (
                    f"Boundary F1 at {w:g} s",
                    f"F1 of boundaries within {w:g} s",
                )
                for w in _WINDOWS_SECONDS
            },
            "Pairwise F-measure": ("Pairwise F1", "F1 of frame pairs that share a label"),
        },
        headline=True,
    ),
    *scores(
        {
            f"{score}@{w}": (
                f"Boundary {score.lower()} at {w:g} s",
                f"share of {side} boundaries that match within {w:g} s",
            )
            for w in _WINDOWS_SECONDS
            for score, side in (("Precision", "estimated"), ("Recall", "reference"))
        }
    ),
    *scores(
        {
            "Pairwise Precision": (
                "Pairwise precision",
                "share of estimated same-label frame pairs that are right",
            ),
            "Pairwise Recall": (
                "Pairwise recall",
                "share of reference same-label frame pairs that are found",
            ),
            "Rand Index": ("Rand index", "share of frame pairs on which both labellings agree"),
            "Adjusted Rand Index": (
                "Adjusted Rand index",
                "agreement of the two labellings on frame pairs, corrected for chance",
            ),
            "Mutual Information": ("Mutual information", f"{_SHARED}, in nats"),
            "Adjusted Mutual Information": (
                "Adjusted mutual information",
                f"{_SHARED}, corrected for chance",
            ),
            "Normalized Mutual Information": (
                "Normalised mutual information",
                f"{_SHARED}, from 0 to 1",
            ),
            "NCE Over": ("Over-segmentation score", _OVER),
            "NCE Under": ("Under-segmentation score", _UNDER),
            "NCE F-measure": (
                "Entropy F1",
                "harmonic mean of the over- and under-segmentation scores",
            ),
            "V Precision": ("V precision", f"{_OVER}, {_BY_ENTROPY}"),
            "V Recall": ("V recall", f"{_UNDER}, {_BY_ENTROPY}"),
            "V-measure": (
                "V-measure",
                f"harmonic mean of the over- and under-segmentation scores, {_BY_ENTROPY}",
            ),
        }
    ),
    *scores(
        {
            "Ref-to-est deviation": (
                "Reference boundary deviation",
                "median distance from a reference boundary to the nearest estimated one",
            ),
            "Est-to-ref deviation": (
                "Estimated boundary deviation",
                "median distance from an estimated boundary to the nearest reference one",
            ),
        },
        "lower",
        unit="s",
    ),
)


class MirSegment(MirMetric):
    """Structural segments, scored by mir_eval."""

    name = "mir_segment"
    measures = unmoved(_MEASURES)

    trim = Option(False, "leave out the first and last boundary")
    frame_size = Option(0.1, "seconds per frame for the label scores", minimum=0.01)

    def left_out(self, reference: Annotation, estimate: Annotation) -> Iterator[LeftOut]:
        return spans_beyond(np.reshape(estimate[0], (-1, 2)), 0.0, np.max(reference[0]))

    def score(self, reference: Annotation, estimate: Annotation) -> dict[str, float]:
        """Return the scores of ``mir_eval.segment.evaluate``, without its matrices of pairs."""
        segment, util = self.mir_eval.segment, self.mir_eval.util
        truth = util.adjust_intervals(reference[0], list(reference[1]), t_min=0.0)
        end = truth[0].max()
        guess = util.adjust_intervals(*within(estimate[0], estimate[1], 0.0, end), 0.0, end)
        found: dict[str, float] = {}
        for window in _WINDOWS_SECONDS:
            hits = segment.detection(truth[0], guess[0], window, trim=self.trim)
            keys = (f"{score}@{window}" for score in ("Precision", "Recall", "F-measure"))
            found.update(zip(keys, hits, strict=True))
        deviations = segment.deviation(truth[0], guess[0], trim=self.trim)
        found["Ref-to-est deviation"], found["Est-to-ref deviation"] = deviations
        frames = (
            util.intervals_to_samples(*side, sample_size=self.frame_size)[1]
            for side in (truth, guess)
        )
        found.update(pair_scores(*(util.index_labels(labels)[0] for labels in frames)))
        found["Adjusted Rand Index"] = segment.ari(*truth, *guess, frame_size=self.frame_size)
        for name, own_keys in _LABEL_SCORES.items():
            values = getattr(segment, name)(*truth, *guess, frame_size=self.frame_size)
            found.update(zip(own_keys, values, strict=True))
        return found
