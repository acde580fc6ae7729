"""The cases of a run that are worth keeping."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from music_eval.core.files import atomic_open, file_sha256, write_text
from music_eval.core.text import StrPath

if TYPE_CHECKING:  # the command line looks at an old list before it loads numpy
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


def _lines(report: ReportRecord) -> Iterator[str]:
    for case_id in kept_ids(report):
        is_broken = "\n" in case_id or "\r" in case_id
        yield (json.dumps(case_id) if is_broken else case_id) + "\n"


def _receipt(path: StrPath) -> Path:
    return Path(path).with_name(f".{Path(path).name}.sha256")


def write_kept(path: StrPath, report: ReportRecord) -> None:
    """Write those ids, one a line. A bare list can carry no mark, so its hash lies beside it."""
    with atomic_open(path, binary=True) as file:
        for line in _lines(report):
            try:
                file.write(line.encode(errors="surrogateescape"))  # a file's name, as its bytes
            except UnicodeError:
                file.write(line.encode(errors="backslashreplace"))
    write_text(_receipt(path), file_sha256(path) + "\n")


def is_kept_list(path: StrPath) -> bool:
    """Return whether a file is a list that `write_kept` wrote, and that nobody has edited."""
    with contextlib.suppress(OSError, ValueError):
        return _receipt(path).read_text(encoding="ascii").strip() == file_sha256(path)
    return False
