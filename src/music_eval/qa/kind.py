"""The fields of a question about music."""

from __future__ import annotations

from music_eval.core import rules
from music_eval.core.fields import Field
from music_eval.core.kind import Kind


class Questions(Kind):
    name = "questions"
    fields = (
        Field("question", rule=rules.json_object, context=("audio",)),
        Field("response", rule=rules.any_text),
    )
