"""What the ``transcription`` metric reports."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.measure import Measure
from music_eval.kinds.notes.instrument_scores import INSTRUMENT_MEASURES
from music_eval.kinds.notes.readers.notes import DROP_REASONS

# Profile → (title, what must agree).
_PROFILES = {
    "onset_only": ("Onset", "onset and pitch"),
    "standard": ("Standard", "onset, pitch and offset"),
    "strict": ("Strict", "onset, pitch and a tight offset"),
    "velocity.onset_only": ("Onset and velocity", "onset, pitch and velocity"),
    "velocity.standard": ("Standard and velocity", "onset, pitch, offset and velocity"),
    "any_pitch.onset": ("Any-pitch onset", "onset alone"),
    "any_pitch.offset": ("Any-pitch offset", "offset alone"),
    "frame": ("Frame", "frame and piano key"),
}
ERROR_CAUSES = {
    "octave": "missed notes found at the right time, whole octaves off",
    "semitone": "missed notes found at the right time, about a semitone off",
    "late": "missed notes found at the right pitch, up to 0.25 s past the tolerance",
    "early": "missed notes found at the right pitch, up to 0.25 s before the tolerance",
    "wrong_length": "notes that match by onset and pitch but not by offset",
    "merged": "missed notes that start inside a matched estimate of their pitch",
    "undetected": "missed notes with no estimate nearby in time or pitch",
    "split": "extra notes that start inside a matched reference note of their pitch",
    "spurious": "extra notes with no reference note nearby in time or pitch",
}
_ERROR_TITLES = {
    "octave": "Octave errors",
    "semitone": "Semitone errors",
    "wrong_length": "Wrong lengths",
}
# Key → (title, meaning, unit).
_MEAN_ERRORS = {
    "onset_ms": ("Onset error", "onset error of the onset-only pairs", "ms"),
    "offset_ms": ("Offset error", "offset error of the standard pairs", "ms"),
    "pitch_cents": ("Pitch error", "pitch error of the onset-only pairs", "cents"),
    "offset_uncensored_ms": (
        "Uncensored offset error",
        "offset error of the onset-only pairs",
        "ms",
    ),
}


def _profile(name: str, title: str, agreement: str) -> Iterator[Measure]:
    things = "cells" if name == "frame" else "notes"
    agreeing = f"{things} that agree in {agreement}"
    yield Measure(f"{name}.matched", agreeing, title=f"{title} matches", type=int)
    shares = {
        "precision": f"share of estimated {agreeing}",
        "recall": f"share of reference {agreeing}",
        "f1": f"harmonic mean of the precision and recall of {agreeing}",
    }
    for key, meaning in shares.items():
        yield Measure(
            f"{name}.{key}",
            meaning,
            title=f"{title} {key.replace('f1', 'F1')}",
            direction="higher",
            pooled=True,
            headline=key == "f1" and name in ("onset_only", "standard", "strict"),
        )
    if name.endswith(("onset_only", "standard", "strict")):
        meaning = f"mean shared time over joint time of the {agreeing}; 0 without any"
        yield Measure(
            f"{name}.overlap_ratio", meaning, title=f"{title} overlap", direction="higher"
        )


MEASURES = (
    Measure("n_ref", "reference notes, after dropped rows", title="Reference notes", type=int),
    Measure("n_est", "estimated notes, after dropped rows", title="Estimated notes", type=int),
    *(
        Measure(
            f"frame.n_{side[:3]}_cells",
            f"(frame, piano key) cells that the {side} fills",
            title=f"Cells of the {side}",
            type=int,
        )
        for side in ("reference", "estimate")
    ),
    *(measure for name, words in _PROFILES.items() for measure in _profile(name, *words)),
    *INSTRUMENT_MEASURES,
    *(
        Measure(
            f"mae.{key}",
            f"mean absolute {meaning}",
            title=title,
            unit=unit,
            direction="lower",
            caveat="the tolerance hides large errors"
            if key == "offset_ms"
            else "it says nothing of unmatched notes",
            pooled=True,
            headline=key != "offset_ms",
        )
        for key, (title, meaning, unit) in _MEAN_ERRORS.items()
    ),
    *(
        Measure(
            f"errors.{key}",
            meaning,
            title=_ERROR_TITLES.get(key, f"{key.capitalize()} notes"),
            direction="lower",
            type=int,
            caveat="a likely cause only",
        )
        for key, meaning in ERROR_CAUSES.items()
    ),
    Measure(
        "time_shift.seconds",
        "how late the estimate runs, if one shift mends much; else 0",
        title="Time shift",
        unit="s",
    ),
    Measure(
        "time_shift.onset_only_f1",
        "onset-only F1 once the estimate's overall shift in time is taken off",
        title="Onset F1 without the shift",
        caveat="a diagnosis, not a score to publish",
    ),
    Measure(
        "diagnostics.pitch_bias_cents",
        "mean signed pitch error of pairs within 200 cents",
        title="Pitch bias",
        unit="cents",
    ),
    Measure(
        "diagnostics.pitch_p95_cents",
        "95th percentile of the absolute pitch error of pairs within 200 cents",
        title="Large pitch error",
        unit="cents",
        direction="lower",
    ),
    Measure(
        "diagnostics.shortest_note_ms",
        "the shortest estimated note",
        title="Shortest note",
        unit="ms",
    ),
    Measure(
        "diagnostics.notes_at_shortest",
        "estimated notes within 0.1 ms of the shortest one's length; many show a clamp",
        title="Notes of the shortest length",
        type=int,
    ),
    Measure(
        "diagnostics.estimate_digest",
        "a hash of the estimated notes; equal stages share it",
        title="Hash of the estimate",
        type=str,
    ),
    *(
        Measure(
            f"dropped.{side}.{reason}",
            f"{side} rows dropped for {meaning}",
            title=f"Dropped from the {side}: {reason.replace('_', ' ')}",
            type=int,
        )
        for side in ("reference", "estimate")
        for reason, meaning in {"total": "any reason", **DROP_REASONS}.items()
    ),
)
