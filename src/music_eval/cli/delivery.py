"""Handing an `evaluate` report to the user: files, terminal lines and the exit code."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from music_eval.cli.ci_files import check_targets
from music_eval.cli.terminal import ExitCode, note, say, say_reports

if TYPE_CHECKING:
    from music_eval.reports.checks import Checks
    from music_eval.reports.document import Document
    from music_eval.reports.report import Report
    from music_eval.reports.sections import Section

_MOST_CASES_NAMED = 20
_MOST_ROWS = 40


def add_output_folder(parser: argparse._ActionsContainer, default: str) -> None:
    parser.add_argument(
        "--output", default=default, metavar="DIR", help="folder to write (default: %(default)s)"
    )


def add_output_flags(parser: argparse.ArgumentParser, default_folder: str) -> None:
    """Add the flags that `deliver` reads."""
    group = parser.add_argument_group("output")
    add_output_folder(group, default_folder)
    group.add_argument(
        "--embed-audio",
        action="store_true",
        help="put short excerpts around findings into report.html",
    )
    group.add_argument(
        "--fail-on-warning",
        action="store_true",
        help="fail on a warning too, about a case or the whole run",
    )
    add_ci_flags(group)


def add_ci_flags(group: argparse._ActionsContainer) -> None:
    """Add ``--junit``, ``--csv`` and ``--github``."""
    group.add_argument("--junit", metavar="FILE", help="also write JUnit XML")
    group.add_argument("--csv", metavar="FILE", help="also write the rows as CSV")
    group.add_argument(
        "--github", action="store_true", help="print annotations and add to the step summary"
    )


def deliver_to_ci(report: Report | Document, checks: Checks, args: argparse.Namespace) -> None:
    """Write what the flags of `add_ci_flags` ask for."""
    from pathlib import Path

    from music_eval.core.files import write_together
    from music_eval.reports import github
    from music_eval.reports.csv_table import records_csv
    from music_eval.reports.junit import junit_xml

    if args.junit:
        write_together({Path(args.junit): junit_xml(report.title, checks)})
    if args.csv:
        write_together({Path(args.csv): records_csv(report.iter_rows)})
    if args.github:
        for line in github.annotation_commands(checks()):
            print(line)
        if not github.add_to_step_summary(report.markdown(github.SUMMARY_BYTES)):
            note("music-eval: GITHUB_STEP_SUMMARY is not set, so no step summary was written")


def deliver_document(document: Document, output: str) -> ExitCode:
    """Write a workflow's report, print its outcome and return the exit code."""
    paths = document.write(output)
    say(document.lead, "good" if document.passed else "bad")
    for notice in document.notices():
        failed = notice.severity == "failure"
        (say if failed else note)(
            f"{'FAIL' if failed else 'warn'} {notice.text}", "bad" if failed else "warn"
        )
    say_reports(paths)
    return ExitCode.PASSED if document.passed else ExitCode.FAILED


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
    for found in report.findings:
        if found["severity"] == "failure":
            say(f"FAIL run: {found['code']}: {found['message']}", "bad")
    for gate in report.gates:
        if not gate["passed"]:
            say(f"FAIL gate {overview.gate_name(gate)}: {gate['message']}", "bad")


def deliver(report: Report, args: argparse.Namespace) -> ExitCode:
    """Write the report, print its outcome and return the exit code."""
    from music_eval.reports.checks import report_checks

    check_targets(args, report.input_paths(), report.attachments)
    if args.fail_on_warning:
        report.fail_on_warning()
    paths = report.write(args.output, embed_audio=args.embed_audio)
    deliver_to_ci(report, lambda: report_checks(report), args)
    print_outcome(report, name_warnings=report.warnings_fail)
    if skipped := report.head["skipped"]:
        first = f"{skipped[0]['path']}: {skipped[0]['reason']}"
        note(f"music-eval: skipped {len(skipped)} file(s), which the report lists; first {first}")
    say_reports(paths)
    return ExitCode.PASSED if report.passed else ExitCode.FAILED


def print_section(section: Section) -> None:
    """Print a section's tables in aligned columns, and its notices."""
    from music_eval.reports.sections import DataTable, Notice, format_cell

    for block in section.blocks:
        if isinstance(block, Notice):
            note(f"warn {block.text}", "warn")
        elif isinstance(block, DataTable):
            rows = [
                list(map(format_cell, row)) for row in (block.columns, *block.rows[:_MOST_ROWS])
            ]
            widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
            for row in rows:
                say("  ".join(map(str.ljust, row, widths)).rstrip())
            if block.caption:
                say(block.caption)
