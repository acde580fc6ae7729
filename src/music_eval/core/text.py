"""The one place where bytes become text, and where users' text is made safe to print."""

from __future__ import annotations

import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from music_eval.core import limits
from music_eval.core.errors import InputError, UsageError, os_cause

if TYPE_CHECKING:
    from typing_extensions import TypeIs

StrPath = str | os.PathLike[str]

_BINARY = "holds NUL bytes, so it is not text, or it is damaged"
_NOT_TEXT = {
    b"PK\x03\x04": "is a workbook or another ZIP file; save it as CSV or text",
    b"MThd": 'is a MIDI file, not text; score it with score-transcription, or as a case\'s "notes"',
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
}
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def is_path(source: object) -> TypeIs[StrPath]:
    """Return whether an input names a file or folder, rather than being data."""
    return isinstance(source, str | os.PathLike)


def refuse_empty_path(path: StrPath) -> None:
    """Raise `UsageError` for "", which pathlib would take for the working folder."""
    if not os.fspath(path):
        raise UsageError(
            'a path is empty, as an unset variable leaves it; write "." if you mean that'
        )


def file_size(path: StrPath) -> int:
    """Return the size of a regular file; a folder, pipe or absent file is an `InputError`."""
    try:
        status = os.stat(path)
    except FileNotFoundError:
        raise InputError("no such file", path) from None
    except OSError as error:
        raise InputError(os_cause(error), path) from None
    if stat.S_ISDIR(status.st_mode):
        raise InputError("is a folder, not a file", path)
    if not stat.S_ISREG(status.st_mode):
        raise InputError("is not a regular file; save the stream to a file first", path)
    return status.st_size


def read_bytes(path: StrPath, *, max_bytes: int = limits.TEXT_FILE_BYTES) -> bytes:
    """Return a file's content, refusing one larger than `max_bytes` before reading it."""
    size = file_size(path)
    if size > max_bytes:
        raise InputError(f"has {size:,} bytes; the limit is {max_bytes:,}", path)
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise InputError(os_cause(error), path) from None


def decode_text(data: bytes, path: StrPath | None = None, *, errors: str = "strict") -> str:
    """Return UTF-8, UTF-16 or UTF-32 as text with ``\\n`` line ends.

    `errors` is as for `bytes.decode`. Readers of numbers relax it, so that a stray byte in a
    title or a label costs no row.
    """
    for opening, cause in _NOT_TEXT.items():
        if data.startswith(opening):
            raise InputError(cause, path)
    try:
        text = data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        if b"\0" in data and error.encoding == "utf-8":
            raise InputError(_BINARY, path) from None
        raise InputError(
            f"byte 0x{error.object[error.start]:02X} is not valid {error.encoding.upper()}; "
            "save the file as UTF-8",
            path,
            error.object.count(b"\n", 0, error.start) + 1,
        ) from None
    if "\0" in text:
        raise InputError(_BINARY, path)
    return text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a")


def read_text(
    path: StrPath, *, errors: str = "strict", max_bytes: int = limits.TEXT_FILE_BYTES
) -> str:
    """Return the text of a user's file; see `decode_text`."""
    return decode_text(read_bytes(path, max_bytes=max_bytes), path, errors=errors)


def iter_lines(path: StrPath) -> Iterator[str]:
    """Yield the lines of `read_text` one by one, without a second copy of them all."""
    for line in re.finditer("(?m)^.*", read_text(path)):
        yield line[0]


def printable(text: str) -> str:
    """Return one line in which control characters are shown as escapes, not obeyed."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


def listed_names(names: str | Iterable[str]) -> list[str]:
    """Return the distinct, trimmed names in a comma list, or in several."""
    lists = [names] if isinstance(names, str) else names
    parts = (part.strip() for item in lists for part in item.split(","))
    return list(dict.fromkeys(filter(None, parts)))
