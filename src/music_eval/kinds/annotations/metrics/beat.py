"""Beat times, scored by mir_eval."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.evidence import Finding
from music_eval.core.measure import unmoved
from music_eval.kinds.annotations.metrics.beats import BeatMetric, beat_measures
from music_eval.kinds.annotations.mismatch import bars_for_beats
from music_eval.kinds.annotations.readers.reading import Annotation


class MirBeat(BeatMetric):
    """Beat times, scored by mir_eval."""

    name = "mir_beat"
    measures = unmoved(beat_measures("beats"))

    def mismatches(self, reference: Annotation, estimate: Annotation) -> Iterator[Finding]:
        yield from super().mismatches(reference, estimate)
        yield from bars_for_beats(reference[0], estimate[0])
