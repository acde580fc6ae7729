"""The tasks of MIR. A manifest names them, as a file does not say what it annotates."""

from __future__ import annotations

from collections.abc import Mapping

from music_eval.core.kind import Kind
from music_eval.core.late import late

TASKS = ("beat", "downbeat", "onset", "tempo", "key", "chord", "melody", "multipitch", "segment")


class Annotations(Kind):
    name = "annotations"
    metrics = {f"mir_{task}": f".metrics.{task}:Mir{task.title()}" for task in TASKS}
    defaults = dict.fromkeys(metrics, "annotation")
    codes = (
        *("boundaries", "chosen", "columns", "empty_intervals", "frames", "layout", "no_mode"),
        *("overlaps", "pitch_unit", "positions", "repeats", "several_keys", "tempi"),
        *("time_unit", "titles", "unvoiced"),
    )
    fields = late(".cases:FIELDS")

    def hint(self, fields: Mapping[str, object]) -> str:
        return '; an annotation needs its "task"' if "annotation" in fields else ""
