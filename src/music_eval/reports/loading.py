"""Opening a stored report.json. A large one is read piece by piece."""

from __future__ import annotations

import contextlib
import itertools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, cast

from music_eval.core.errors import InputError, UsageError, os_cause
from music_eval.core.json_input import read_json
from music_eval.core.ledger import STALE
from music_eval.core.text import StrPath, file_size, refuse_empty_path
from music_eval.reports.report import Report
from music_eval.reports.schema import SCHEMA_VERSION
from music_eval.reports.shapes import ReportHead
from music_eval.reports.spool import Spool

_WHOLE_BYTES = 32 << 20
# JSON strings hold no raw line ends, so in a report of many cases these mark the structure.
_FILE_START, _RESULTS_START, _RESULT_START = (
    b'{\n  "schema_version":',
    b'  "results": [\n',
    b'    {"',
)
_HEAD_KEYS = ("run", "summary", "gates", "metrics", "measures", "groups")
_RESULT_KEYS = {"id", "status", "metrics", "findings", "labels", "source", "missing", "inputs"}


def report_file(path: StrPath) -> Path:
    """Return the report.json that a file or an output folder stands for."""
    refuse_empty_path(path)
    return Path(path, "report.json") if Path(path).is_dir() else Path(path)


@contextlib.contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(os_cause(error), file) from None
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"is a damaged report ({cause}); run evaluate again", file) from None


def _read_by_lines(path: Path) -> dict[str, object] | None:
    """Return the report with its results spooled; None unless each has a line to itself."""
    with open(path, "rb") as file:
        if file.read(len(_FILE_START)) != _FILE_START:
            return None
        head = b"".join(itertools.takewhile(_RESULTS_START.__ne__, file))
        results, line = Spool(0), b""
        for line in file:
            if not line.startswith(_RESULT_START):
                break
            results.append_json(line.strip().removesuffix(b","))
        if not len(results) or (line + file.read(16)).split() != [b"]", b"}"]:
            return None
    return {**json.loads(_FILE_START + head + b'"results": null}'), "results": results}


def _checked(data: Any, file: Path) -> Report:
    if not isinstance(data, dict) or not isinstance(data.get("results"), Sequence):
        raise InputError(
            "is not a report written by evaluate, score-transcription or score-qa", file
        )
    if data.get("schema_version") != SCHEMA_VERSION:
        found = data.get("schema_version")
        raise InputError(f"has schema_version {found!r}; this release reads {SCHEMA_VERSION}", file)
    if absent := [key for key in _HEAD_KEYS if key not in data]:
        raise InputError(
            f'has no "{absent[0]}", so another tool wrote it; run evaluate again', file
        )
    results = data.pop("results")
    for key in ("findings", "skipped"):  # release 1.0.0 wrote neither
        data.setdefault(key, [])
    report = Report(cast(ReportHead, data), results)
    report.folder = file.absolute().parent
    if report.summary["total"] != len(report.columns):
        raise ValueError(f"it counts {report.summary['total']} cases and holds {len(results)}")
    if len(results) and (absent := sorted(_RESULT_KEYS - results[0].keys())):
        raise KeyError(absent[0])
    return report


def report_from(data: Any, file: Path) -> Report:
    """Return the `stored_data` of a file as a report, or raise `InputError`."""
    with _reading(file):
        return _checked(data, file)


def stored_data(path: StrPath) -> Any:
    """Return what a report file or folder holds, whichever command wrote it."""
    file = report_file(path)
    if not file.exists() and (stale := file.with_name(STALE + file.name)).is_file():
        raise InputError(
            f"is absent, since the last run into its folder did not finish; run it again, or name "
            f"{stale} to read the run before it",
            file,
        )
    with _reading(file):
        data = _read_by_lines(file) if file_size(file) > _WHOLE_BYTES else None
        return read_json(file) if data is None else data


def load_report(path: StrPath | Report) -> Report:
    """Open a report that `evaluate`, `score_transcription` or `score_qa` wrote.

    Parameters
    ----------
    path : a report.json, or the folder that holds one. A `Report` is returned as it is.

    Returns
    -------
    The `Report`, without its drawings, which report.json does not store.

    Raises
    ------
    InputError : if the file is absent, damaged or of another kind
    """
    if isinstance(path, Report):
        return path
    return report_from(stored_data(path), report_file(path))


def refuse_to_replace(output: StrPath | None, *reports: object) -> None:
    """Raise `UsageError` if writing to `output` would overwrite a report that is being read."""
    read = (report_file(report).resolve() for report in reports if isinstance(report, str | Path))
    if output is not None and Path(output, "report.json").resolve() in read:
        raise UsageError(f"--output {output} would replace a report being read; choose another")
