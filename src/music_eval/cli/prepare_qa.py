"""Write prompts from the table of MuChoMusic, MusTBench, MMAU or MMAR, for run-qa.

examples:
  music-eval prepare-qa muchomusic.csv --audio-root data --orders cyclic --output prompts.jsonl
  music-eval prepare-qa mustbench.parquet --audio-root audio --tasks TSG,MTR
  music-eval prepare-qa mmau-test-mini.json --audio-root . --tasks music
"""

from __future__ import annotations

import argparse

from music_eval.cli.arguments import comma_list, positive_int, refuse_to_overwrite
from music_eval.cli.terminal import ExitCode, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", help="the benchmark's CSV, Parquet or JSON table")
    parser.add_argument(
        "--output", default="qa-prompts.jsonl", metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument("--force", action="store_true", help="replace existing files")
    parser.add_argument("--audio-root", metavar="DIR", help="the audio, in the benchmark's layout")
    parser.add_argument(
        "--allow-missing-audio", action="store_true", help="keep rows whose audio is absent"
    )
    parser.add_argument(
        "--tasks",
        action="extend",
        type=comma_list,
        default=[],
        metavar="A,B",
        help="only these tasks, or these domains of MMAU and MMAR, such as music",
    )
    choices = parser.add_argument_group("MuChoMusic")
    choices.add_argument("--seed", type=int, default=0, help="of the option order (default: 0)")
    choices.add_argument(
        "--orders",
        choices=("shuffled", "cyclic"),
        default="shuffled",
        help="cyclic asks each question once per rotation of its options",
    )
    choices.add_argument(
        "--distractors",
        type=lambda text: list(map(positive_int, comma_list(text))),
        default=[1, 2, 3],
        metavar="1,2,3",
        help="which distractors to show",
    )
    choices.add_argument(
        "--example",
        action="append",
        default=[],
        metavar="TEXT",
        help="an in-context example, in which \\n is a line break",
    )
    choices.add_argument("--official", metavar="FILE", help="also write the official input format")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.asking.prompts import prepare_qa

    for path in filter(None, (args.output, args.official)):
        refuse_to_overwrite(path, args.force)
    names = (
        "audio_root",
        "allow_missing_audio",
        "tasks",
        "seed",
        "orders",
        "distractors",
        "output",
        "official",
    )
    examples = [text.replace("\\n", "\n") for text in args.example]
    records = prepare_qa(
        args.table, examples=examples, **{name: getattr(args, name) for name in names}
    )
    say(f"wrote {len(records)} prompt(s) to {args.output}")
    return ExitCode.PASSED
