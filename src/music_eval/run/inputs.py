"""The identity of a case's inputs: what was written, a hash of what is there, and its decoder."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.declarations import Declarations
from music_eval.core.errors import InputError, os_cause
from music_eval.core.fields import Field
from music_eval.core.files import file_sha256
from music_eval.core.kind import Kind
from music_eval.core.metric import Metric
from music_eval.core.packed import Damaged, Packed
from music_eval.core.stamps import Stamp, file_stamp, remembered_sha256
from music_eval.core.text import file_size, is_path
from music_eval.core.watching import NAME
from music_eval.io.audio_formats import decoder_identity
from music_eval.reports.shapes import InputFile

_EXTRA = Field("extra")
_REMEMBERED_BYTES = 1 << 20


@dataclass
class Inputs:
    """A case's inputs by address: a field's name, ``field.name``, or ``extra.key``.

    Attributes
    ----------
    files : as they stand in the report
    faults : why one is unusable
    decoders : what besides its content decides how one reads
    stamps : path → the state in which it was hashed
    """

    files: dict[str, InputFile] = field(default_factory=dict)
    faults: dict[str, str] = field(default_factory=dict)
    decoders: dict[str, str] = field(default_factory=dict)
    stamps: dict[str, Stamp] = field(default_factory=dict)

    def unchanged(self) -> bool:
        """Return whether every file is still the one that was hashed."""
        try:
            return all(file_stamp(path) == stamp for path, stamp in self.stamps.items())
        except OSError:
            return False

    def add_file(self, address: str, written: str, path: Path, own: Field) -> None:
        """Hash a file, or note why that cannot be done."""
        digest = None
        try:
            digest, self.stamps[str(path)] = stamped_sha256(str(path))
            self.decoders[address] = "".join(kind.decoder(own, path) for kind in _kinds())
        except InputError as error:
            self.faults[address] = f"{written}: {error.cause}"
        except OSError as error:
            self.faults[address] = f"{written}: {os_cause(error)}"
        self.files[address] = {"path": written, "sha256": digest}
        if decoder := self.decoders.get(address, "").partition(";")[0]:
            self.files[address]["decoder"] = decoder

    def add_data(self, address: str, data: Any) -> None:
        """Hash what stands in for a file. The bytes of a file get the hash that it has."""
        name, digest = data.name if isinstance(data, Packed) else None, None
        try:
            content = data.load() if isinstance(data, Packed) else data
            if isinstance(content, bytes):
                digest = hashlib.sha256(content).hexdigest()
                self.decoders[address] = decoder_identity(content)
            else:
                digest = data_sha256(content)
        except InputError as error:
            self.faults[address] = str(InputError(error.cause, name))
        self.files[address] = {"path": name, "sha256": digest}


@lru_cache(maxsize=1)
def _kinds() -> list[Kind]:
    return Declarations().kinds


def stamped_sha256(path: str) -> tuple[str, Stamp]:
    """Return a file's hash, and its state just before."""
    # Only large files are remembered: a small one can change within one clock tick.
    large, stamp = file_size(path) > _REMEMBERED_BYTES, file_stamp(path)
    return remembered_sha256(path, stamp) if large else file_sha256(path), stamp


def _feed(digest: Any, value: Any) -> None:
    if isinstance(value, np.ndarray) and value.dtype.kind != "O":
        digest.update(f"array {value.dtype} {value.shape};".encode())
        digest.update(value.tobytes())
    elif isinstance(value, bytes):
        digest.update(f"bytes {len(value)};".encode() + value)
    elif isinstance(value, Packed):  # like a path, a name says only how the case was written
        _feed(digest, value.name or (None if isinstance(value, Damaged) else value.load()))
    elif isinstance(value, Mapping):
        digest.update(b"map;")
        _feed(digest, list(value.items()))
    elif isinstance(value, list | tuple):
        digest.update(f"list {len(value)};".encode())
        for item in value:
            _feed(digest, item)
    elif value is None or isinstance(value, str | int | float | np.generic | Path):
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
    if metric.declared_reads is None:
        return list(case.fields)
    names = dict.fromkeys(read.removesuffix(NAME) for read in metric.declared_reads)
    return [name for name in names if name in case]


def _texts_in(value: Any, address: str) -> Iterator[tuple[str, str]]:
    if is_path(value):
        yield address, os.fspath(value)
    elif isinstance(value, Mapping | list | tuple):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _texts_in(item, f"{address}.{key}")


def _add_extra_files(case: Case, inputs: Inputs) -> None:
    """Hash what ``extra`` names. A plugin may start from the manifest or the working folder."""
    for address, text in _texts_in(case.extra, "extra"):
        places = dict.fromkeys(os.path.abspath(os.path.join(f, text)) for f in (case.folder, ""))
        for number, path in enumerate(filter(os.path.exists, places) if text else ()):
            own = f"{address}#{number + 1}" if number else address
            if os.path.isfile(path) and os.access(path, os.R_OK):
                inputs.add_file(own, text, Path(path), _EXTRA)
            else:  # a folder's content is unknown, so what reads it is never cached
                inputs.files[own] = {"path": text, "sha256": None}


def identify_inputs(case: Case, metrics: Iterable[Metric]) -> Inputs:
    """Hash a case's files and data. Context that no metric reads is listed but not opened."""
    read = {name for metric in metrics for name in fields_read(metric, case)}
    inputs = Inputs()
    for address, own in case.files().items():
        written, path = case.written_path(address), case.path(address)
        if written is None or path is None:
            inputs.add_data(address, case.file_value(address))
        elif own in read or not case.is_context(own):
            inputs.add_file(address, written, path, own)
        else:
            inputs.files[address] = {"path": written, "sha256": None}
    if "extra" in read:
        _add_extra_files(case, inputs)
    return inputs
