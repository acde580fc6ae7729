"""Write a manifest of the same prompts and seeds at several lengths.

The report that `evaluate` writes for it plots each measure against duration.

examples:
  music-eval init-longform-study longform.jsonl
  music-eval init-longform-study longform.jsonl --durations 30 60 120 --case-ids lofi-rain
"""

from __future__ import annotations

import argparse

from music_eval.cli.arguments import positive_float, refuse_to_overwrite
from music_eval.cli.suite_options import add_suite_flags, suite_options
from music_eval.cli.terminal import ExitCode, say


def configure(parser: argparse.ArgumentParser) -> None:
    add_suite_flags(parser)
    parser.add_argument(
        "--durations",
        nargs="+",
        type=positive_float,
        default=[30.0, 120.0, 240.0, 480.0],
        metavar="S",
        help="lengths in seconds, increasing (default: 30 120 240 480)",
    )


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.core.files import write_records
    from music_eval.manifests.suite_rows import longform_manifest

    refuse_to_overwrite(args.output, args.force)
    rows = longform_manifest(durations_seconds=args.durations, **suite_options(args))
    write_records(args.output, rows)
    say(f"wrote {len(rows)} matched long-form cases to {args.output}")
    return ExitCode.PASSED
