"""A report's numbers under flat keys, as experiment trackers take them."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.rules import folded
from music_eval.reports.shapes import GroupSummary, ReportHead, StatusCounts


def _numbers(counts: StatusCounts, part: ReportHead | GroupSummary) -> Iterator[tuple[str, float]]:
    yield "summary.total", counts["total"]
    yield "summary.passed", counts["passed"]
    yield "summary.warnings", counts["warnings"]
    yield "summary.failed", counts["failed"]
    yield "summary.pass_rate", counts["pass_rate"]
    for path, summary in part["measures"].items():
        if summary["mean"] is not None:
            yield path, summary["mean"]
        if summary["missing"]:  # else a mean of the few clips that survived looks like progress
            yield f"missing.{path}", summary["missing"]
    for path, of_set in part.get("set_measures", {}).items():
        if of_set["value"] is not None:
            yield path, of_set["value"]
        if of_set["missing"]:
            yield f"missing.{path}", of_set["missing"]


def flat_numbers(head: ReportHead, by: str | None) -> dict[str, float]:
    """Return the run's numbers by path, and those of each value of `by` by ``PATH/VALUE``."""
    numbers = dict(_numbers(head["summary"], head))
    if by is not None:
        if folded(by) not in head["groups"]:
            raise UsageError(f"no case has the label {quoted(by)}{suggestion(by, head['groups'])}")
        for value, group in head["groups"][folded(by)].items():
            numbers.update({f"{path}/{value}": number for path, number in _numbers(group, group)})
    return {key: float(value) for key, value in numbers.items()}
