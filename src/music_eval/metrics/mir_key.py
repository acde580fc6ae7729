"""Key estimates, scored by mir_eval."""

from __future__ import annotations

from music_eval.metrics._mir import MirMetric, scores


class MirKey(MirMetric):
    """Key estimates, scored by mir_eval."""

    name = "mir_key"
    measures = scores(
        {"Weighted Score": "1 for the key, 0.5 a fifth above, 0.3 relative, 0.2 parallel"},
        caveat="MIREX now also gives 0.5 to a fifth below",
    )
