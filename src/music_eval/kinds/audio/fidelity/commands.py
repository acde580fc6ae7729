"""The command that writes a ladder of noisier copies."""

from __future__ import annotations

from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.late import late
from music_eval.core.terminal import say
from music_eval.core.value_types import non_negative_float, non_negative_int
from music_eval.core.wording import counted


class PrepareFidelityPerturbations(Command):
    """Write a ladder of ever noisier copies of audio files, with its manifest.

    example:
      music-eval prepare-fidelity-perturbations a.wav b.wav --output ladder
      music-eval evaluate ladder/manifest.jsonl --output ladder-report
      music-eval analyze-metric-ordering ladder-report
    """

    name, group = "prepare-fidelity-perturbations", "Test the metrics"
    summary = "write a ladder of noisier copies of audio files"
    function = late(".ladder:prepare_fidelity_perturbations")
    parameters = (
        Parameter("sources", "SOURCE", "audio files", nargs="+"),
        Parameter("--output", "DIR", "a new folder", is_path=True, required=True),
        Parameter("--seed", "SEED", "fixes the noise", type=non_negative_int),
        Parameter(
            "--sigmas",
            "X",
            "noise levels at full scale 1 (default: 0 to 0.2 in 11 steps)",
            type=non_negative_float,
            nargs="+",
        ),
    )

    def run(self, given: Keywords) -> Any:
        cases = self.function(**given)
        say(f"wrote {counted(len(cases), 'perturbation case')} to {given['output']}")
