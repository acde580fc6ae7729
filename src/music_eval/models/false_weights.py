"""Recognising what a failed download or clone leaves in the place of a model's weights."""

from __future__ import annotations

import zipfile
from pathlib import Path


def why_not_weights(path: Path) -> str | None:
    """Return what a file is instead, and the remedy; None if it may be weights."""
    with path.open("rb") as file:
        start = file.read(256)
    if not start:
        return "is empty; fetch it again"
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not the weights; run git lfs pull"
    if start.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith((b"<!doctype html", b"<html")):
        return "is a web page, not the weights; fetch the file that the page's download link gives"
    if start.startswith(b"PK\x03\x04") and not zipfile.is_zipfile(path):
        return "is cut short; fetch it again"
    return None
