"""SongEval's five ratings of a whole song."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from music_eval.kinds.audio.learned.song_scores import SongScores, song_measures


class Songeval(SongScores):
    """SongEval's five predicted ratings of a whole song. For non-commercial use only."""

    name = "songeval"
    dimensions: ClassVar[Mapping[str, str]] = {
        "coherence": "how well the song holds together from section to section",
        "musicality": "how enjoyable the song is as music",
        "memorability": "how easily the song stays in mind",
        "clarity": "how clear the song's structure is",
        "naturalness": "how natural the singer's breathing and phrasing are",
    }
    middle, reach = 3.0, 2.0
    head_source = "ckpt/model.safetensors from https://github.com/ASLP-lab/SongEval at f811311"
    head_license = "non-commercial: CC BY-NC-SA by its README, though its LICENSE is Apache-2.0"
    measures = song_measures(
        dimensions,
        "from 1 to 5",
        "a model's guess at listeners' ratings; its weights are for non-commercial use only",
    )
