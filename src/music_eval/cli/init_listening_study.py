"""Build a blind A/B listening study, and a private key beside it.

examples:
  music-eval init-listening-study old=old.jsonl new=new.jsonl --output study
  music-eval init-listening-study comparisons.jsonl --criteria-preset musicprefs
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery
from music_eval.cli.arguments import (
    comma_list,
    fraction,
    named_paths,
    non_negative_float,
    positive_int,
)
from music_eval.cli.terminal import ExitCode, say
from music_eval.listening.criteria import PRESETS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a comparison file, or two or more NAME=MANIFEST"
    )
    delivery.add_output_folder(parser, "listening-study")
    parser.add_argument("--force", action="store_true", help="rebuild a study; its responses stay")
    parser.add_argument("--title", default="Generated music study", help="raters see it")
    parser.add_argument(
        "--criteria", action="extend", type=comma_list, metavar="A,B", help="your own criteria"
    )
    parser.add_argument("--criteria-preset", choices=PRESETS, help="default: timmy")
    parser.add_argument("--seed", type=int, help="default: a random one, kept in the key")
    parser.add_argument(
        "--repeat-fraction",
        type=fraction,
        default=0.1,
        metavar="X",
        help="share of comparisons shown twice (default: 0.1)",
    )
    parser.add_argument(
        "--comparisons-per-rater", type=positive_int, metavar="N", help="give each rater a subset"
    )
    parser.add_argument(
        "--match-loudness",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="bring clips to -23 LUFS",
    )
    parser.add_argument(
        "--equal-length", action="store_true", help="cut each pair to its shorter clip"
    )
    parser.add_argument(
        "--min-listen-seconds",
        type=non_negative_float,
        default=5.0,
        metavar="X",
        help="of each clip, before rating (default: 5)",
    )


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.listening.building.build import StudyDesign, init_listening_study
    from music_eval.listening.study import key_path

    manifests = {
        name.removesuffix(".jsonl"): path for name, path in named_paths(args.inputs).items()
    }
    design = {name: getattr(args, name) for name in StudyDesign.__dataclass_fields__}
    source = manifests if len(args.inputs) > 1 else args.inputs[0]
    key = init_listening_study(source, args.output, force=args.force, progress=True, **design)
    say(f"wrote {len(key['trials'])} anonymous trials to {args.output}")
    say(f"organizer key (keep private): {key_path(args.output)}")
    return ExitCode.PASSED
