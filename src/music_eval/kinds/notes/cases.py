"""The fields of a transcription. `score-transcription` pairs its folders by piece."""

from __future__ import annotations

from music_eval.core.fields import Field
from music_eval.kinds.notes.readers.notes import open_notes

FIELDS = (
    Field("notes", files="one", reader=open_notes),
    Field("reference_notes", files="one", reader=open_notes),
)
