"""Write a manifest from folders of outputs, their references and a table of prompts.

examples:
  music-eval init-manifest --system old=out/v1 --system new=out/v2 --prompts prompts.csv
  music-eval init-manifest --system model=out --pattern '{id}_seed{seed}.*' --prompts prompts.csv
  music-eval init-manifest --task beat --system tracker=estimates --reference annotations
"""

from __future__ import annotations

import argparse
from pathlib import Path

from music_eval.builtin import MIR_TASKS
from music_eval.cli.arguments import named_paths, refuse_to_overwrite
from music_eval.cli.terminal import ExitCode, note, say
from music_eval.core.errors import UsageError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", nargs="?", metavar="CSV", help="the same as --prompts")
    parser.add_argument(
        "--system",
        action="append",
        required=True,
        metavar="NAME=DIR",
        help="a folder of outputs; repeatable",
    )
    parser.add_argument("--reference", metavar="DIR", help="references, paired by name")
    parser.add_argument(
        "--prompts",
        metavar="CSV",
        help="a CSV or JSON Lines table; columns that are no manifest field become labels",
    )
    parser.add_argument(
        "--id-column", metavar="NAME", help="the table's column that pairs rows with files"
    )
    parser.add_argument("--prompt-column", metavar="NAME", help="the table's column of prompts")
    parser.add_argument(
        "--pattern", help="file names, such as '{id}_seed{seed}.*'; other fields become labels"
    )
    parser.add_argument(
        "--task", choices=MIR_TASKS, help="the files are annotations for this MIR task"
    )
    parser.add_argument(
        "--output", default="manifest.jsonl", metavar="FILE", help="default: %(default)s"
    )
    parser.add_argument("--force", action="store_true", help="replace an existing manifest")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.core.manifest import make_case
    from music_eval.manifests.builder import build_manifest, column_roles, prompt_table

    if args.table and args.prompts:
        raise UsageError("give the table of prompts once")
    refuse_to_overwrite(args.output, args.force)
    systems = named_paths(args.system)
    pairing = {name: getattr(args, name) for name in ("pattern", "id_column", "prompt_column")}
    records = build_manifest(
        systems,
        reference=args.reference,
        prompts=args.prompts or args.table,
        task=args.task,
        output=args.output,
        **pairing,
    )
    say(f"wrote {len(records)} cases to {args.output}")
    if table := args.prompts or args.table:
        for heading, role in column_roles(prompt_table(table, systems, **pairing)).items():
            say(f"column {heading}: {role}")
    files = [case[name] for case in map(make_case, records) for name in case.files()]
    if absent := [file for file in files if not (Path(args.output).parent / file).exists()]:
        note(
            f"music-eval: {len(absent)} file(s) are absent and will fail, first {absent[0]}",
            "warn",
        )
    return ExitCode.PASSED
