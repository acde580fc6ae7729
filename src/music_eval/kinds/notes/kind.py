"""Transcriptions. `score-transcription` pairs their folders by piece."""

from __future__ import annotations

from music_eval.core.kind import Kind
from music_eval.core.late import classes_in, late
from music_eval.kinds.notes.commands import ScoreTranscription


class NoteCases(Kind):
    name = "notes"
    metrics = classes_in(".{}", "transcription")
    summaries = {
        "transcription": "transcribed notes against the true ones, also by instrument and drum"
    }
    defaults = {"transcription": "notes"}
    probes = {
        **classes_in(".probes", "onset_jitter global_shift octave_errors deletions insertions"),
        **classes_in(".probes", "length_errors row_order"),
    }
    commands = (ScoreTranscription,)
    codes = (
        *("chosen", "column_order", "columns", "estimate_unpaired", "layout"),
        *("missing_estimate", "same_notes", "time_unit", "titles"),
    )
    fields = late(".cases:FIELDS")
    tables = late(".scoring:tables")
