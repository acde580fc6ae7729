"""Fields such as the lyrics, which hold either a text or the name of the file that has it."""

from __future__ import annotations

import os
from pathlib import Path

from music_eval.core.case import Case
from music_eval.core.errors import InputError, quoted
from music_eval.core.manifest import case_error


def refuse_file_name(field: str, text: str, folder: Path, fate: str) -> None:
    """Refuse text that has no known extension, but is still the path of a file."""
    if text and "\n" not in text and os.path.isfile(folder / text):
        raise InputError(
            f'"{field}" names the file {quoted(text)}, and would be {fate} as words; '
            "give that file an extension such as .txt"
        )


def check_text(case: Case, field: str, fate: str) -> None:
    """Refuse a case whose text would be scored, sent or shown although it names a file."""
    try:
        if case.written_path(field) is None:
            refuse_file_name(field, case.get(field, ""), case.folder, fate)
    except InputError as error:
        raise case_error(case, error.cause) from None
