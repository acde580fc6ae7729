"""The flags that `init-suite` and `init-longform-study` share."""

from __future__ import annotations

import argparse
from typing import Any

from music_eval.cli.arguments import positive_int


def add_suite_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("output", metavar="OUTPUT", help="the manifest to write")
    parser.add_argument(
        "--suite",
        default="generative-music-v1",
        metavar="NAME|FILE",
        help="a built-in suite or your own file (default: %(default)s)",
    )
    parser.add_argument(
        "--seeds",
        nargs="+",
        type=int,
        default=[9, 17],
        metavar="N",
        help="the seeds to generate each prompt with (default: 9 17)",
    )
    parser.add_argument(
        "--case-ids", nargs="+", metavar="ID", help="only these prompts, in this order"
    )
    parser.add_argument(
        "--audio-directory",
        default="outputs",
        metavar="DIR",
        help="where you will put the audio, relative to the manifest (default: %(default)s)",
    )
    parser.add_argument("--sample-rate", type=positive_int, metavar="HZ", help="gate on this rate")
    parser.add_argument("--channels", type=positive_int, metavar="N", help="gate on this count")
    parser.add_argument("--force", action="store_true", help="replace an existing manifest")


def suite_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return those flags as keyword arguments for a manifest function."""
    names = ("suite", "seeds", "case_ids", "audio_directory", "sample_rate", "channels")
    return {name: getattr(args, name) for name in names}
