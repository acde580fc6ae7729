"""Score separated stems against the true ones, and write a paper's table.

examples:
  music-eval score-separation --reference musdb18hq/test --estimate base=out/a tuned=out/b
  music-eval score-separation --reference musdb18 --estimate separated/htdemucs --sdr-only \\
      --gate 'mean(separation.vocals.global_sdr_db)>=8'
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
        metavar="DIR",
        help="songs, each a folder of stems such as vocals.wav, or a .stem.mp4 file",
    )
    parser.add_argument(
        "--estimate",
        action="extend",
        nargs="+",
        required=True,
        metavar="NAME=DIR",
        help="a system's stems, in a folder for each song; systems stand in this order",
    )
    parser.add_argument(
        "--sdr-only",
        action="store_true",
        help="leave out SIR, SAR and ISR, which take most of the time",
    )
    parser.add_argument(
        "--museval-json",
        action="store_true",
        help="also write each song's windows in museval's format",
    )
    delivery.add_output_flags(parser, "music-eval-report")
    run_options.add_gate_flags(parser, by_label=False)
    run_options.add_level_flags(parser)
    run_options.add_option_flags(parser)
    run_options.add_execution_flags(parser)


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.run.execution import Execution
    from music_eval.scoring.separation.scoring import separation_report

    options = run_options.metric_options(args)
    if args.sdr_only:
        options["separation.filters"] = False
    report = separation_report(
        args.reference,
        named_paths(args.estimate),
        options=options,
        gates=args.gate,
        warn=args.warn,
        ignore=args.ignore,
        output=args.output,
        museval_json=args.museval_json,
        execution=Execution(**run_options.execution_options(args)),
    )
    delivery.print_section(report.sections[0])
    return delivery.deliver(report, args)
