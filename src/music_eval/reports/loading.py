"""Opening a stored report.json."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError
from music_eval.core.text import StrPath, read_text
from music_eval.reports.report import Report
from music_eval.reports.schema import SCHEMA_VERSION


def report_file(path: StrPath) -> Path:
    """Return the report.json that a file or an output folder stands for."""
    return Path(path, "report.json") if Path(path).is_dir() else Path(path)


def load_report(path: StrPath | Report) -> Report:
    """Return the report in a report.json, or in the folder that holds one."""
    if isinstance(path, Report):
        return path
    file = report_file(path)
    try:
        head: Any = json.loads(read_text(file))
    except json.JSONDecodeError as error:
        raise InputError(f"invalid JSON: {error.msg}", file, error.lineno) from None
    if (
        not isinstance(head, dict)
        or "results" not in head
        or head.get("schema_version") != SCHEMA_VERSION
    ):
        raise InputError("is not a report written by evaluate", file)
    results = head.pop("results")
    return Report(head, results)
