"""Pitches per frame, scored by mir_eval."""

from __future__ import annotations

from music_eval.core.options import Option
from music_eval.metrics._mir import MirMetric, scores

_SHARES = {
    "Precision": "share of estimated pitches that match",
    "Recall": "share of reference pitches that match",
    "Accuracy": "matches over matches, misses and false alarms",
}
_ERRORS = {
    "Total Error": "errors of all three kinds per reference pitch",
    "Substitution Error": "wrong pitches per reference pitch",
    "Miss Error": "missing pitches per reference pitch",
    "False Alarm Error": "extra pitches per reference pitch",
}


class MirMultipitch(MirMetric):
    """Pitches per frame, scored by mir_eval."""

    name = "mir_multipitch"
    measures = (
        *scores(_SHARES),
        *scores(_ERRORS, "lower"),
        *scores({f"Chroma {key}": f"{text}, octaves aside" for key, text in _SHARES.items()}),
        *scores(
            {f"Chroma {key}": f"{text}, octaves aside" for key, text in _ERRORS.items()}, "lower"
        ),
    )

    window = Option(0.5, "semitones by which a pitch may differ", above=0)
