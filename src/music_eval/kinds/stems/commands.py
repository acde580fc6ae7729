"""The command that scores separated stems."""

from __future__ import annotations

from typing import Any

from music_eval.core.command import OPTIONS, Command, Keywords, Parameter
from music_eval.core.late import late
from music_eval.core.value_types import named_paths
from music_eval.run.parameters import SCORING


class ScoreSeparation(Command):
    """Score separated stems against the true ones, and write a paper's table.

    examples:
      music-eval score-separation --reference musdb18hq/test --estimate base=out/a tuned=out/b
      music-eval score-separation --reference musdb18 --estimate separated/htdemucs --sdr-only \\
          --gate 'mean(separation.vocals.global_sdr_db)>=8'
    """

    name, group = "score-separation", "Evaluate"
    summary = "score separated stems against the true ones"
    function = late(".scoring:score_separation")
    parameters = (
        Parameter(
            "--reference",
            "DIR",
            "songs, each a folder of stems such as vocals.wav, or a .stem.mp4 file",
            is_path=True,
            required=True,
        ),
        Parameter(
            "--estimate",
            "NAME=DIR",
            "a system's stems, in a folder for each song; systems stand in this order",
            is_path=True,
            nargs="+",
            repeats=True,
            required=True,
            collect=named_paths,
        ),
        Parameter(
            "--sdr-only",
            "",
            "leave out SIR, SAR and ISR, which take most of the time",
            keyword=OPTIONS,
            collect=lambda _: {"separation.filters": False},
        ),
        Parameter("--museval-json", "", "also write each song's windows in museval's format"),
        *SCORING,
    )

    def run(self, given: Keywords) -> Any:
        return self.function(**given, command=self.line)
