"""The fields of a MIR task. A manifest names them, as a file does not say what it annotates."""

from __future__ import annotations

from music_eval.core.errors import InputError, quoted, suggestion
from music_eval.core.fields import Field
from music_eval.core.rules import non_blank
from music_eval.kinds.annotations.kind import TASKS


def _task(value: object) -> str:
    name = non_blank(value).casefold()
    if name not in TASKS:
        found = f"must be one of {', '.join(TASKS)}, found {quoted(value)}"
        raise InputError(found + suggestion(name, TASKS))
    return name


_READER = "music_eval.kinds.annotations.readers.reading:open_annotation"
FIELDS = (
    Field("annotation", files="one", reader=_READER),
    Field("reference_annotation", files="one", reader=_READER),
    Field("task", rule=_task),
)
