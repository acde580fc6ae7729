"""The tasks of MIR. A manifest names them, as a file does not say what it annotates."""

from __future__ import annotations

from collections.abc import Mapping

from music_eval.core.kind import Kind
from music_eval.core.late import late

TASKS = ("beat", "downbeat", "onset", "tempo", "key", "chord", "melody", "multipitch", "segment")


class Annotations(Kind):
    name = "annotations"
    metrics = {f"mir_{task}": f".metrics.{task}:Mir{task.title()}" for task in TASKS}
    summaries = {
        "mir_beat": "beats against annotated ones",
        "mir_downbeat": "downbeats against annotated ones",
        "mir_onset": "onsets against annotated ones",
        "mir_tempo": "a tempo against the annotated one",
        "mir_key": "a key against the annotated one",
        "mir_chord": "chords against annotated ones",
        "mir_melody": "a pitch contour against the annotated one",
        "mir_multipitch": "each frame's pitches against annotated ones",
        "mir_segment": "sections and their labels against annotated ones",
    }
    defaults = dict.fromkeys(metrics, "annotation")
    codes = (
        *("boundaries", "chosen", "columns", "empty_intervals", "frames", "layout", "no_mode"),
        *("overlaps", "pitch_unit", "positions", "repeats", "several_keys", "tempi"),
        *("time_unit", "titles", "unvoiced"),
    )
    fields = late(".cases:FIELDS")

    def hint(self, fields: Mapping[str, object]) -> str:
        return '; an annotation needs its "task"' if "annotation" in fields else ""
