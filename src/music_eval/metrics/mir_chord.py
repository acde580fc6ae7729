"""Chord labels, scored by mir_eval."""

from __future__ import annotations

from music_eval.metrics._mir import MirMetric, scores


class MirChord(MirMetric):
    """Chord labels, scored by mir_eval."""

    name = "mir_chord"
    measures = (
        *scores(
            {
                "root": "share of time with the right root",
                "majmin": "share of time with the right major or minor chord",
                "sevenths": "share of time with the right major, minor or seventh chord",
                "mirex": "share of time with three pitch classes in common",
            },
            headline=True,
        ),
        *scores(
            {
                "thirds": "share of time with the right root and third",
                "triads": "share of time with the right triad",
                "tetrads": "share of time with the right chord within an octave",
                **{
                    f"{name}_inv": f"{name}, with the right bass too"
                    for name in ("thirds", "triads", "tetrads", "majmin", "sevenths")
                },
                "underseg": "1 minus the share lost to missing boundaries",
                "overseg": "1 minus the share lost to extra boundaries",
                "seg": "the lower of those two",
            }
        ),
    )
