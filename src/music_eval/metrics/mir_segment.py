"""Structural segments, scored by mir_eval."""

from __future__ import annotations

from music_eval.core.options import Option
from music_eval.metrics._mir import MirMetric, scores


class MirSegment(MirMetric):
    """Structural segments, scored by mir_eval."""

    name = "mir_segment"
    measures = (
        *scores(
            {
                "F-measure@0.5": "F1 of boundaries within 0.5 s",
                "F-measure@3.0": "F1 of boundaries within 3 s",
                "Pairwise F-measure": "F1 of frame pairs that share a label",
            },
            headline=True,
        ),
        *scores(
            {
                "Precision@0.5": "share of estimated boundaries that match within 0.5 s",
                "Recall@0.5": "share of reference boundaries that match within 0.5 s",
                "Precision@3.0": "share of estimated boundaries that match within 3 s",
                "Recall@3.0": "share of reference boundaries that match within 3 s",
                "Pairwise Precision": "share of estimated same-label frame pairs that are right",
                "Pairwise Recall": "share of reference same-label frame pairs that are found",
                "Rand Index": "share of frame pairs on which both agree",
                "Adjusted Rand Index": "the same, corrected for chance",
                "Mutual Information": "information that the two labellings share, in nats",
                "Adjusted Mutual Information": "the same, corrected for chance",
                "Normalized Mutual Information": "the same, from 0 to 1",
                "NCE Over": "conditional entropy score against over-segmentation",
                "NCE Under": "conditional entropy score against under-segmentation",
                "NCE F-measure": "harmonic mean of those two",
                "V Precision": "the over-segmentation score, normalised by the labels' entropy",
                "V Recall": "the under-segmentation score, normalised by the labels' entropy",
                "V-measure": "harmonic mean of those two",
            }
        ),
        *scores(
            {
                "Ref-to-est deviation": "median distance of a reference boundary to the nearest",
                "Est-to-ref deviation": "median distance of an estimated boundary to the nearest",
            },
            "lower",
            unit="s",
        ),
    )

    trim = Option(False, "leave out the first and last boundary")
    frame_size = Option(0.1, "seconds per frame for the label scores", minimum=0.01)
