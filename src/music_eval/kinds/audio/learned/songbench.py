"""SongBench's seven ratings of a whole song."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding
from music_eval.kinds.audio.learned.song_scores import SongScores, song_measures

_PUBLISHED_SHA256 = "ca27966a6d2b3312587b9e1d53ee3adf6bde8ac68a7d339e6f962206cbfde312"
_BAN = "academic use only: no commercial or production use"


class Songbench(SongScores):
    """SongBench's seven predicted ratings of a whole song. No commercial or production use."""

    name = "songbench"
    dimensions: ClassVar[Mapping[str, str]] = {
        "melody": "the song's melody",
        "arrangement": "the song's arrangement",
        "musicality": "the song as music, all in all",
        "vocal": "the singing",
        "instrumental": "the instruments' sound and playing",
        "mixing": "the mix",
        "structure": "the song's structure",
    }
    middle, reach = 5.5, 4.5
    head_source = "ckpt/songbench.safetensors from https://github.com/Tencent/SongBench at 9361b55"
    head_license = _BAN
    measures = song_measures(
        dimensions,
        "from 1 to 10",
        f"a model's guess at listeners' ratings; SongBench is for {_BAN}",
    )

    def provenance(self) -> Mapping[str, Any]:
        published = self.head_file().weights_sha256 == _PUBLISHED_SHA256
        return {**super().provenance(), "head_is_the_published_file": published}

    def measure(self, case: Case) -> Iterator[Evidence]:
        yield from super().measure(case)
        yield Finding("academic_use_only", "notice", f"SongBench's licence allows {_BAN}")
