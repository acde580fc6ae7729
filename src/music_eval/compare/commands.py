"""The command that compares two runs."""

from __future__ import annotations

from music_eval.core.command import Command, Parameter
from music_eval.core.late import late
from music_eval.run.parameters import CI_FILES, EMBED_AUDIO, output_folder


class CompareRuns(Command):
    """Say whether a candidate run is worse than its baseline, and for which label.

    examples:
      music-eval compare-runs main-report pr-report --embed-audio
      music-eval compare-runs main-report pr-report --fail-on-new-failures \\
          --gate 'delta(production_quality.loudness.integrated_lufs)>=-1' --gate-by genre
    """

    name, group = "compare-runs", "Compare"
    summary = "say whether a candidate run is worse than its baseline, and where"
    function = late(".runs:compare_runs")
    parameters = (
        Parameter("baseline", "baseline", "a report.json, or its folder"),
        Parameter("candidate", "candidate", "the same, for the run under review"),
        Parameter(
            "--pair-by", "A,B", "fields or labels that identify a case (default: id)", repeats=True
        ),
        Parameter(
            "--gate",
            "GATE",
            "'delta(PATH)>=X', or delta_low(…) or delta_high(…) for the interval's ends",
            repeats=True,
            keyword="gates",
            adds_up=True,
        ),
        Parameter(
            "--gate-by",
            "LABEL",
            "also hold each value of this label to the gates",
            repeats=True,
            adds_up=True,
        ),
        Parameter(
            "--fail-on-new-failures",
            "",
            "exit 1 if a case fails that did not before, or a case of the baseline is gone",
        ),
        Parameter("--allow-removed", "", "cases that are gone were dropped on purpose"),
        Parameter(
            "--names",
            "BASELINE CANDIDATE",
            "what the reports call the two runs (default: their folders' names)",
            nargs=2,
        ),
        output_folder("music-eval-comparison"),
        EMBED_AUDIO,
        *CI_FILES,
    )


COMMANDS = (CompareRuns,)
