"""Build a blind A/B, MOS or MUSHRA listening study, and a private key beside it.

examples:
  music-eval init-listening-study old=old.jsonl new=new.jsonl --output study
  music-eval init-listening-study old=old.jsonl new=new.jsonl --method mos --trials-per-rater 20
  music-eval init-listening-study int8=int8.jsonl int4=int4.jsonl --method mushra --max-seconds 10
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery
from music_eval.cli.arguments import (
    comma_list,
    fraction,
    named_paths,
    non_negative_float,
    non_negative_int,
    positive_float,
    positive_int,
)
from music_eval.cli.terminal import ExitCode, say
from music_eval.core.errors import UsageError, quoted
from music_eval.listening.criteria import PRESETS


def _add_questions(group: argparse._ActionsContainer) -> None:
    group.add_argument("--title", default="Generated music study", help="raters see it")
    group.add_argument(
        "--instructions", default="", metavar="TEXT", help="your own words on the welcome page"
    )
    group.add_argument(
        "--criteria", action="extend", type=comma_list, metavar="A,B", help="your own criteria"
    )
    group.add_argument(
        "--criteria-preset",
        choices=PRESETS,
        help="default: timmy for A/B; overall_quality and prompt_alignment for MOS",
    )
    group.add_argument(
        "--question",
        action="append",
        default=[],
        metavar="CRITERION=TEXT",
        help="word a criterion's question yourself",
    )
    group.add_argument(
        "--scale-labels",
        metavar="A,B",
        help="MOS: a label for each point from 1 up (default: Bad,Poor,Fair,Good,Excellent)",
    )


def _add_sessions(group: argparse._ActionsContainer) -> None:
    group.add_argument("--seed", type=int, help="default: a random one, kept in the key")
    group.add_argument(
        "--trials-per-rater",
        "--comparisons-per-rater",
        type=positive_int,
        metavar="N",
        help="give each rater a balanced subset; repeats, practice and checks come on top",
    )
    group.add_argument(
        "--min-listen-seconds",
        type=non_negative_float,
        metavar="X",
        help="of each clip, before rating (default: 5 for A/B, all of it for MOS, 0 for MUSHRA)",
    )
    group.add_argument(
        "--repeat-fraction",
        type=fraction,
        default=0.1,
        metavar="X",
        help="A/B: share of comparisons shown twice (default: 0.1)",
    )
    group.add_argument(
        "--practice-trials",
        type=non_negative_int,
        metavar="N",
        help="trials that come first and do not count (default: 3 to 5 for MOS, 1 for MUSHRA)",
    )
    group.add_argument("--practice-clips", metavar="FILE", help="MOS: your own clips for practice")
    group.add_argument("--gold-clips", metavar="FILE", help="MOS: clips whose rating is known")
    group.add_argument(
        "--trap-clips", metavar="FILE", help="MOS: clips that tell the rater what to answer"
    )


def _add_audio(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--match-loudness",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="bring clips to -23 LUFS",
    )
    group.add_argument(
        "--equal-length", action="store_true", help="cut an item's clips to the shortest of them"
    )
    group.add_argument(
        "--start-seconds",
        type=non_negative_float,
        default=0.0,
        metavar="X",
        help="begin every clip here",
    )
    group.add_argument(
        "--max-seconds", type=positive_float, metavar="X", help="keep at most this much of a clip"
    )


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="NAME=MANIFEST for each system; for A/B, one comparison file will do",
    )
    parser.add_argument(
        "--method",
        choices=("ab", "mos", "mushra"),
        default="ab",
        help="choose between two clips, rate single clips, or rate versions of a reference "
        "(default: ab)",
    )
    delivery.add_output_folder(parser, "listening-study")
    parser.add_argument("--force", action="store_true", help="rebuild a study; its responses stay")
    _add_questions(parser.add_argument_group("what raters are asked"))
    _add_sessions(parser.add_argument_group("what each rater hears"))
    _add_audio(parser.add_argument_group("audio"))


def _questions(items: list[str]) -> dict[str, str] | None:
    questions = {}
    for item in items:
        name, _, text = item.partition("=")
        if not text.strip():
            raise UsageError(f"write --question CRITERION=TEXT, found {quoted(item)}")
        questions[name.strip()] = text.strip()
    return questions or None


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.listening.building.build import init_listening_study
    from music_eval.listening.building.settings import StudyDesign
    from music_eval.listening.study import key_path

    manifests = {
        name.removesuffix(".jsonl"): path for name, path in named_paths(args.inputs).items()
    }
    given = {**vars(args), "questions": _questions(args.question)}
    design = {name: given[name] for name in StudyDesign.__dataclass_fields__}
    source = args.inputs[0] if args.method == "ab" and len(args.inputs) == 1 else manifests
    key = init_listening_study(source, args.output, force=args.force, progress=True, **design)
    say(f"wrote {len(key['trials'])} anonymous trials to {args.output}")
    say(f"organizer key (keep private): {key_path(args.output)}")
    return ExitCode.PASSED
