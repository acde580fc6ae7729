"""The command that scores transcriptions."""

from __future__ import annotations

from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.late import late
from music_eval.core.value_types import named_paths
from music_eval.run.parameters import SCORING


class ScoreTranscription(Command):
    """Score estimated notes against references, and write a paper's table.

    examples:
      music-eval score-transcription --reference truth/ --estimate base=out/a --estimate tuned=out/b
      music-eval score-transcription --reference 'set/{piece}_ref.csv' \\
          --estimate 'set/{piece}_{system}.*' --set transcription.pedal=true
    """

    name, group = "score-transcription", "Evaluate"
    summary = "score estimated notes against reference notes"
    function = late(".scoring:score_transcription")
    parameters = (
        Parameter(
            "--reference",
            "PATH",
            "a file, a folder or a pattern with {piece}",
            is_path=True,
            required=True,
        ),
        Parameter(
            "--estimate",
            "NAME=PATH",
            "a system or stage, in table order; a pattern may capture {system} instead",
            is_path=True,
            nargs="+",
            repeats=True,
            required=True,
            collect=named_paths,
        ),
        Parameter(
            "--aggregation",
            "",
            "how the tables combine pieces (default: macro)",
            choices=("macro", "pooled", "reference-weighted"),
        ),
        *SCORING,
    )

    def run(self, given: Keywords) -> Any:
        return self.function(**given, command=self.line)
