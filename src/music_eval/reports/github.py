"""GitHub Actions: annotations on manifest lines, and the step summary."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterable, Iterator

from music_eval.core.files import OutputError, relative_path
from music_eval.core.text import printable
from music_eval.core.wording import counted
from music_eval.reports.checks import Check

SUMMARY_BYTES = 400_000  # a step may write 1 MiB, and may run two commands
_MOST_PER_LEVEL = 10  # GitHub drops the rest
_LONGEST_LINE = 500


def _data(*lines: str) -> str:
    return "%0A".join(
        printable(line[:_LONGEST_LINE]).replace("%", "%25") for line in lines
    ).replace("##[", "##\\[")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")


def annotation_commands(checks: Iterable[Check]) -> Iterator[str]:
    """Yield a workflow command for each check that fails or warns, as far as GitHub shows them."""
    seen: Counter[str] = Counter()
    for check in (check for check in checks if check.failures or check.warnings):
        level = "error" if check.failures else "warning"
        seen[level] += 1
        if seen[level] <= _MOST_PER_LEVEL:
            place = ""
            if check.file:
                file = relative_path(check.file, os.environ.get("GITHUB_WORKSPACE") or ".")
                place = f"file={_property(file)},line={check.line},"
            message = _data(*(check.failures or check.warnings)[:_MOST_PER_LEVEL])
            yield f"::{level} {place}title={_property(check.name)}::{message}"
    if left_out := sum(max(0, count - _MOST_PER_LEVEL) for count in seen.values()):
        yield (
            f"::notice title=music-eval::{counted(left_out, 'more annotation')} left out; see "
            "the report"
        )


def add_to_step_summary(markdown: str) -> bool:
    """Append to the step summary; return False outside GitHub Actions."""
    if not (path := os.environ.get("GITHUB_STEP_SUMMARY")):
        return False
    try:
        with open(path, "a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(markdown + "\n")
    except OSError as error:
        raise OutputError.at(path, error) from None
    return True
