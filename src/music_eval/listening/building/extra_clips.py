"""Clips that no system made: those for practice, and the gold and trap clips that check raters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from music_eval.core import rules
from music_eval.core.errors import InputError, quoted, read_each, suggestion
from music_eval.core.json_input import is_number, read_records
from music_eval.core.text import StrPath
from music_eval.listening.building.items import clip_path
from music_eval.listening.building.lyrics import shown_lyrics
from music_eval.listening.criteria import NEEDED_TEXT
from music_eval.listening.study import Data, Scale


@dataclass(frozen=True)
class ExtraClip:
    """`role` is practice, gold or trap. `expected` maps criteria to their known ratings."""

    role: str
    name: str
    path: Path
    texts: Data
    expected: Mapping[str, float]


def _expected(answer: Any, criteria: Sequence[str], scale: Scale, role: str) -> dict[str, float]:
    given = answer if isinstance(answer, dict) else dict.fromkeys(criteria, answer)
    for name in given:
        if name not in criteria:
            hint = suggestion(name, criteria)
            raise InputError(f'"answer" names {quoted(name)}, which is not asked{hint}')
    # A gold clip's answer may be an earlier panel's mean; a trap names one point of the scale.
    kind = "number" if role == "gold" else "whole number"
    if not given or not all(
        is_number(value)
        and scale["low"] <= value <= scale["high"]
        and (role == "gold" or value == int(value))
        for value in given.values()
    ):
        raise InputError(
            f'"answer" must be a {kind} from {scale["low"]} to {scale["high"]}, or map criteria '
            f"to such numbers; found {quoted(answer)}"
        )
    return given


def _clip(
    record: Data, role: str, folder: Path, criteria: Sequence[str], scale: Scale
) -> ExtraClip:
    written = rules.checked(record, "audio", rules.non_blank)
    texts = {
        name: rules.checked(record, name, rules.any_text).strip()
        for name in NEEDED_TEXT.values()
        if record.get(name)
    }
    if "lyrics" in texts:
        texts["lyrics"] = shown_lyrics(texts["lyrics"], folder)
    expected = {} if role == "practice" else _expected(record.get("answer"), criteria, scale, role)
    if role == "gold":
        # It will borrow an item's prompt so as not to stand out, and nobody knows how that fits.
        expected = {c: v for c, v in expected.items() if NEEDED_TEXT.get(c) in (None, *texts)}
        if not expected:
            raise InputError('its "answer" is about a prompt or lyrics that the row does not give')
    return ExtraClip(
        role, str(record.get("id", written)), clip_path(folder, written), texts, expected
    )


def read_extra_clips(
    path: StrPath | None, role: str, criteria: Sequence[str], scale: Scale
) -> list[ExtraClip]:
    """Return the rows of ``audio``, ``answer`` and optional ``prompt`` and ``lyrics`` in a file."""
    if path is None:
        return []
    read = partial(_clip, role=role, folder=Path(path).parent, criteria=criteria, scale=scale)
    return read_each(read_records(path), read, path)
