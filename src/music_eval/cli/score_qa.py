"""Score replies to MuChoMusic, MusTBench, MMAU or MMAR, officially and by our reading.

examples:
  music-eval score-qa predictions.json --output qa-report
  music-eval score-qa replies.jsonl --benchmark-table table.parquet --clap
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery, run_options
from music_eval.cli.terminal import ExitCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "predictions", help="an official prediction file, or a manifest with replies"
    )
    parser.add_argument(
        "--benchmark-table", metavar="FILE", help="count its rows that have no prediction"
    )
    parser.add_argument(
        "--hit-tolerance-seconds", metavar="X", help="how far a time may be off (default: 3)"
    )
    parser.add_argument(
        "--clap", action="store_true", help="add qa_clapscore for descriptions; needs [clap]"
    )
    parser.add_argument(
        "--audio-root", metavar="DIR", help="where --clap finds an official file's tracks"
    )
    delivery.add_output_flags(parser, "music-eval-report")
    run_options.add_gate_flags(parser)
    run_options.add_level_flags(parser)
    run_options.add_option_flags(parser)
    run_options.add_execution_flags(parser)


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.scoring.qa.scoring import score_qa

    options, execution = run_options.metric_options(args), run_options.execution_options(args)
    if args.hit_tolerance_seconds is not None:
        options["qa.hit_tolerance_seconds"] = args.hit_tolerance_seconds
    if not args.clap:  # reading a reply costs less than storing it or sending it to a worker
        execution.update(jobs=args.jobs, cache=not args.no_cache and (args.cache or False))
    report = score_qa(
        args.predictions,
        benchmark_table=args.benchmark_table,
        clap=args.clap,
        audio_root=args.audio_root,
        options=options,
        gates=args.gate,
        warn=args.warn,
        ignore=args.ignore,
        gate_by=args.gate_by,
        **execution,
    )
    delivery.print_section(report.sections[0])
    return delivery.deliver(report, args)
