"""Pitches per frame, scored by mir_eval."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.evidence import Finding, LeftOut
from music_eval.core.options import Option
from music_eval.kinds.annotations.metrics.base import MirMetric, scores
from music_eval.kinds.annotations.metrics.coverage import frames_beyond, silent_frames
from music_eval.kinds.annotations.mismatch import pitch_mismatch
from music_eval.kinds.annotations.multipitch import multipitch_scores
from music_eval.kinds.annotations.readers.reading import Annotation

_SHARES = {
    "Precision": "share of estimated pitches that match",
    "Recall": "share of reference pitches that match",
    "Accuracy": "matches over matches, misses and false alarms",
}
_ERRORS = {
    "Total Error": "wrong, missing and extra pitches per reference pitch",
    "Substitution Error": "wrong pitches per reference pitch",
    "Miss Error": "missing pitches per reference pitch",
    "False Alarm Error": "extra pitches per reference pitch",
}


def _described(meanings: dict[str, str], *, chroma: bool = False) -> dict[str, tuple[str, str]]:
    prefix, more = ("Chroma ", ", octaves aside") if chroma else ("", "")
    return {prefix + k: ((prefix + k).capitalize(), text + more) for k, text in meanings.items()}


class MirMultipitch(MirMetric):
    """Pitches per frame, scored by mir_eval."""

    name = "mir_multipitch"
    measures = (
        *scores(_described(_SHARES)),
        *scores(_described(_ERRORS), "lower"),
        *scores(_described(_SHARES, chroma=True)),
        *scores(_described(_ERRORS, chroma=True), "lower"),
    )

    window = Option(0.5, "semitones by which a pitch may differ", above=0)

    def mismatches(self, reference: Annotation, estimate: Annotation) -> Iterator[Finding]:
        yield from super().mismatches(reference, estimate)
        truth, guess = (np.concatenate([[], *side[1]]) for side in (reference, estimate))
        yield from pitch_mismatch(truth, guess, self.name)

    def left_out(self, reference: Annotation, estimate: Annotation) -> Iterator[LeftOut]:
        counts = np.array(list(map(len, estimate[1])), np.intp)
        return frames_beyond(np.repeat(estimate[0], counts), reference[0])

    def score(self, reference: Annotation, estimate: Annotation) -> dict[str, float]:
        silent = silent_frames(np.asarray(estimate[0], float), np.max(reference[0], initial=0))
        times, pitches = (
            np.append(estimate[0], silent),
            [*estimate[1], *[np.empty(0)] * len(silent)],
        )
        order = np.argsort(times, kind="stable")
        filled = times[order], [pitches[frame] for frame in order]
        return multipitch_scores(self.mir_eval, (reference[0], reference[1]), filled, self.window)
