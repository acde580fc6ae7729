"""Gather MusTBench's tracks from local copies of MTG-Jamendo and Slakh2100.

example:
  music-eval collect-qa-audio table.parquet --jamendo-root mtg --slakh-root slakh --output audio
"""

from __future__ import annotations

import argparse

from music_eval.cli.terminal import ExitCode, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", help="MusTBench's table")
    parser.add_argument("--output", required=True, metavar="DIR", help="one flat folder of tracks")
    parser.add_argument("--jamendo-root", metavar="DIR", help="MTG-Jamendo")
    parser.add_argument("--slakh-root", metavar="DIR", help="Slakh2100")
    parser.add_argument("--overwrite", action="store_true", help="replace files that differ")
    parser.add_argument(
        "--allow-extra-audio", action="store_true", help="accept other audio in the output"
    )
    parser.add_argument("--dry-run", action="store_true", help="only check")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.asking.collecting import collect_qa_audio

    names = ("jamendo_root", "slakh_root", "overwrite", "allow_extra_audio", "dry_run")
    found = collect_qa_audio(
        args.table, args.output, **{name: getattr(args, name) for name in names}
    )
    verb = "would copy" if args.dry_run else "copied"
    say(f"{verb} {len(found.copied)} track(s) to {args.output}; {len(found.skipped)} already there")
    return ExitCode.PASSED
