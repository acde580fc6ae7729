"""Write a paper's table of systems by measures, as CSV, Markdown and LaTeX.

examples:
  music-eval tabulate-runs small=report-a large=report-b --measures clap_alignment.mean_margin
  music-eval tabulate-runs report --by system --baseline small
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery
from music_eval.cli.arguments import named_paths, refuse_to_replace
from music_eval.cli.terminal import ExitCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="NAME=REPORT", help="a report.json, or its folder"
    )
    parser.add_argument(
        "--measures",
        action="append",
        default=[],
        metavar="PATH,PATH",
        help="the columns (default: the first headline measures)",
    )
    parser.add_argument(
        "--by", metavar="LABEL", help="split each report into systems by this label"
    )
    parser.add_argument(
        "--baseline",
        metavar="NAME",
        help="the system to test the others against (default: the first)",
    )
    delivery.add_output_folder(parser, "music-eval-table")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.workflows.compare.table import tabulate_runs

    runs = named_paths(args.runs)
    refuse_to_replace(args.output, *runs.values())
    table = tabulate_runs(runs, measures=args.measures, by=args.by, baseline=args.baseline)
    return delivery.deliver_document(table, args.output)
