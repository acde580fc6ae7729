"""A report's outcome in the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from music_eval.core.terminal import note, say
from music_eval.reports.document import Document
from music_eval.reports.overview import summary_line
from music_eval.reports.report import Report
from music_eval.reports.sections import (
    TAG_TONES,
    DataTable,
    Notice,
    Point,
    Section,
    Verdict,
    format_cell,
)
from music_eval.reports.verdict import run_verdict
from music_eval.reports.wording import shortened

_MOST_POINTS = 30
_MOST_EXAMPLES = 3
_MOST_CASES_UNTALLIED = 2
_MOST_ROWS = 40


def _print_point(point: Point, name_warnings: bool) -> None:
    """A failure's examples each get a whole line that a search of the log will find."""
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


def _failures_say_all(report: Report) -> bool:
    """Return whether a run is so small and plain that a tally would only repeat its failures."""
    counts, head = report.summary, report.head
    is_small = 0 < counts["failed"] <= counts["total"] <= _MOST_CASES_UNTALLIED
    parts = ("gates", "findings", "skipped", "shard", "set_measures")
    return is_small and not counts["warnings"] and not any(map(head.get, parts))


def print_outcome(report: Report, *, name_warnings: bool = False) -> None:
    """Print the counts, then the verdict."""
    say(summary_line(report))
    verdict = run_verdict(report)
    if name_warnings or not _failures_say_all(report):
        print_verdict(verdict, name_warnings=name_warnings)
        return
    for point in (point for point in verdict.points if point.tag == "FAIL"):
        for case_id, text in point.examples:
            say(f"FAIL {case_id}: {text}", "bad")


def print_section(section: Section) -> None:
    """Print a section's tables in aligned columns, and its notices."""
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


def say_reports(paths: Sequence[Path]) -> None:
    """Print where the report files are, and say so if the page was skipped."""
    *others, last = map(str, paths)
    say(f"reports: {', '.join(others)}{',' if len(others) > 1 else ''} and {last}")
    if not any(path.suffix == ".html" for path in paths):
        note("music-eval: report.html was skipped, as it needs jinja2: pip install jinja2", "warn")
