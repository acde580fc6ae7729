"""The flags of every command that runs metrics."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from music_eval.cli.arguments import positive_float, positive_int
from music_eval.core.errors import UsageError, quoted


def add_option_flags(parser: argparse.ArgumentParser) -> None:
    """Add ``--set``, and the flags that set one option on every metric that has it."""
    group = parser.add_argument_group("metric options")
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="METRIC.OPTION=VALUE",
        help="set an option; list-metrics --verbose shows them",
    )
    group.add_argument(
        "--device",
        help="where learned models run: auto, cpu, mps, cuda (every GPU) or a list such as "
        "cuda:0,cuda:2",
    )
    group.add_argument("--calibration", metavar="FILE", help="a file from calibrate-charts")


def metric_options(args: argparse.Namespace) -> dict[str, Any]:
    """Return the `options` of `evaluate`."""
    options = {
        f"*.{name}": getattr(args, name)
        for name in ("device", "calibration")
        if getattr(args, name) is not None
    }
    for item in args.set:
        key, equals, value = item.partition("=")
        if not equals:
            raise UsageError(f"--set needs METRIC.OPTION=VALUE, found {quoted(item)}")
        options[key.strip()] = value.strip()
    return options


def add_gate_flags(parser: argparse.ArgumentParser, *, by_label: bool = True) -> None:
    """Add ``--gate`` and ``--gate-by``, stored as ``args.gate`` and ``args.gate_by``."""
    group = parser.add_argument_group("gates")
    group.add_argument(
        "--gate",
        action="append",
        default=[],
        metavar="GATE",
        help="'PATH>=X' for each case or for a set measure; 'mean(PATH)>=X', or median, min, max "
        "or p95, for the run; repeatable",
    )
    if by_label:
        group.add_argument(
            "--gate-by",
            action="append",
            default=[],
            metavar="LABEL",
            help="also hold each value of this label to the gates of the run",
        )


def add_level_flags(parser: argparse.ArgumentParser) -> None:
    """Add ``--warn`` and ``--ignore``."""
    group = parser.add_argument_group("levels of findings")
    for flag, words in (("warn", "notice to a warning"), ("ignore", "warning to a notice")):
        group.add_argument(
            f"--{flag}",
            action="append",
            default=[],
            metavar="CODE",
            help=f"turn this {words}; repeatable",
        )


def add_execution_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags that choose how a run is carried out."""
    group = parser.add_argument_group("execution")
    group.add_argument(
        "--jobs",
        type=positive_int,
        metavar="N",
        help="worker processes (default: the cores available)",
    )
    group.add_argument(
        "--timeout",
        type=positive_float,
        metavar="SECONDS",
        help="fail a case whose metric takes longer (default: no limit)",
    )
    group.add_argument(
        "--cache", metavar="DIR", help="keep results here (default: .cache in the output folder)"
    )
    group.add_argument(
        "--no-cache", action="store_true", help="measure everything, and store nothing"
    )
    group.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler; needs [cluster]"
    )


def execution_options(args: argparse.Namespace, folder: Path | None = None) -> dict[str, Any]:
    """Return the `execution` keywords of `evaluate`. The cache goes in `folder` or ``--output``."""
    from music_eval.run.cache import FOLDER_IN_OUTPUT
    from music_eval.run.machine import available_cores

    return {
        "jobs": args.jobs or available_cores(),
        "timeout": args.timeout,
        "cache": not args.no_cache
        and (args.cache or Path(folder or args.output, FOLDER_IN_OUTPUT)),
        "scheduler": args.scheduler,
        "progress": True,
        "command": args.command_line,
    }
