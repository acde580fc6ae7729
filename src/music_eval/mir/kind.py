"""The fields of a MIR task. A manifest names them, as a file does not say what it annotates."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from music_eval.builtin import MIR_TASKS
from music_eval.core.errors import InputError, quoted, suggestion
from music_eval.core.fields import Field
from music_eval.core.kind import Kind
from music_eval.core.rules import non_blank
from music_eval.formats.annotations.reading import open_annotation


def _task(value: object) -> str:
    name = non_blank(value).casefold()
    if name not in MIR_TASKS:
        found = f"must be one of {', '.join(MIR_TASKS)}, found {quoted(value)}"
        raise InputError(found + suggestion(name, MIR_TASKS))
    return name


class Annotations(Kind):
    name = "annotations"
    fields = (
        Field("annotation", files="one", reader=open_annotation),
        Field("reference_annotation", files="one", reader=open_annotation),
        Field("task", rule=_task),
    )

    def hint(self, fields: Mapping[str, Any]) -> str:
        return '; an annotation needs its "task"' if "annotation" in fields else ""
