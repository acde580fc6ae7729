"""Measure a manifest, or audio or chart files and folders, and judge the gates.

examples:
  music-eval evaluate outputs/
  music-eval evaluate served/ --reference offline/ --gate 'pairwise.reference_nrmse<=0.01'
  music-eval evaluate manifest.jsonl --metrics integrity,clap_alignment --output report
  music-eval evaluate outputs/ --metrics distributions --reference-set real/
"""

from __future__ import annotations

import argparse
import re

from music_eval.cli import delivery, run_options
from music_eval.cli.ci_files import check_targets
from music_eval.cli.terminal import ExitCode, note, say
from music_eval.core.text import listed_names

# Each sets the option of that name on every metric that has one.
OPTION_FLAGS = ("silence_dbfs", "window_seconds", "minimum_dropout_seconds", "clip_threshold")


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not match:
        raise argparse.ArgumentTypeError("write I/N, such as 2/8")
    return int(match[1]), int(match[2])


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs", nargs="+", metavar="INPUT", help="a manifest, or files and folders"
    )
    parser.add_argument(
        "--reference",
        metavar="DIR",
        help="references, paired by relative name; an unmatched file fails",
    )
    parser.add_argument(
        "--reference-set",
        metavar="PATH",
        help="the audio, embeddings or statistics that set metrics, such as FAD, compare with",
    )
    parser.add_argument(
        "--metrics",
        action="append",
        metavar="A,B",
        help="metrics to run (default: those that apply and need no weights); repeatable",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="check the manifest, files and extras, and stop"
    )
    parser.add_argument(
        "--shard",
        type=_shard,
        metavar="I/N",
        help="evaluate part I (from 1) of N, for merge-reports",
    )
    parser.add_argument(
        "--run-id", metavar="TEXT", help="such as the commit; only shards with the same one merge"
    )
    delivery.add_output_flags(parser, "music-eval-report")
    run_options.add_gate_flags(parser)
    run_options.add_level_flags(parser)
    run_options.add_option_flags(parser)
    run_options.add_execution_flags(parser)
    aliases = parser.add_argument_group("short forms of --set")
    for name in OPTION_FLAGS:
        aliases.add_argument(f"--{name.replace('_', '-')}", metavar="X", help=f"integrity.{name}")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.core.case import input_paths
    from music_eval.core.errors import InputErrors
    from music_eval.core.files import make_folder
    from music_eval.core.set_metric import SetMetric
    from music_eval.run.dry_run import foreseeable_faults
    from music_eval.run.evaluation import plan_evaluation, run_plan
    from music_eval.run.execution import Execution

    execution = Execution(
        shard=args.shard, run_id=args.run_id, **run_options.execution_options(args)
    )
    aliases = {
        f"*.{name}": getattr(args, name) for name in OPTION_FLAGS if getattr(args, name) is not None
    }
    plan = plan_evaluation(
        args.inputs,
        reference=args.reference,
        reference_set=args.reference_set,
        metrics=args.metrics
        and (args.metrics[0] if len(args.metrics) == 1 else listed_names(args.metrics)),
        options={**aliases, **run_options.metric_options(args)},
        gates=args.gate,
        gate_by=args.gate_by,
        warn=args.warn,
        ignore=args.ignore,
        output=args.output,
    )
    references = [case for own in plan.reference_sets.values() for case in own.cases]
    check_targets(args, input_paths([*(task.case for task in plan.tasks), *references]))
    if args.dry_run:
        if faults := list(foreseeable_faults(plan)):
            raise InputErrors(faults)
        names = dict.fromkeys(name for task in plan.tasks for name in task.metrics)
        say(f"ready: {len(plan.tasks)} case(s) with {', '.join(names)}; nothing was measured")
        return ExitCode.PASSED
    make_folder(args.output)
    if args.shard and any(
        g.function or isinstance(plan.metrics[g.metric], SetMetric)
        for g in plan.gates
        if g.metric in plan.metrics
    ):
        note("music-eval: the gates of the whole run are judged by merge-reports, not by a shard")
    return delivery.deliver(run_plan(plan, execution), args)
