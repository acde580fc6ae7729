"""Chord labels, scored by mir_eval."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.errors import Unmeasurable, quoted
from music_eval.core.evidence import LeftOut
from music_eval.kinds.annotations.chords import chord_scores
from music_eval.kinds.annotations.metrics.base import MirMetric, scores
from music_eval.kinds.annotations.metrics.coverage import spans_beyond, with_gaps_as, within
from music_eval.kinds.annotations.readers.reading import Annotation

_NO_CHORD = "N"
_RIGHT = {
    "majmin": ("Major/minor", "major or minor chord"),
    "sevenths": ("Sevenths", "major, minor or seventh chord"),
    "thirds": ("Thirds", "root and third"),
    "triads": ("Triads", "triad"),
    "tetrads": ("Tetrads", "chord within an octave"),
}


def _recalls(*keys: str, bass: bool = False) -> dict[str, tuple[str, str]]:
    suffix, title, more = ("_inv", " with bass", ", and the right bass") if bass else ("", "", "")
    return {
        key + suffix: (
            _RIGHT[key][0] + title,
            f"share of time with the right {_RIGHT[key][1]}{more}",
        )
        for key in keys
    }


class MirChord(MirMetric):
    """Chord labels, scored by mir_eval."""

    name = "mir_chord"
    measures = (
        *scores(
            {
                "root": ("Root", "share of time with the right root"),
                **_recalls("majmin", "sevenths"),
                "mirex": ("MIREX score", "share of time with three pitch classes in common"),
            },
            headline=True,
        ),
        *scores(
            {
                **_recalls("thirds", "triads", "tetrads"),
                **_recalls("thirds", "triads", "tetrads", "majmin", "sevenths", bass=True),
                "underseg": (
                    "Under-segmentation score",
                    "1 minus the share of time lost to missing chord boundaries",
                ),
                "overseg": (
                    "Over-segmentation score",
                    "1 minus the share of time lost to extra chord boundaries",
                ),
                "seg": (
                    "Segmentation score",
                    "the lower of the under- and over-segmentation scores",
                ),
            }
        ),
    )

    def left_out(self, reference: Annotation, estimate: Annotation) -> Iterator[LeftOut]:
        chords = np.reshape(estimate[0], (-1, 2))[[label != _NO_CHORD for label in estimate[1]]]
        return spans_beyond(chords, np.min(reference[0]), np.max(reference[0]))

    def score(self, reference: Annotation, estimate: Annotation) -> dict[str, float]:
        truth = with_gaps_as(_NO_CHORD, *reference)
        guess = within(*with_gaps_as(_NO_CHORD, *estimate), truth[0].min(), truth[0].max())
        mir_eval = self.mir_eval
        try:
            return chord_scores(mir_eval, truth, guess)
        except mir_eval.chord.InvalidChordException:
            for side, (spans, labels) in (("reference", reference), ("estimate", estimate)):
                for (start, _), label in zip(spans, labels, strict=True):
                    try:
                        mir_eval.chord.encode(label)
                    except mir_eval.chord.InvalidChordException:
                        raise Unmeasurable(
                            f"the {side}'s chord {quoted(label)} at {start:g} s is not one that "
                            "mir_eval knows; write it in Harte's syntax, such as A:min7/b3, or N"
                        ) from None
            raise
