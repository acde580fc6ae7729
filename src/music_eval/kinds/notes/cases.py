"""The fields of a transcription. `score-transcription` pairs its folders by piece."""

from __future__ import annotations

from music_eval.core.fields import Field

_READER = "music_eval.kinds.notes.readers.notes:open_notes"
FIELDS = (
    Field("notes", files="one", reader=_READER),
    Field("reference_notes", files="one", reader=_READER),
)
