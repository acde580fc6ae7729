"""Measure a manifest, or audio or chart files and folders, and judge the gates.

examples:
  music-eval evaluate outputs/
  music-eval evaluate served/ --reference offline/ --gate 'pairwise.reference_nrmse<=0.01'
  music-eval evaluate manifest.jsonl --metrics integrity,clap_alignment --output report
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery, run_options
from music_eval.cli.terminal import ExitCode, say
from music_eval.compat.names import OPTION_FLAGS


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
        "--metrics",
        metavar="A,B",
        help="metrics to run (default: all built-in ones that apply and need no weights)",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="check the manifest, files and extras, and stop"
    )
    delivery.add_output_flags(parser, "music-eval-report")
    run_options.add_gate_flags(parser)
    run_options.add_option_flags(parser)
    run_options.add_execution_flags(parser)
    aliases = parser.add_argument_group("short forms of --set")
    for name in OPTION_FLAGS:
        aliases.add_argument(f"--{name.replace('_', '-')}", metavar="X", help=f"integrity.{name}")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.core.errors import InputErrors
    from music_eval.core.files import make_folder
    from music_eval.run.dry_run import foreseeable_faults
    from music_eval.run.evaluation import Execution, plan_evaluation, run_plan

    aliases = {
        f"*.{name}": getattr(args, name) for name in OPTION_FLAGS if getattr(args, name) is not None
    }
    plan = plan_evaluation(
        args.inputs,
        reference=args.reference,
        metrics=args.metrics,
        options={**aliases, **run_options.metric_options(args)},
        gates=args.gate,
        gate_by=args.gate_by,
    )
    if args.dry_run:
        if faults := list(foreseeable_faults(plan)):
            raise InputErrors(faults)
        names = dict.fromkeys(name for task in plan.tasks for name in task.metrics)
        say(f"ready: {len(plan.tasks)} case(s) with {', '.join(names)}; nothing was measured")
        return ExitCode.PASSED
    make_folder(args.output)
    return delivery.deliver(run_plan(plan, Execution(**run_options.execution_options(args))), args)
