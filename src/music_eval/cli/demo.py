"""Synthesise a few short clips, plant faults in them, and evaluate them.

example:
  music-eval demo
"""

from __future__ import annotations

import argparse

from music_eval.cli.delivery import print_outcome
from music_eval.cli.terminal import ExitCode, say, say_reports


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        default="music-eval-demo",
        metavar="DIR",
        help="folder for the clips and reports (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.run.evaluation import evaluate
    from music_eval.start.demo import write_demo

    report = evaluate(write_demo(args.output), command=args.command_line)
    paths = report.write(args.output)
    print_outcome(report, name_warnings=True)
    say_reports(paths)
    say(f"These faults were planted. Open {paths[-1]} to find them.")
    return ExitCode.PASSED
