"""Writing files so that a reader never sees half of one, and hashing them."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

from music_eval.core.errors import MusicEvalError, os_cause
from music_eval.core.text import StrPath

# A longer list is written one item a line: indenting costs four times the time.
MOST_INDENTED_ITEMS = 500
_one_line = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode


class OutputError(MusicEvalError):
    """A file could not be written. Whatever stood at its path is unchanged."""

    @classmethod
    def at(cls, path: StrPath, error: OSError) -> OutputError:
        return cls(f"cannot write {path}: {os_cause(error)}; free space or choose another place")


def make_folder(path: StrPath) -> Path:
    """Create a folder and its parents if need be."""
    try:
        os.makedirs(path, exist_ok=True)
    except FileExistsError:
        raise OutputError(f"{path} is a file; expected a folder") from None
    except OSError as error:
        raise OutputError.at(path, error) from None
    return Path(path)


def _remove_abandoned_drafts(target: Path) -> None:
    """Delete the drafts of `target` that a killed process left behind."""
    if os.name != "posix":  # elsewhere, signal 0 would end the process it asks about
        return
    for name in os.listdir(target.parent):
        match = re.fullmatch(rf"\.{re.escape(target.name)}\.(\d+)-\w+\.tmp", name)
        if match:
            try:
                os.kill(int(match[1]), 0)
            except ProcessLookupError:
                (target.parent / name).unlink(missing_ok=True)
            except (OSError, OverflowError):
                continue


def _draft_of(target: Path) -> Path:
    make_folder(target.parent)
    return target.with_name(f".{target.name}.{os.getpid()}-{os.urandom(4).hex()}.tmp")


def _open_draft(draft: Path, binary: bool) -> IO[Any]:
    if binary:
        return open(draft, "wb")
    # A lone surrogate, legal in JSON input, is written as its escape.
    return open(draft, "w", encoding="utf-8", errors="backslashreplace", newline="")


@contextlib.contextmanager
def atomic_open(path: StrPath, *, binary: bool = False) -> Iterator[IO[Any]]:
    """Open a draft that takes the place of `path` only if the block completes."""
    draft = _draft_of(Path(path))
    try:
        with _open_draft(draft, binary) as file:
            yield file
        os.replace(draft, path)
    except OSError as error:
        raise OutputError.at(path, error) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def write_together(contents: Mapping[Path, Iterable[str]]) -> None:
    """Write text files piece by piece; none is replaced until all are complete on disk."""
    drafts = {target: _draft_of(target) for target in contents}
    try:
        for target, pieces in contents.items():
            _remove_abandoned_drafts(target)
            with _open_draft(drafts[target], binary=False) as file:
                file.writelines([pieces] if isinstance(pieces, str) else pieces)
                file.flush()
                os.fsync(file.fileno())
        for target, draft in drafts.items():
            os.replace(draft, target)
    except OSError as error:
        raise OutputError.at(target, error) from None
    finally:
        for draft in drafts.values():
            with contextlib.suppress(OSError):
                draft.unlink()


def write_text(path: StrPath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_open(path) as file:
        file.write(text)


def json_text(value: object) -> str:
    """Return JSON as we store it: indented, non-ASCII kept, NaN refused."""
    if isinstance(value, list) and len(value) > MOST_INDENTED_ITEMS:
        return "[\n" + ",\n".join(map(_one_line, value)) + "\n]\n"
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(path: StrPath, value: object) -> None:
    """Write one JSON document atomically."""
    write_text(path, json_text(value))


def write_records(path: StrPath, records: Iterable[Mapping[str, Any]]) -> None:
    """Write JSON Lines atomically."""
    with atomic_open(path) as file:
        for record in records:
            file.write(_one_line(record) + "\n")


def relative_path(path: StrPath, start: StrPath) -> str:
    """Return `path` as seen from the folder `start`, with forward slashes."""
    folder, name = os.path.split(os.path.abspath(path))
    target = os.path.join(os.path.realpath(folder), name)
    try:
        return Path(os.path.relpath(target, os.path.realpath(start))).as_posix()
    except ValueError:  # another Windows drive
        return Path(target).as_posix()


def file_sha256(path: StrPath) -> str:
    """Return the SHA-256 of a file's content, in hex."""
    digest = hashlib.sha256()
    with open(path, "rb", buffering=0) as file:
        while chunk := file.read(1 << 18):
            digest.update(chunk)
    return digest.hexdigest()


def file_identity(path: StrPath) -> tuple[int, int] | None:
    """Return what all names and links of one file share; None if there is no such file."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino
