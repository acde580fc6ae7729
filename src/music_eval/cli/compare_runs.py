"""Say whether a candidate run is worse than its baseline, and for which label.

examples:
  music-eval compare-runs main-report pr-report --embed-audio
  music-eval compare-runs main-report pr-report --fail-on-new-failures \\
      --gate 'delta(production_quality.loudness.integrated_lufs)>=-1' --gate-by genre
"""

from __future__ import annotations

import argparse

from music_eval.cli import delivery
from music_eval.cli.arguments import refuse_to_replace
from music_eval.cli.terminal import ExitCode, say_reports


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("baseline", help="a report.json, or its folder")
    parser.add_argument("candidate", help="the same, for the run under review")
    parser.add_argument(
        "--pair-by",
        action="append",
        default=[],
        metavar="A,B",
        help="fields or labels that identify a case (default: id)",
    )
    parser.add_argument(
        "--gate",
        action="append",
        default=[],
        help="'delta(PATH)>=X', or delta_low(…) or delta_high(…) for the interval's ends",
    )
    parser.add_argument(
        "--gate-by",
        action="append",
        default=[],
        metavar="LABEL",
        help="also hold each value of this label to the gates",
    )
    parser.add_argument(
        "--fail-on-new-failures",
        action="store_true",
        help="exit 1 if a case fails that did not before, or a case of the baseline is gone",
    )
    parser.add_argument(
        "--allow-removed", action="store_true", help="cases that are gone were dropped on purpose"
    )
    parser.add_argument(
        "--names",
        nargs=2,
        metavar=("BASELINE", "CANDIDATE"),
        help="what the reports call the two runs (default: their folders' names)",
    )
    delivery.add_output_folder(parser, "music-eval-comparison")
    delivery.add_embed_flag(parser)
    delivery.add_ci_flags(parser)


def run(args: argparse.Namespace) -> ExitCode:
    from music_eval.compare.runs import compare_runs
    from music_eval.reports.checks import Check, gate_checks

    refuse_to_replace(args.output, args.baseline, args.candidate)
    comparison = compare_runs(
        args.baseline,
        args.candidate,
        pair_by=args.pair_by,
        gates=args.gate,
        gate_by=args.gate_by,
        fail_on_new_failures=args.fail_on_new_failures,
        allow_removed=args.allow_removed,
        names=args.names,
    )
    paths = comparison.write(args.output, embed_audio=args.embed_audio)
    delivery.print_document(comparison)
    say_reports(paths)
    points = comparison.verdict.points if comparison.verdict else ()
    checks = [
        Check("comparison", name, warnings=tuple(p.text for p in points if p.tag == tag))
        for name, tag in (("significantly worse measures", "worse"), ("new findings", "new"))
    ]
    gaps = Check("comparison", "values of the baseline", warnings=tuple(comparison["warnings"]))
    delivery.deliver_to_ci(
        comparison, lambda: [*gate_checks(comparison["gates"]), *checks, gaps], args
    )
    return ExitCode.PASSED if comparison.passed else ExitCode.FAILED
