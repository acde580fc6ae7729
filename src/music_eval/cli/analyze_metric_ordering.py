"""Check that scores follow levels of damage.

examples:
  music-eval analyze-metric-ordering ladder-report
  music-eval analyze-metric-ordering scores.jsonl --output ordering
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery
from music_eval.cli.arguments import refuse_to_replace
from music_eval.cli.terminal import ExitCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("manifest", help="rows of scores, or an evaluate report")
    parser.add_argument(
        "--level-label",
        default="noise_sigma",
        metavar="LABEL",
        help="in a report, the label that holds the level (default: %(default)s)",
    )
    delivery.add_output_folder(parser, "metric-ordering-report")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.audit.ordering import analyze_metric_ordering

    refuse_to_replace(args.output, args.manifest)
    return delivery.deliver_document(
        analyze_metric_ordering(args.manifest, level_label=args.level_label), args.output
    )
