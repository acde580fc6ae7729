"""Each song's windows in the files that museval writes and reads."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from music_eval.kinds.stems.folders import SUBSETS
from music_eval.reports.record import ReportRecord

_MUSEVAL_RATIOS = ("SDR", "SIR", "SAR", "ISR")
_FORBIDDEN = frozenset('%/\\:*?"<>|')


def _file_name(name: str) -> str:
    """Return a name that stays one file or folder on every system."""
    escaped = "".join(quote(c, safe="") if c in _FORBIDDEN or c < " " else c for c in name)
    return escaped if escaped.strip(".") else escaped.replace(".", "%2E")


def _frame(window: Mapping[str, Any]) -> dict[str, Any]:
    found = {name: window.get(f"{name.lower()}_db") for name in _MUSEVAL_RATIOS}
    metrics = {name: math.nan if value is None else value for name, value in found.items()}
    return {"time": float(window["start_seconds"]), "duration": 1.0, "metrics": metrics}


def museval_files(report: ReportRecord, rows: Mapping[str, Sequence[int]]) -> dict[str, str]:
    """Return ``museval/SYSTEM/SUBSET/SONG.json`` → its text, with NaN as museval writes it."""
    files = {}
    for system, own in rows.items():
        for result in (report.results[row] for row in own):
            targets = [
                {"name": stem, "frames": [_frame(window) for window in values["windows"]]}
                for stem, values in result["metrics"].get("separation", {}).items()
                if "windows" in values
            ]
            parts = result["source"].split("/")
            # museval looks for results in a folder named test.
            parts = parts if parts[0] in SUBSETS and parts[1:] else ["test", *parts]
            if targets:
                name = "/".join(map(_file_name, ["museval", system, *parts]))
                files[f"{name}.json"] = json.dumps({"targets": targets}) + "\n"
    return files
