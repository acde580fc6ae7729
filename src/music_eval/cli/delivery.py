"""Handing an `evaluate` report to the user: files, terminal lines and the exit code."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from music_eval.cli.ci_files import check_targets
from music_eval.cli.terminal import ExitCode, note, say, say_reports

if TYPE_CHECKING:
    from music_eval.reports.checks import Checks
    from music_eval.reports.document import Document
    from music_eval.reports.report import Report
    from music_eval.reports.sections import Point, Section, Verdict

_MOST_POINTS = 30
_MOST_EXAMPLES = 3
_MOST_CASES_UNTALLIED = 2
_MOST_ROWS = 40


def add_output_folder(parser: argparse._ActionsContainer, default: str) -> None:
    parser.add_argument(
        "--output", default=default, metavar="DIR", help="folder to write (default: %(default)s)"
    )


def add_embed_flag(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--embed-audio",
        action="store_true",
        help="put excerpts into report.html, so that it plays without the files",
    )


def add_output_flags(parser: argparse.ArgumentParser, default_folder: str) -> None:
    """Add the flags that `deliver` reads."""
    group = parser.add_argument_group("output")
    add_output_folder(group, default_folder)
    add_embed_flag(group)
    group.add_argument(
        "--keep-audio",
        action="store_true",
        help="copy the audio beside the report, so that a later comparison can play it",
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


def _print_point(point: Point, name_warnings: bool) -> None:
    """A failure's examples each get a whole line that a search of the log will find."""
    from music_eval.reports.sections import TAG_TONES

    tone = TAG_TONES[point.tag]
    if point.tag != "FAIL" or len(dict(point.examples)) != 1:
        say(f"{point.tag} {point.text}", tone)
    if point.tag == "FAIL":
        for case_id, text in point.examples:
            say(f"FAIL {case_id}: {text}", tone)
    else:
        for case_id, text in point.examples[: None if name_warnings else _MOST_EXAMPLES]:
            say(f"  {case_id}: {text}")


def print_verdict(verdict: Verdict, *, name_warnings: bool = False) -> None:
    """Print passed or failed, then why. With `name_warnings`, warnings get more examples."""
    from music_eval.reports.wording import shortened

    say(str(verdict), "bad" if not verdict.passed else "good" if verdict.gated else None)
    for point in shortened(verdict.points, _MOST_POINTS, "point"):
        _print_point(point, name_warnings)


def print_document(document: Document) -> None:
    """Print a workflow's verdict, its outcome in a line, and its notices."""
    if document.verdict:
        print_verdict(document.verdict)
    say(document.lead, None if document.verdict else "good" if document.passed else "bad")
    told = [point.text for point in document.verdict.points] if document.verdict else []
    for notice in (notice for notice in document.notices() if notice.text not in told):
        failed = notice.severity == "failure"
        (say if failed else note)(
            f"{'FAIL' if failed else 'warn'} {notice.text}", "bad" if failed else "warn"
        )


def deliver_document(document: Document, output: str) -> ExitCode:
    """Write a workflow's report, print its outcome and return the exit code."""
    paths = document.write(output)
    print_document(document)
    say_reports(paths)
    return ExitCode.PASSED if document.passed else ExitCode.FAILED


def _failures_say_all(report: Report) -> bool:
    """Return whether a run is so small and plain that a tally would only repeat its failures."""
    counts, head = report.summary, report.head
    is_small = 0 < counts["failed"] <= counts["total"] <= _MOST_CASES_UNTALLIED
    parts = ("gates", "findings", "skipped", "shard", "set_measures")
    return is_small and not counts["warnings"] and not any(map(head.get, parts))


def print_outcome(report: Report, *, name_warnings: bool = False) -> None:
    """Print the counts, then the verdict."""
    from music_eval.reports.overview import summary_line
    from music_eval.reports.verdict import run_verdict

    say(summary_line(report))
    verdict = run_verdict(report)
    if name_warnings or not _failures_say_all(report):
        print_verdict(verdict, name_warnings=name_warnings)
        return
    for point in (point for point in verdict.points if point.tag == "FAIL"):
        for case_id, text in point.examples:
            say(f"FAIL {case_id}: {text}", "bad")


def _deliver_audio(report: Report, args: argparse.Namespace) -> None:
    """Keep this run's audio if asked to, and in any case no earlier run's."""
    from music_eval.reports import sound_files

    if not args.keep_audio:
        sound_files.remove_other_files(Path(args.output, sound_files.KEPT_FOLDER), ())
    elif left_out := sound_files.keep_audio(report, args.output):
        limit = f"{sound_files.KEPT_BYTES >> 30} GiB"
        note(f"music-eval: --keep-audio stops at {limit}; {left_out} file(s) were not kept", "warn")


def _top_level(paths: Sequence[Path], output: str) -> list[Path]:
    """Return the files of the output folder, with each folder in it named once."""
    return list(dict.fromkeys(Path(output, path.relative_to(output).parts[0]) for path in paths))


def deliver(report: Report, args: argparse.Namespace) -> ExitCode:
    """Write the report, print its outcome and return the exit code."""
    from music_eval.reports.checks import report_checks

    check_targets(args, report.input_paths(), report.attachments)
    if args.fail_on_warning:
        report.fail_on_warning()
    paths = report.write(args.output, embed_audio=args.embed_audio)
    _deliver_audio(report, args)
    deliver_to_ci(report, lambda: report_checks(report), args)
    print_outcome(report, name_warnings=report.warnings_fail)
    say_reports(_top_level(paths, args.output))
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
