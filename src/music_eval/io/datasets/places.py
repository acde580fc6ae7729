"""Where shards are: patterns such as ``train-{000..099}.tar``, and remote addresses."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from music_eval.core.errors import InputError, MusicEvalError, os_cause
from music_eval.core.extras import require
from music_eval.core.kind import FoundFile

_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_RANGE = re.compile(r"\{(\d{1,9})\.\.(\d{1,9})\}")
_MOST_SHARDS = 1_000_000
_LISTING_BLOCK_BYTES = 1 << 18


@dataclass(frozen=True)
class RemoteFile(FoundFile):
    """A file that fsspec opens at `address`. Its `path` only tells it from the others."""

    address: str = ""


def is_remote(given: object) -> bool:
    return isinstance(given, str) and bool(_ADDRESS.match(given))


def shown(address: str) -> str:
    """Return an address without the password or the signed query that it may carry."""
    return re.sub(r"(?<=://)[^/]*:[^/]*@", "", address.partition("?")[0])


def expanded(given: str) -> list[str]:
    """Return the names that a pattern with ranges stands for, as WebDataset reads it."""
    names = [given]
    for found in () if os.path.exists(given) else _RANGE.finditer(given):
        numbers = range(int(found[1]), int(found[2]) + 1)
        if not 0 < len(names) * len(numbers) <= _MOST_SHARDS:
            raise InputError(f"must stand for 1 to {_MOST_SHARDS:,} files", shown(given))
        width = len(found[1])
        names = [name.replace(found[0], f"{n:0{width}}", 1) for name in names for n in numbers]
    return names


@contextlib.contextmanager
def reading(name: str | None) -> Iterator[None]:
    """Turn what goes wrong in a file into an `InputError`.

    Each remote file system, decompressor and table reader has errors of its own.
    """
    try:
        yield
    except MusicEvalError:
        raise
    except FileNotFoundError as error:
        # fsspec says this of a server that cannot be reached too, and keeps why as the cause.
        why = f" ({_without_addresses(error.__cause__)})" if error.__cause__ else ""
        raise InputError(f"no such file{why}", name) from None
    except Exception as error:
        raise InputError(f"cannot be read: {_without_addresses(error)}", name) from None


def _without_addresses(error: BaseException) -> str:
    cause = os_cause(error) if isinstance(error, OSError) else str(error)
    cause = re.sub(r"\w+://[^\s'\"]+", lambda found: shown(found[0]), cause)
    return " ".join(cause.split()) or type(error).__name__


def _file_system(address: str) -> tuple[Any, str]:
    fsspec = require("fsspec", "data", "a remote address")
    try:
        system, path = fsspec.core.url_to_fs(address)
    except (ImportError, ValueError) as error:  # it names the package that is needed
        raise InputError(f"cannot be opened: {error}", shown(address)) from None
    return system, path


def _remote(address: str, name: str, folder: Path | None = None) -> RemoteFile:
    return RemoteFile(Path(shown(address)), name, folder, address)


def remote_files(address: str) -> list[RemoteFile]:
    """Return the file at an address, those that match its ``*``, or those below a final ``/``."""
    plain = shown(address)
    if "*" not in plain and not plain.endswith("/"):
        return [_remote(address, plain.rpartition("/")[2])]
    system, path = _file_system(address)
    with reading(plain):
        paths = sorted(system.glob(path) if "*" in plain else system.find(path))
    if not paths:
        raise InputError("no file was found there", plain)
    top = path.partition("*")[0].rpartition("/")[0] if "*" in plain else path.rstrip("/")
    return [
        _remote(system.unstrip_protocol(own), own.removeprefix(top).lstrip("/"), Path(plain))
        for own in paths
    ]


def open_remote(address: str, *, ahead: bool) -> IO[bytes]:
    """Return a remote file that can seek. With `ahead`, each request fetches more than is read."""
    system, path = _file_system(address)
    cache = "readahead" if ahead else "none"
    file: IO[bytes] = system.open(path, "rb", block_size=_LISTING_BLOCK_BYTES, cache_type=cache)
    try:
        file.seek(1)
        file.read(1)
        file.seek(0)
    except ValueError:  # the server gives only whole files, so hold this one while it is read
        file.close()
        file = tempfile.TemporaryFile()  # noqa: SIM115
        with system.open(path, "rb", block_size=0) as stream:
            shutil.copyfileobj(stream, file)
        file.seek(0)
    return file
