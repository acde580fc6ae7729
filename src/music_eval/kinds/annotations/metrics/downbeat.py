"""The first beat of each bar, scored as beats are."""

from __future__ import annotations

from music_eval.core.case import Case
from music_eval.core.measure import unmoved
from music_eval.kinds.annotations.metrics.beats import BeatMetric, beat_measures


class MirDownbeat(BeatMetric):
    """The first beat of each bar, scored by mir_eval's measures for beats."""

    name = "mir_downbeat"
    measures = unmoved(beat_measures("downbeats"))

    def covers(self, case: Case) -> bool:
        # A file of beats with their positions holds the downbeats too.
        return "annotation" in case and case.get("task", self.task) in ("beat", self.task)
