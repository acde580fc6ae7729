"""The command that fits a calibration."""

from __future__ import annotations

import os
from typing import Any

from music_eval.core.command import Command, Keywords, OutputFile, Parameter
from music_eval.core.late import late
from music_eval.core.terminal import say
from music_eval.core.text import listed_names
from music_eval.core.wording import counted
from music_eval.run.parameters import PROGRESS


def _songs(items: list[str]) -> list[str]:
    return [name for own in items for name in ([own] if os.path.exists(own) else listed_names(own))]


class CalibrateCharts(Command):
    """Fit human bands, a pattern model and gap references from a folder of charts.

    example:
      music-eval calibrate-charts human/ --exclude generated/ --output calibration.json
      music-eval evaluate generated/ --reference human/ --calibration calibration.json
    """

    name, group = "calibrate-charts", "Evaluate"
    summary = "fit human bands and a pattern model from a folder of charts"
    function = late(".calibrating:calibrate_charts")
    parameters = (
        Parameter("folders", "FOLDER", "human charts: TJA, osu! or JSON", nargs="+"),
        OutputFile(
            "--output",
            "FILE",
            "the calibration to write",
            is_path=True,
            required=True,
            opening=rb'\{"courses":\{"',
        ),
        Parameter(
            "--exclude",
            "SONG",
            "songs to leave out: names, patterns, or a folder of the charts to be judged",
            nargs="+",
            repeats=True,
            collect=_songs,
        ),
        Parameter(
            "--in-sample", "", "fit grammar bands on the model's own charts, as ChartGenEval does"
        ),
        Parameter("--single-tempo", "", "ignore tempo changes, as ChartGenEval does"),
        PROGRESS,
    )

    def run(self, given: Keywords) -> Any:
        calibration = self.function(**given)
        counts = ", ".join(f"{own['n']} {course}" for course, own in calibration.courses.items())
        charts = counted(calibration.data["n_charts"], "chart")
        say(f"calibrated on {charts} ({counts}): {given['output']}")
        say(f"sha256: {calibration.sha256}")
