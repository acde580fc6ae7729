"""Handing an `evaluate` report to the user: files, terminal lines and the exit code."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from music_eval.cli.terminal import ExitCode, note, say, say_reports

if TYPE_CHECKING:
    from music_eval.reports.report import Report

_MOST_CASES_NAMED = 20


def add_output_flags(parser: argparse.ArgumentParser, default_folder: str) -> None:
    """Add the flags that `deliver` reads."""
    group = parser.add_argument_group("output")
    group.add_argument(
        "--output",
        default=default_folder,
        metavar="DIR",
        help="folder for the reports (default: %(default)s)",
    )
    group.add_argument(
        "--embed-audio",
        action="store_true",
        help="put short excerpts around findings into report.html",
    )
    group.add_argument("--fail-on-warning", action="store_true", help="exit 1 on a warning too")


def print_outcome(report: Report, *, name_warnings: bool = False) -> None:
    """Print the counts, then what failed and why."""
    from music_eval.reports import overview

    say(overview.summary_line(report), "good" if report.passed else "bad")
    statuses = report.columns.statuses
    shown = ("fail", "warning") if name_warnings else ("fail",)
    rows = [row for row in overview.rows_failures_first(report) if statuses[row] in shown]
    for row in rows[:_MOST_CASES_NAMED]:
        result = report.results[row]
        for found in result["findings"]:
            failed = found["severity"] == "failure"
            if failed or name_warnings:
                line = f"{result['id']}: {found['source']}:{found['code']}: {found['message']}"
                say(f"{'FAIL' if failed else 'warn'} {line}", "bad" if failed else "warn")
    if len(rows) > _MOST_CASES_NAMED:
        note(f"and {len(rows) - _MOST_CASES_NAMED} more case(s); see the report")
    for gate in report.gates:
        if not gate["passed"]:
            say(f"FAIL gate {overview.gate_name(gate)}: {gate['message']}", "bad")


def deliver(report: Report, args: argparse.Namespace) -> ExitCode:
    """Write the report, print its outcome and return the exit code."""
    paths = report.write(args.output, embed_audio=args.embed_audio)
    print_outcome(report, name_warnings=args.fail_on_warning)
    say_reports(paths)
    warned = args.fail_on_warning and report.summary["warnings"]
    return ExitCode.PASSED if report.passed and not warned else ExitCode.FAILED
