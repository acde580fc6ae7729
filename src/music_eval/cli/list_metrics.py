"""List the metrics that are installed, or describe their measures and options.

examples:
  music-eval list-metrics
  music-eval list-metrics --verbose production_quality
"""

from __future__ import annotations

import argparse
import json

from music_eval.cli.terminal import ExitCode, say
from music_eval.core.registry import metric_registry


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="METRIC", help="describe only these")
    parser.add_argument(
        "--verbose", action="store_true", help="show each one's needs, options and measures"
    )
    parser.add_argument("--json", action="store_true", help="print the descriptions as JSON")


def run(args: argparse.Namespace) -> ExitCode:
    names = args.names or metric_registry().names()
    if not (args.verbose or args.json or args.names):
        for name in names:
            say(name)
        return ExitCode.PASSED
    from music_eval.start.metric_reference import describe_metrics, description_lines

    described = describe_metrics(names)
    if args.json:
        print(json.dumps(described, indent=2))
    else:
        for line in description_lines(described):
            say(line)
    return ExitCode.PASSED
