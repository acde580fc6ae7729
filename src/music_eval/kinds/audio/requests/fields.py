"""The fields that hold a request. Each brings its metric."""

from __future__ import annotations

from music_eval.core.fields import Field
from music_eval.io.audio import open_audio
from music_eval.kinds.audio.requests import written

_READERS = "music_eval.kinds.audio.requests.readers"

# Those that may hold audio.
GUIDE_FIELDS = (
    Field("melody", files="one", reader=f"{_READERS}:open_melody", inline=written.notes),
    Field("beats", files="one", reader=f"{_READERS}:open_beats", inline=written.beats),
    Field("dynamics", files="one", reader=f"{_READERS}:open_dynamics", inline=written.levels),
    Field("accompanies", files="one", reader=open_audio),
    Field("original", files="one", reader=open_audio),
)
REQUEST_FIELDS = (
    Field("chords", files="one", reader=f"{_READERS}:open_chords", inline=written.chords),
    *GUIDE_FIELDS,
    Field("keep_seconds", rule=written.spans),
    Field("joins_seconds", rule=written.times),
)
