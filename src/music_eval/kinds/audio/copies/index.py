"""The index file: one line of JSON that says where its arrays lie, and then the arrays.

It is mapped into memory, so a search reads only the pages that it touches.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core.errors import InputError, UsageError, located, os_cause
from music_eval.core.files import atomic_open, relative_path
from music_eval.core.json_input import check_version
from music_eval.core.text import StrPath, is_path
from music_eval.core.wording import counted
from music_eval.kinds.audio.copies.lookup import (
    CODE_WORDS,
    STEP_FRAMES,
    Lookup,
    corpus_shingles,
    learn_words,
)
from music_eval.kinds.audio.copies.prints import FRAME_SECONDS, PRINT_BYTES, Print

SCHEMA_VERSION = 1
_OPENING = b'{"format": "music-eval audio index"'
_HEADER_BYTES, _ALIGNMENT = 1024, 64
_MOST_FRAMES = STEP_FRAMES << 32
_SHINGLE = np.dtype([("place", "<u4"), ("cell", "<u4"), ("code", "<u8", CODE_WORDS)])
_SHINGLES_AT_ONCE = 1 << 18
_DAMAGED = "is cut short or damaged; copy or build it again"


@dataclass(frozen=True, order=True)
class Track:
    """One recording of a corpus. `path` is None where it is no file of its own."""

    name: str
    sha256: str
    path: str | None = None


def is_index(path: object) -> bool:
    """Return whether this names a file that begins as an index does."""
    if not (is_path(path) and os.path.isfile(path)):
        return False
    try:
        with open(path, "rb") as file:
            return file.read(len(_OPENING)) == _OPENING
    except OSError as error:
        raise InputError(os_cause(error), path) from None


class Index:
    """An index file, open for searching.

    Attributes
    ----------
    sha256 : of the tracks' names and prints, wherever the files lie and however it was built
    lacking : name → place, of the recordings that were to be in it and could not be read
    prints : those of all tracks, end to end
    starts : each track's first frame among them, and the end of the last
    """

    def __init__(self, path: StrPath, sha256: str | None = None) -> None:
        self.path = os.path.abspath(path)
        if not is_index(path):
            cause = "is not an index" if os.path.exists(path) else "no such index"
            raise InputError(f"{cause}; make one with music-eval index-audio", path)
        whole = np.asarray(np.memmap(self.path, np.uint8, "r"))
        try:
            header = json.loads(whole[:_HEADER_BYTES].tobytes())
            with located(path):
                check_version(header["schema_version"], SCHEMA_VERSION)
            arrays = {
                name: np.ndarray(shape, dtype, whole, offset)
                for name, (dtype, shape, offset) in header["arrays"].items()
            }
            self.sha256: str = header["sha256"]
            self.prints: Print = arrays["prints"]
            self.starts = arrays["starts"]
            # A track's name, hash and path are JSON, and these are its bytes and where each ends.
            self._tracks, self._ends = arrays["tracks"], arrays["ends"]
            lacking = arrays["lacking"].tobytes() if "lacking" in arrays else b"{}"
            self.lacking: dict[str, str | None] = json.loads(lacking)
            self.lookup = Lookup(*(arrays[name] for name in ("words", "cells", "codes", "places")))
        except InputError:
            raise
        except (ValueError, TypeError, KeyError):
            raise InputError(_DAMAGED, path) from None
        if not self._adds_up():
            raise InputError(_DAMAGED, path)
        if sha256 not in (None, self.sha256):
            raise InputError("changed while the run was using it; run again", path)

    def _adds_up(self) -> bool:
        """Check the small tables, which point into the large ones."""
        lookup = self.lookup
        bounds = (
            (self.starts, self.prints),
            (self._ends, self._tracks),
            (lookup.cells, lookup.places),
        )
        return (
            len(self.starts) == len(self._ends) > 1
            and len(lookup.cells) == len(lookup.words) ** 2 + 1
            and all(np.all(np.diff(ends, prepend=0) >= 0) for ends, _ in bounds)
            and all(ends[-1] == len(rows) for ends, rows in bounds)
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Index, (self.path, self.sha256)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def __repr__(self) -> str:
        return f"<Index of {counted(len(self), 'recording')}, {self.seconds / 3600:.2f} hours>"

    @property
    def seconds(self) -> float:
        return len(self.prints) * FRAME_SECONDS

    def track(self, number: int) -> Track:
        """Return a track, with its path as seen from here."""
        stored = self._tracks[self._ends[number] : self._ends[number + 1]]
        try:
            name, sha256, path = json.loads(stored.tobytes())
        except ValueError:
            raise InputError(_DAMAGED, self.path) from None
        folder = os.path.realpath(os.path.dirname(self.path))
        return Track(name, sha256, path and os.path.normpath(os.path.join(folder, path)))

    def print_of(self, number: int) -> Print:
        return self.prints[self.starts[number] : self.starts[number + 1]]


class _Writer:
    """Lays arrays end to end in a file, and remembers where."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file = file
        self.arrays: dict[str, tuple[str, tuple[int, ...], int]] = {}
        file.write(bytes(_HEADER_BYTES))

    def append(self, name: str, dtype: str, parts: Iterable[NDArray[Any]], *row: int) -> None:
        offset, count = self.file.tell(), 0
        for part in parts:
            self.file.write(np.ascontiguousarray(part, dtype).tobytes())
            count += part.size
        self.file.write(bytes(-self.file.tell() % _ALIGNMENT))
        self.file.flush()
        self.arrays[name] = dtype, (count // max(1, int(np.prod(row))), *row), offset

    def mapped(self, name: str) -> NDArray[Any]:
        dtype, shape, offset = self.arrays[name]
        return np.ndarray(shape, dtype, np.memmap(self.file.name, np.uint8, "r+"), offset)

    def reserved(self, name: str, dtype: str, *shape: int) -> NDArray[Any]:
        """Return an array to fill in. It is written first, so that a full disk is an error."""
        count = int(np.prod(shape))
        sizes = (min(_SHINGLES_AT_ONCE, count - at) for at in range(0, count, _SHINGLES_AT_ONCE))
        self.append(name, dtype, (np.zeros(size, dtype) for size in sizes))
        self.arrays[name] = dtype, shape, self.arrays[name][2]
        return self.mapped(name)


def _write_lookup(writer: _Writer, folder: Path) -> None:
    """Sort the shingles by cell, through a scratch file, so that memory does not grow."""
    prints = writer.mapped("prints")
    words = learn_words(prints)
    sizes = np.zeros(len(words) ** 2, np.int64)
    with tempfile.TemporaryFile(dir=folder) as scratch:
        for places, cells, codes in corpus_shingles(prints, words):
            shingles = np.empty(len(places), _SHINGLE)
            shingles["place"], shingles["cell"], shingles["code"] = places, cells, codes
            scratch.write(shingles.tobytes())
            np.add.at(sizes, cells, 1)
        free = np.concatenate([[0], np.cumsum(sizes)])
        writer.append("words", "<f4", [words], words.shape[1])
        writer.append("cells", "<i8", [free])
        all_places = writer.reserved("places", "<u4", int(free[-1]))
        all_codes = writer.reserved("codes", "<u8", CODE_WORDS, int(free[-1]))
        scratch.seek(0)
        while data := scratch.read(_SHINGLES_AT_ONCE * _SHINGLE.itemsize):
            shingles = np.frombuffer(data, _SHINGLE)
            shingles = shingles[np.argsort(shingles["cell"], kind="stable")]
            cells = shingles["cell"]
            rows = free[cells] + np.arange(len(cells)) - np.searchsorted(cells, cells)
            all_places[rows], all_codes[:, rows] = shingles["place"], shingles["code"].T
            np.add.at(free, cells, 1)


def write_index(
    path: StrPath,
    tracks: Iterable[tuple[Track, Print]],
    lacking: Mapping[str, str | None] | None = None,
) -> Index:
    """Write the index of these tracks, in place of whatever is at `path`, and open it."""
    folder, digest = Path(path).absolute().parent, hashlib.sha256()
    starts, ends, texts = [0], [0], bytearray()

    def noted() -> Iterator[Print]:
        for track, frames in tracks:
            where = track.path and relative_path(track.path, folder)
            texts.extend(json.dumps([track.name, track.sha256, where]).encode())
            ends.append(len(texts))
            starts.append(starts[-1] + len(frames))
            digest.update(json.dumps([track.name, len(frames)]).encode() + frames.tobytes())
            if starts[-1] > _MOST_FRAMES:
                hours = _MOST_FRAMES * FRAME_SECONDS / 3600
                raise UsageError(f"an index holds at most {hours:,.0f} hours; split the corpus")
            yield frames

    with atomic_open(path, binary=True) as file:
        writer = _Writer(file)
        writer.append("prints", "u1", noted(), PRINT_BYTES)
        writer.append("tracks", "u1", [np.frombuffer(texts, np.uint8)])
        writer.append("starts", "<i8", [np.array(starts)])
        writer.append("ends", "<i8", [np.array(ends)])
        if lacking:
            digest.update(json.dumps(sorted(lacking)).encode())
            names = json.dumps(lacking, sort_keys=True).encode()
            writer.append("lacking", "u1", [np.frombuffer(names, np.uint8)])
        _write_lookup(writer, folder)
        header: Mapping[str, object] = {
            **json.loads(_OPENING + b"}"),
            "schema_version": SCHEMA_VERSION,
            "sha256": digest.hexdigest(),
            "arrays": writer.arrays,
        }
        file.seek(0)
        file.write(json.dumps(header).encode().ljust(_HEADER_BYTES - 1) + b"\n")
        file.flush()
        os.fsync(file.fileno())
    return Index(path)


def scratch_index(build: Callable[[str], Index]) -> Index:
    """Return the index that `build` makes at a temporary path, which lasts as long as it does."""
    with contextlib.ExitStack() as cleanup:
        folder = tempfile.mkdtemp(prefix="music-eval-")
        cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
        index = build(os.path.join(folder, "corpus.index"))
        weakref.finalize(index, cleanup.pop_all().close)
        return index
