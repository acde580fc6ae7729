"""Score estimated notes against references, and write a paper's table.

examples:
  music-eval score-transcription --reference truth/ --estimate base=out/a --estimate tuned=out/b
  music-eval score-transcription --reference 'set/{piece}_ref.csv' \\
      --estimate 'set/{piece}_{system}.*' --set transcription.pedal=true
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery, run_options
from music_eval.cli.arguments import named_paths
from music_eval.cli.terminal import ExitCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--reference",
        required=True,
        metavar="PATH",
        help="a file, a folder or a pattern with {piece}",
    )
    parser.add_argument(
        "--estimate",
        action="extend",
        nargs="+",
        required=True,
        metavar="NAME=PATH",
        help="a system or stage, in table order; a pattern may capture {system} instead",
    )
    parser.add_argument(
        "--aggregation",
        choices=("macro", "pooled", "reference-weighted"),
        default="macro",
        help="how the tables combine pieces (default: %(default)s)",
    )
    delivery.add_output_flags(parser, "music-eval-report")
    run_options.add_gate_flags(parser, by_label=False)
    run_options.add_level_flags(parser)
    run_options.add_option_flags(parser)
    run_options.add_execution_flags(parser)


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.run.execution import Execution
    from music_eval.scoring.transcription.scoring import transcription_report

    report = transcription_report(
        args.reference,
        named_paths(args.estimate),
        aggregation=args.aggregation,
        options=run_options.metric_options(args),
        gates=args.gate,
        warn=args.warn,
        ignore=args.ignore,
        output=args.output,
        execution=Execution(**run_options.execution_options(args)),
    )
    for section in report.sections:
        if section.title in ("Systems", "Instruments and drums"):
            delivery.print_section(section)
    return delivery.deliver(report, args)
