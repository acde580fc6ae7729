"""Lyrics as raters read them: the words of a text or of a file, without their times."""

from __future__ import annotations

from pathlib import Path

from music_eval.core.case import Case
from music_eval.core.declarations import builtin_fields
from music_eval.core.errors import InputError
from music_eval.core.manifest import case_error
from music_eval.core.rules import is_file_name
from music_eval.io.text_or_file import refuse_file_name
from music_eval.io.timed_text import without_times


def shown_lyrics(given: str | Path, folder: Path) -> str:
    """Return the lyrics that a row gives, which may be in a file below `folder`."""
    if isinstance(given, Path) or is_file_name(given):
        given = folder / given
    else:
        refuse_file_name("lyrics", given, folder, "shown")
    read = builtin_fields()["lyrics"].reader
    assert read is not None
    try:
        return without_times(read(given)).strip()
    except InputError as error:  # the caller puts the row's own file in front
        raise InputError(f"its lyrics cannot be shown: {error}") from None


def lyrics_of(case: Case) -> str:
    path = case.path("lyrics")
    try:
        return shown_lyrics(path.absolute() if path else case.get("lyrics", ""), case.folder)
    except InputError as error:
        raise case_error(case, error.cause) from None
