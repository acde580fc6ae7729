"""The fields of a transcription. `score-transcription` pairs its folders by piece."""

from __future__ import annotations

from music_eval.core.fields import Field
from music_eval.core.kind import Kind
from music_eval.formats.notes import open_notes


class NoteCases(Kind):
    name = "notes"
    fields = (
        Field("notes", files="one", reader=open_notes),
        Field("reference_notes", files="one", reader=open_notes),
    )
