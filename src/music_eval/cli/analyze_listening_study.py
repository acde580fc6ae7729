"""Rank systems from a study's answers, and see which measures agree with the panel.

examples:
  music-eval analyze-listening-study study --with-report old=report-a --with-report new=report-b
  music-eval analyze-listening-study study.organizer.json downloads/*.json
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery
from music_eval.cli.arguments import named_paths, non_negative_int, refuse_to_replace
from music_eval.cli.terminal import ExitCode


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("key", help="the study's folder, or its organizer key")
    parser.add_argument("responses", nargs="*", metavar="RESPONSE", help="files or folders")
    parser.add_argument(
        "--with-report",
        action="append",
        default=[],
        metavar="SYSTEM=REPORT",
        help="that system's evaluate report",
    )
    parser.add_argument(
        "--exclude-rater", action="append", default=[], metavar="CODE", help="leave a rater out"
    )
    parser.add_argument(
        "--bootstrap-samples",
        type=non_negative_int,
        default=1000,
        metavar="N",
        help="default: 1000",
    )
    parser.add_argument("--bootstrap-seed", type=non_negative_int, default=20260906, metavar="N")
    delivery.add_output_folder(parser, "listening-report")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.listening.analysis.analyze import analyze_listening_study

    reports = named_paths(args.with_report)
    refuse_to_replace(args.output, *reports.values())
    analysis = analyze_listening_study(
        args.key,
        args.responses,
        bootstrap_samples=args.bootstrap_samples,
        bootstrap_seed=args.bootstrap_seed,
        exclude_raters=args.exclude_rater,
        reports=reports,
    )
    return delivery.deliver_document(analysis, args.output)
