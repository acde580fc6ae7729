"""Join reports into a paper's table of systems by measures, as CSV, Markdown and LaTeX.

examples:
  music-eval tabulate-runs old=old-report new=new-report
  music-eval tabulate-runs report --by system --baseline old --digits 2 \\
      --measures integrity.peak_dbfs --title integrity.peak_dbfs=Peak
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery
from music_eval.cli.arguments import named_paths, refuse_to_replace
from music_eval.cli.terminal import ExitCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "runs",
        nargs="+",
        metavar="NAME=REPORT",
        help="a report of evaluate, compare-distributions or analyze-listening-study, or its "
        "folder; reports on the same system share a row",
    )
    parser.add_argument(
        "--measures",
        action="append",
        default=[],
        metavar="PATH,PATH",
        help="the columns, in order (default: the first headline measures)",
    )
    parser.add_argument(
        "--by", metavar="LABEL", help="split each report into rows by this label (default: system)"
    )
    parser.add_argument(
        "--systems",
        action="append",
        default=[],
        metavar="A,B",
        help="the rows, in order (default: all)",
    )
    parser.add_argument(
        "--baseline",
        metavar="NAME",
        help="the system to test the others against (default: the first)",
    )
    parser.add_argument(
        "--title",
        action="append",
        default=[],
        metavar="PATH=TITLE",
        help="a column's heading; repeatable",
    )
    parser.add_argument(
        "--digits",
        action="append",
        default=[],
        metavar="[PATH=]N",
        help="decimals, of all columns or of one (default: what the intervals support); repeatable",
    )
    parser.add_argument("--no-intervals", action="store_true", help="print the values alone")
    delivery.add_output_folder(parser, "music-eval-table")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.tabulate.table import tabulate_runs

    runs: dict[str, list[str]] = {}
    for item in args.runs:
        ((name, path),) = named_paths([item]).items()
        runs.setdefault(name, []).append(path)
    refuse_to_replace(args.output, *(path for paths in runs.values() for path in paths))
    table = tabulate_runs(
        runs,
        measures=args.measures,
        by=args.by,
        baseline=args.baseline,
        systems=args.systems,
        titles=args.title,
        digits=args.digits,
        intervals=not args.no_intervals,
    )
    return delivery.deliver_document(table, args.output)
