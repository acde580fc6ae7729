"""What beats and downbeats share: both are scored by mir_eval's measures for beats."""

from __future__ import annotations

from music_eval.core import limits
from music_eval.core.errors import Unmeasurable
from music_eval.core.measure import Measure
from music_eval.core.options import Option
from music_eval.kinds.annotations.beats import p_score
from music_eval.kinds.annotations.metrics.base import MirMetric, scores
from music_eval.kinds.annotations.readers.reading import Annotation

_CONTINUITY = (
    "Correct Metric Level Continuous",
    "Correct Metric Level Total",
    "Any Metric Level Continuous",
    "Any Metric Level Total",
)


def beat_measures(beats: str) -> tuple[Measure, ...]:
    """Declare the measures, calling the events `beats`."""
    levels = "allowing double or half the rate, or the off-beat"
    longest = f"longest stretch of correctly tracked {beats}, as a share of all"
    total = f"share of {beats} that are tracked correctly, with the one before"
    closeness = f"closeness of the {beats}, weighted by a Gaussian of 40 ms"
    return (
        *scores(
            {"F-measure": (f"F1 of {beats}", f"F1 of {beats} within the window")}, headline=True
        ),
        *scores(
            {
                "Cemgil": ("Cemgil score", closeness),
                "Cemgil Best Metric Level": ("Cemgil score, any level", f"{closeness}, {levels}"),
                "Goto": ("Goto score", f"1 if a long stretch of {beats} is close, else 0"),
                "P-score": ("P-score", f"cross-correlation of the two trains of {beats}"),
                _CONTINUITY[0]: ("CMLc", longest),
                _CONTINUITY[2]: ("AMLc", f"{longest}, {levels}"),
                "Information gain": (
                    "Information gain",
                    f"how far the timing errors of {beats} are from uniform, from 0 to 1",
                ),
            }
        ),
        *scores(
            {_CONTINUITY[1]: ("CMLt", total), _CONTINUITY[3]: ("AMLt", f"{total}, {levels}")},
            headline=True,
        ),
    )


class BeatMetric(MirMetric):
    """The scores of ``mir_eval.beat.evaluate``, with a faster P-score."""

    f_measure_threshold = Option(0.07, "seconds by which a beat may differ", above=0)
    min_beat_time = Option(5.0, "beats before this second are left out", minimum=0)

    def score(self, reference: Annotation, estimate: Annotation) -> dict[str, float]:
        beat = self.mir_eval.beat
        sides = [beat.trim_beats(times, self.min_beat_time) for (times,) in (reference, estimate)]
        if (count := max(map(len, sides))) > limits.ANNOTATION_BEATS:
            raise Unmeasurable(
                f"an annotation has {count:,} beats, and the limit is "
                f"{limits.ANNOTATION_BEATS:,}; score the piece in parts"
            )
        return {
            "F-measure": beat.f_measure(*sides, self.f_measure_threshold),
            **dict(zip(("Cemgil", "Cemgil Best Metric Level"), beat.cemgil(*sides), strict=True)),
            "Goto": beat.goto(*sides),
            "P-score": p_score(*sides),
            **dict(zip(_CONTINUITY, beat.continuity(*sides), strict=True)),
            "Information gain": beat.information_gain(*sides),
        }
