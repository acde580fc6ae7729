"""Join the reports of `evaluate --shard I/N` into the report of the whole run, and judge its gates.

example:
  music-eval merge-reports shard-1 shard-2 shard-3 --output report
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery
from music_eval.cli.arguments import refuse_to_replace
from music_eval.cli.terminal import ExitCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "shards", nargs="+", metavar="REPORT", help="each shard's report.json or folder"
    )
    delivery.add_output_flags(parser, "music-eval-report")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.run.shards import merge_reports

    refuse_to_replace(args.output, *args.shards)
    return delivery.deliver(merge_reports(args.shards, command=args.command_line), args)
