"""report.drawings.zip: the drawings that a comparison cannot make again from the audio.

Each is stored under a hash of what it shows, so a file that outlives its report is never misread.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import zipfile
import zlib
from pathlib import Path

from music_eval.core.evidence import flatten
from music_eval.core.files import atomic_open
from music_eval.core.text import StrPath
from music_eval.core.views import ViewData
from music_eval.reports.record import ReportRecord
from music_eval.reports.shapes import CaseResult

FILE_NAME = "report.drawings.zip"
_VERSION = 1
_MOST_CASES = 5000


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
    values = {p: v for p, v in flatten(result["metrics"]).items() if not isinstance(v, list)}
    shown = json.dumps([result["id"], result["inputs"], values], sort_keys=True)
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


def drawings_of(report: ReportRecord, folder: Path | None, row: int) -> list[ViewData]:
    """Return a case's drawings to compare; none if their file is gone or damaged."""
    if report.views is not None:
        return list(filter(_is_compared, report.views[row]))
    if folder is None:
        return []
    try:
        with zipfile.ZipFile(folder / FILE_NAME) as archive:
            return list(json.loads(archive.read(_member(report.results[row]))))
    except (OSError, KeyError, ValueError, zipfile.BadZipFile, zlib.error):
        return []
