"""The cases of a run that are worth keeping."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.errors import UsageError, quoted
from music_eval.reports.record import ReportRecord


def kept_ids(report: ReportRecord) -> Iterator[str]:
    """Yield the ids of the cases that did not fail, with one of each group of duplicates."""
    dropped = ("fail", "warning") if report.warnings_fail else ("fail",)
    represented = set()
    for result in report.results:
        group = result.get("repeats", result["id"])
        if result["status"] not in dropped and group not in represented:
            represented.add(group)
            yield result["id"]


def kept_lines(report: ReportRecord) -> Iterator[str]:
    """Yield those ids, one a line."""
    for case_id in kept_ids(report):
        if "\n" in case_id or "\r" in case_id:
            raise UsageError(
                f"the id {quoted(case_id)} cannot stand on one line; rename it, or use --csv"
            )
        yield case_id + "\n"
