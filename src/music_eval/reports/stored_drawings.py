"""report.drawings.zip: the drawings that a comparison cannot make again from the audio.

Each is stored under a hash of what it shows, so a file that outlives its report is never misread.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path

from music_eval.core.files import atomic_open
from music_eval.core.text import StrPath
from music_eval.core.views import ViewData
from music_eval.reports.record import ReportRecord, single_values
from music_eval.reports.shapes import CaseResult

FILE_NAME = "report.drawings.zip"
_VERSION = 1
_MOST_CASES = 5000
_DAMAGE = (OSError, ValueError, zipfile.BadZipFile, zlib.error)


def _is_compared(view: ViewData) -> bool:
    """Return whether a drawing sets the output against something, such as its lyrics."""
    if view["kind"] == "curve" and view["timeline"]:
        lines = (series for series in view["series"] if series["y"] is not None)
        return bool(view.get("marks")) or any(
            s["style"] == "dashed" or s.get("file") for s in lines
        )
    return view["kind"] in ("lanes", "alignment")


def _member(result: CaseResult) -> str:
    # A report may be stored without its tables.
    shown = json.dumps([result["id"], result["inputs"], single_values(result)], sort_keys=True)
    return f"v{_VERSION}/{hashlib.sha256(shown.encode()).hexdigest()}.json"


def write_drawings(report: ReportRecord, output: StrPath) -> None:
    """Store the drawings of a fresh report's first cases beside it, if it has any to compare."""
    if report.views is None:
        return
    path = Path(output, FILE_NAME)
    with contextlib.ExitStack() as files:
        archive = None
        for row in range(min(len(report.results), _MOST_CASES)):
            if views := list(filter(_is_compared, report.views[row])):
                archive = archive or files.enter_context(
                    zipfile.ZipFile(files.enter_context(atomic_open(path, binary=True)), "w")
                )
                member = zipfile.ZipInfo(_member(report.results[row]))  # which has a fixed date
                archive.writestr(member, json.dumps(views), zipfile.ZIP_DEFLATED, 1)
    if archive is None:
        path.unlink(missing_ok=True)


def drawings_of(report: ReportRecord, rows: Iterable[int]) -> dict[int, list[ViewData]]:
    """Return these cases' drawings to compare; none where their file is gone or damaged."""
    if report.views is not None:
        return {row: list(filter(_is_compared, report.views[row])) for row in rows}
    drawings: dict[int, list[ViewData]] = {}
    if report.folder is not None:
        with contextlib.suppress(*_DAMAGE), zipfile.ZipFile(report.folder / FILE_NAME) as archive:
            for row in rows:
                with contextlib.suppress(KeyError, *_DAMAGE):
                    drawings[row] = list(json.loads(archive.read(_member(report.results[row]))))
    return drawings
