"""The identity of a case's inputs: what was written, and a hash of what is there."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import InputError, os_cause
from music_eval.core.fields import FILE_FIELDS
from music_eval.core.files import file_sha256
from music_eval.core.metric import Metric
from music_eval.core.text import file_size

Stamp = tuple[int, ...]


@dataclass
class Inputs:
    """Per file field: its ``path`` and ``sha256`` for the report, and why it is unusable, if so."""

    files: dict[str, dict[str, str | None]] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    stamps: dict[str, Stamp] = field(default_factory=dict)

    def unchanged(self) -> bool:
        """Return whether every file is still the one that was hashed."""
        try:
            return all(_stamp(path) == stamp for path, stamp in self.stamps.items())
        except OSError:
            return False


def _stamp(path: str) -> Stamp:
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=256)
def _shared_file_sha256(path: str, stamp: Stamp) -> str:
    return file_sha256(path)


def _feed(digest: Any, value: Any) -> None:
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        digest.update(f"array {value.dtype} {value.shape};".encode())
        digest.update(value.tobytes())
    elif isinstance(value, Mapping):
        digest.update(b"map;")
        _feed(digest, list(value.items()))
    elif isinstance(value, list | tuple):
        digest.update(f"list {len(value)};".encode())
        for item in value:
            _feed(digest, item)
    elif value is None or isinstance(value, str | int | float | np.generic):
        digest.update(f"{value!a};".encode())
    else:
        raise TypeError(type(value))


def data_sha256(value: Any) -> str | None:
    """Return a hash of arrays and JSON-like data; None for an object that we cannot see into."""
    digest = hashlib.sha256()
    try:
        _feed(digest, value)
    except TypeError:
        return None
    return digest.hexdigest()


def fields_read(metric: Metric, case: Case) -> list[str]:
    """Return the case's fields that can matter to a metric."""
    if metric.reads is None:
        return list(case.fields)
    return [name for name in (*metric.needs, *metric.reads) if name in case]


def identify_inputs(case: Case, metrics: Iterable[Metric]) -> Inputs:
    """Hash a case's files and data. Context that no metric reads is listed but not opened."""
    read = {name for metric in metrics for name in fields_read(metric, case)}
    inputs = Inputs()
    for name in (name for name in FILE_FIELDS if name in case):
        written, digest = case.written_path(name), None
        if written is None:
            digest = data_sha256(case[name])
        elif name in read or not case.is_context(name):
            path = str(case.path(name))
            try:
                large = file_size(path) > 1 << 20
                inputs.stamps[path] = stamp = _stamp(path)
                # Only large files are remembered: a small one can change within one clock tick.
                digest = _shared_file_sha256(path, stamp) if large else file_sha256(path)
            except InputError as error:
                inputs.faults[name] = f"{written}: {error.cause}"
            except OSError as error:
                inputs.faults[name] = f"{written}: {os_cause(error)}"
        inputs.files[name] = {"path": written, "sha256": digest}
    return inputs
