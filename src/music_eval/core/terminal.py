"""Printing in which users' text cannot act as a control sequence or CI command."""

from __future__ import annotations

import os
import re
import sys
from typing import TextIO

from music_eval.core.text import printable

_COLOURS = {"bad": "31", "warn": "33", "good": "32"}


def _uses_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (
        stream.isatty() and os.environ.get("TERM") != "dumb"
    )


def _write(text: str, stream: TextIO, tone: str | None) -> None:
    # GitHub obeys a line that starts with "::" or holds "##[".
    line = re.sub(r"^(\s*):(?=:)", r"\1\\:", printable(text)).replace("##[", "##\\[")
    if tone in _COLOURS and _uses_colour(stream):
        line = f"\x1b[{_COLOURS[tone]}m{line}\x1b[0m"
    print(line, file=stream, flush=True)


def say(text: str, tone: str | None = None) -> None:
    """Print one line of results to stdout. `tone` is good, warn or bad."""
    _write(text, sys.stdout, tone)


def note(text: str, tone: str | None = None) -> None:
    """Print one line that is not a result to stderr."""
    _write(text, sys.stderr, tone)
