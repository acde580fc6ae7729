"""What the ``transcription`` metric reports."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.measure import Measure
from music_eval.formats.notes import DROP_REASONS

_PROFILES = {
    "onset_only": "onset and pitch",
    "standard": "onset, pitch and offset",
    "strict": "onset, pitch and a tight offset",
    "velocity.onset_only": "onset, pitch and velocity",
    "velocity.standard": "onset, pitch, offset and velocity",
    "any_pitch.onset": "onset alone",
    "any_pitch.offset": "offset alone",
    "frame": "frame and piano key",
}
_ERRORS = {
    "octave": "missed notes found at the right time, whole octaves off",
    "semitone": "missed notes found at the right time, about a semitone off",
    "late": "missed notes found at the right pitch, up to 0.25 s past the tolerance",
    "early": "missed notes found at the right pitch, up to 0.25 s before the tolerance",
    "wrong_length": "notes that match by onset and pitch but not by offset",
    "merged": "missed notes that start inside a matched estimate of their pitch",
    "undetected": "missed notes with none of these causes",
    "split": "extra notes that start inside a matched reference note of their pitch",
    "spurious": "extra notes with none of these causes",
}
_MEAN_ERRORS = {
    "onset_ms": ("onset error of the onset-only pairs", "ms", ""),
    "offset_ms": ("offset error of the standard pairs", "ms", "the tolerance hides large errors"),
    "pitch_cents": ("pitch error of the onset-only pairs", "cents", ""),
    "offset_uncensored_ms": ("offset error of the onset-only pairs", "ms", ""),
}


def _profile(name: str, agreement: str) -> Iterator[Measure]:
    things = "cells" if name == "frame" else "notes"
    yield Measure(f"{name}.matched", f"{things} that agree in {agreement}", type=int)
    shares = {
        "precision": f"share of estimated {things} that agree in {agreement}",
        "recall": f"share of reference {things} that agree in {agreement}",
        "f1": "harmonic mean of that precision and recall",
    }
    for key, meaning in shares.items():
        headline = key == "f1" and name in ("onset_only", "standard", "strict")
        yield Measure(f"{name}.{key}", meaning, direction="higher", pooled=True, headline=headline)
    if name.endswith(("onset_only", "standard", "strict")):
        meaning = "mean shared time over joint time of those pairs; 0 without any"
        yield Measure(f"{name}.overlap_ratio", meaning, direction="higher")


MEASURES = (
    Measure("n_ref", "reference notes, after dropped rows", type=int),
    Measure("n_est", "estimated notes, after dropped rows", type=int),
    Measure("frame.n_ref_cells", "(frame, piano key) cells that the reference fills", type=int),
    Measure("frame.n_est_cells", "such cells that the estimate fills", type=int),
    *(measure for item in _PROFILES.items() for measure in _profile(*item)),
    *(
        Measure(
            f"mae.{key}",
            f"mean absolute {meaning}",
            unit,
            "lower",
            caveat=caveat or "it says nothing of unmatched notes",
            pooled=True,
            headline=key != "offset_ms",
        )
        for key, (meaning, unit, caveat) in _MEAN_ERRORS.items()
    ),
    *(
        Measure(f"errors.{key}", meaning, direction="lower", type=int, caveat="a likely cause only")
        for key, meaning in _ERRORS.items()
    ),
    Measure(
        "time_shift.seconds", "how late the estimate runs, if one shift mends much; else 0", "s"
    ),
    Measure(
        "time_shift.onset_only_f1",
        "onset-only F1 with that shift taken off",
        caveat="a diagnosis, not a score to publish",
    ),
    Measure(
        "diagnostics.pitch_bias_cents", "mean signed pitch error of pairs within 200 cents", "cents"
    ),
    Measure(
        "diagnostics.pitch_p95_cents", "95th percentile of that error's size", "cents", "lower"
    ),
    Measure("diagnostics.shortest_note_ms", "the shortest estimated note", "ms"),
    Measure(
        "diagnostics.notes_at_shortest",
        "estimated notes within 0.1 ms of that length; many show a clamp",
        type=int,
    ),
    Measure(
        "diagnostics.estimate_digest",
        "a hash of the estimated notes; equal stages share it",
        type=str,
    ),
    *(
        Measure(f"dropped.{side}.{reason}", f"{side} rows dropped for {meaning}", type=int)
        for side in ("reference", "estimate")
        for reason, meaning in {"total": "any reason", **DROP_REASONS}.items()
    ),
)
