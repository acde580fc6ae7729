"""Opening a stored report.json. A large one is read piece by piece."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from music_eval.core.errors import InputError, os_cause
from music_eval.core.json_input import read_json
from music_eval.core.text import StrPath, file_size
from music_eval.reports.report import Report
from music_eval.reports.schema import SCHEMA_VERSION
from music_eval.reports.spool import Spool

_WHOLE_BYTES = 32 << 20
# JSON strings hold no raw line ends, so in our indented layout these mark the structure.
_RESULTS_START, _RESULT_END, _FILE_END = b',\n  "results": [', b"\n    }", b"]}"
_HEAD_KEYS = ("run", "summary", "gates", "metrics", "measures", "groups")
_RESULT_KEYS = {"id", "status", "metrics", "findings", "labels", "source", "missing", "inputs"}


def report_file(path: StrPath) -> Path:
    """Return the report.json that a file or an output folder stands for."""
    return Path(path, "report.json") if Path(path).is_dir() else Path(path)


def _split(file: IO[bytes], separator: bytes) -> Iterator[bytes]:
    rest = b""
    while chunk := file.read(max(1 << 22, len(rest))):
        *pieces, rest = (rest + chunk).split(separator)
        yield from pieces
    yield rest


def _read_in_pieces(path: Path) -> dict[str, Any] | None:
    """Return the report with its results spooled; None if it is not laid out as we write it."""
    with open(path, "rb") as file:
        if file.read(21) != b'{\n  "schema_version":':
            return None
        file.seek(0)
        head = next(_split(file, _RESULTS_START))
        file.seek(len(head) + len(_RESULTS_START))
        results, last = Spool(0), None
        for piece in _split(file, _RESULT_END):
            if last is not None:
                results.append_json(last.removeprefix(b",") + b"}")
            last = piece
    if last is None or b"".join(last.split()) != _FILE_END:
        return None
    return {**json.loads(head + b"}"), "results": results}


def _checked(data: Any, file: Path) -> Report:
    if not isinstance(data, dict) or not isinstance(data.get("results"), Sequence):
        raise InputError(
            "is not a report written by evaluate, score-transcription or score-qa", file
        )
    if data.get("schema_version") != SCHEMA_VERSION:
        found = data.get("schema_version")
        raise InputError(f"has schema_version {found}; this release reads {SCHEMA_VERSION}", file)
    if absent := [key for key in _HEAD_KEYS if key not in data]:
        raise InputError(
            f'has no "{absent[0]}", so another tool wrote it; run evaluate again', file
        )
    results = data.pop("results")
    report = Report(data, results)
    if report.summary["total"] != len(report.columns):
        raise ValueError(f"it counts {report.summary['total']} cases and holds {len(results)}")
    if len(results) and (absent := sorted(_RESULT_KEYS - results[0].keys())):
        raise KeyError(absent[0])
    return report


def stored_data(path: StrPath) -> Any:
    """Return what a report file or folder holds, whichever command wrote it."""
    file = report_file(path)
    data = _read_in_pieces(file) if file_size(file) > _WHOLE_BYTES else None
    return read_json(file) if data is None else data


def load_report(path: StrPath | Report) -> Report:
    """Return the report in a report.json, or in the folder that holds one."""
    if isinstance(path, Report):
        return path
    file = report_file(path)
    try:
        return _checked(stored_data(file), file)
    except InputError:
        raise
    except OSError as error:
        raise InputError(os_cause(error), file) from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"is a damaged report ({cause}); run evaluate again", file) from None
