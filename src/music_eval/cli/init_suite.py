"""Write a manifest of prompts and seeds. Generate the audio that it names, then evaluate it.

examples:
  music-eval init-suite suite.jsonl --seeds 1 2 3 --duration-seconds 30
  music-eval init-suite suite.jsonl --suite my-prompts.json --sample-rate 44100
"""

from __future__ import annotations

import argparse

from music_eval.cli.arguments import positive_float, refuse_to_overwrite
from music_eval.cli.suite_options import add_suite_flags, suite_options
from music_eval.cli.terminal import ExitCode, say


def configure(parser: argparse.ArgumentParser) -> None:
    add_suite_flags(parser)
    parser.add_argument(
        "--duration-seconds",
        type=positive_float,
        default=16.0,
        metavar="S",
        help="the length to generate (default: 16)",
    )


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.core.files import write_records
    from music_eval.manifests.suite_rows import suite_manifest

    refuse_to_overwrite(args.output, args.force)
    rows = suite_manifest(duration_seconds=args.duration_seconds, **suite_options(args))
    write_records(args.output, rows)
    say(f"wrote {len(rows)} cases to {args.output}")
    return ExitCode.PASSED
