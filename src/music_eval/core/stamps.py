"""Telling cheaply whether a file has changed, so that it need not be read again."""

from __future__ import annotations

import os
from functools import lru_cache

from music_eval.core.files import file_sha256
from music_eval.core.text import StrPath

Stamp = tuple[int, ...]


def file_stamp(path: StrPath) -> Stamp:
    """Return a file's inode and size, the time of its last write, and that of any change."""
    status = os.stat(path)
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=1024)
def remembered_sha256(path: StrPath, stamp: Stamp) -> str:
    """Return the hash of a file, which is read once for each `file_stamp` that it has."""
    return file_sha256(path)
