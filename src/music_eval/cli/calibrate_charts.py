"""Fit human bands, a pattern model and gap references from a folder of charts.

example:
  music-eval calibrate-charts human/ --exclude generated/ --output calibration.json
  music-eval evaluate generated/ --reference human/ --calibration calibration.json
"""

from __future__ import annotations

import argparse
import os

from music_eval.cli.arguments import comma_list
from music_eval.cli.terminal import ExitCode, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folders", nargs="+", metavar="FOLDER", help="human charts: TJA, osu! or JSON"
    )
    parser.add_argument("--output", required=True, metavar="FILE", help="the calibration to write")
    parser.add_argument(
        "--exclude",
        action="extend",
        nargs="+",
        default=[],
        metavar="SONG",
        help="songs to leave out: names, patterns, or a folder of the charts to be judged",
    )
    parser.add_argument(
        "--in-sample",
        action="store_true",
        help="fit grammar bands on the model's own charts, as ChartGenEval does",
    )
    parser.add_argument(
        "--single-tempo", action="store_true", help="ignore tempo changes, as ChartGenEval does"
    )


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.scoring.chart_calibration import calibrate_charts

    exclude = [
        name
        for item in args.exclude
        for name in ([item] if os.path.exists(item) else comma_list(item))
    ]
    calibration = calibrate_charts(
        args.folders,
        exclude=exclude,
        output=args.output,
        in_sample=args.in_sample,
        single_tempo=args.single_tempo,
        progress=True,
    )
    counts = ", ".join(f"{entry['n']} {course}" for course, entry in calibration.courses.items())
    say(f"calibrated on {calibration.data['n_charts']} chart(s) ({counts}): {args.output}")
    say(f"sha256: {calibration.sha256}")
    return ExitCode.PASSED
