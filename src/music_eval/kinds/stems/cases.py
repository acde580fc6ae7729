"""The fields of a separated song. `score-separation` pairs its folders by song and stem."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from music_eval.core.fields import Field, playable_reader
from music_eval.core.text import is_path
from music_eval.io.audio import Audio, open_audio
from music_eval.io.audio_formats import decoder_needed
from music_eval.io.stem_file import is_stem_file, open_track


@playable_reader
def open_stem(source: Any, stem: str | None = None) -> Audio:
    """Return a stem's audio. In a ``.stem.mp4`` file, `stem` chooses the track."""
    if is_path(source) and is_stem_file(source):
        return open_track(source, stem)
    return open_audio(source, in_memory=False)


@playable_reader
def open_mixture(source: Any) -> Audio:
    """Return a mixture's audio, which is the first track of a ``.stem.mp4`` file."""
    return open_stem(source, "mixture")


STEMS = Field("stems", files="mapping", reader=open_stem, meaning="each stem's estimate, by name")
REFERENCE_STEMS = Field(
    "reference_stems", files="mapping", reader=open_stem, meaning="each true stem, by name"
)
MIXTURE = Field("mixture", files="one", reader=open_mixture, meaning="what was separated")


FIELDS = (STEMS, REFERENCE_STEMS, MIXTURE)


def missing_decoder(field: Field, path: Path) -> str | None:
    return decoder_needed(path) if field in FIELDS else None
