"""The note that stands in for audio that a model failed to make.

Whatever would have read the audio then gives the model's own message, and not "no such file".
"""

from __future__ import annotations

import re
from typing import IO

from music_eval.core.errors import InputError

SUFFIX = ".failed"
_HEADING = re.compile(rb"music-eval failed take, version \d+\r?\n")
_MOST_BYTES = 1 << 13


def note_text(cause: str) -> str:
    return f"music-eval failed take, version 1\n{cause}\n"


def refuse_failed_take(file: IO[bytes]) -> None:
    """Raise `InputError` with the cause, if a file is such a note."""
    file.seek(0)
    head = file.read(_MOST_BYTES)
    if heading := _HEADING.match(head):
        cause = head[heading.end() :].decode(errors="replace").strip()
        raise InputError(f"the take was not made: {cause}", code="generation_failed")
