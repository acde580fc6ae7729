"""Key estimates, scored by mir_eval."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.evidence import Finding
from music_eval.core.measure import unmoved
from music_eval.kinds.annotations.metrics.base import MirMetric, scores
from music_eval.kinds.annotations.readers.reading import Annotation


class MirKey(MirMetric):
    """Key estimates, scored by mir_eval."""

    name = "mir_key"
    measures = unmoved(
        scores(
            {
                "Weighted Score": (
                    "Key score",
                    "1 for the right key, 0.5 for a fifth above, 0.3 for the relative key and 0.2 "
                    "for the parallel key",
                )
            },
            caveat="MIREX now also gives 0.5 to a fifth below",
        )
    )

    def mismatches(self, reference: Annotation, estimate: Annotation) -> Iterator[Finding]:
        return iter(())
