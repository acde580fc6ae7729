"""The ways in which a saved reply can be no answer at all."""

from __future__ import annotations

from collections.abc import Mapping

from music_eval.core.records import Fields
from music_eval.kinds.questions.official import is_failed_call

CUT_REPLY = "the reply is cut at the token limit"
EMPTY_REPLY = "the reply is empty"
FAILURES = ("empty", "cut", "error")
_CUT_NOTE = "cut at the token limit"  # release 1.0 saved such a reply as an answer with this note


def failure_of(response: str, extra: Fields) -> str | None:
    """Return one of `FAILURES`, or None for a reply that a model finished."""
    saved = extra.get("reply")
    if response.startswith(f"Error: {CUT_REPLY}") or (
        isinstance(saved, Mapping) and saved.get("note") == _CUT_NOTE
    ):
        return "cut"
    if not response.strip() or response == f"Error: {EMPTY_REPLY}":
        return "empty"
    return "error" if is_failed_call(response) else None
