"""Chord labels, scored by mir_eval."""

from __future__ import annotations

from music_eval.metrics._mir import MirMetric, scores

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
