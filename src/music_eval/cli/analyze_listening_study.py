"""Say which system won a listening study, and which measures go with the ratings.

examples:
  music-eval analyze-listening-study study --with-report old=report-a --with-report new=report-b
  music-eval analyze-listening-study study.organizer.json downloads/*.json --screen
  music-eval analyze-listening-study mushra.csv --rater-column name
"""

from __future__ import annotations

import argparse
from pathlib import Path

from music_eval.cli import delivery
from music_eval.cli.arguments import named_paths, non_negative_int, refuse_to_replace
from music_eval.cli.terminal import ExitCode, say
from music_eval.core.outputs import refuse_to_replace_inputs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "key", help="the study's folder, its organizer key, or webMUSHRA's mushra.csv"
    )
    parser.add_argument(
        "responses", nargs="*", metavar="RESPONSE", help="more files, folders or databases"
    )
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
        "--screen", action="store_true", help="leave out the raters whom the method's rules flag"
    )
    parser.add_argument(
        "--rater-column",
        metavar="NAME",
        help="names the rater in a mushra.csv without session_uuid",
    )
    parser.add_argument(
        "--bootstrap-samples",
        type=non_negative_int,
        default=1000,
        metavar="N",
        help="resamples behind each interval (default: 1000)",
    )
    parser.add_argument(
        "--bootstrap-seed",
        type=non_negative_int,
        default=20260906,
        metavar="N",
        help="of those resamples",
    )
    delivery.add_output_folder(parser, "listening-report")


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.listening.analysis.analyze import ANSWERS_FILE, analyze_listening_study

    reports = named_paths(args.with_report)
    refuse_to_replace(args.output, *reports.values())
    refuse_to_replace_inputs([Path(args.output, ANSWERS_FILE)], [args.key, *args.responses])
    analysis = analyze_listening_study(
        args.key,
        args.responses,
        bootstrap_samples=args.bootstrap_samples,
        bootstrap_seed=args.bootstrap_seed,
        exclude_raters=args.exclude_rater,
        screen=args.screen,
        reports=reports,
        rater_column=args.rater_column,
    )
    say(f"analyzed {analysis['raters']} rater(s) across {len(analysis['systems'])} systems")
    for rater, reasons in analysis["exclusion_reasons"].items():
        say(f"left out {rater}: {'; '.join(reasons)}")
    return delivery.deliver_document(analysis, args.output)
