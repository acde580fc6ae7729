"""The values in a benchmark's table, which pandas, Parquet and CSV each spell their way."""

from __future__ import annotations

import ast
import re
from functools import lru_cache
from typing import Any

from music_eval.core.errors import InputError, quoted

_NULLS = ("", "none", "null", "nan", "<na>")


def tidy(value: Any) -> str:
    """Return a stored value with its blank space collapsed; a null of any spelling is empty."""
    text = " ".join(str(value).split())
    return "" if text.lower() in _NULLS else text


def list_in(value: Any) -> list[Any] | None:
    """Return the list that a cell holds, as a list, an array or its text; None if it holds none."""
    if isinstance(value, str):
        try:
            value = ast.literal_eval(value.strip())
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return None
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, (list, tuple)) else None


@lru_cache(maxsize=1024)  # the same few labels fill a whole table
def _item_text(text: str) -> str:
    return text.strip() if tidy(text) else ""


def listed(value: Any) -> list[str]:
    """Return the texts in a cell that holds a list, one item, or nothing."""
    if value is None:
        return []
    if isinstance(value, str) and not value.lstrip().startswith("["):
        return [text] if (text := _item_text(value)) else []
    items = value if isinstance(value, list) else list_in(value)
    if items is None and isinstance(value, str):
        raise InputError(f"expected a list such as ['melody'], found {quoted(value)}")
    return [*filter(None, map(_item_text, map(str, [value] if items is None else items)))]


def track_id(value: Any) -> str:
    """Return a MusTBench track id without folders, URL tails, ``.mp3`` or a float's ``.0``."""
    name = re.split(r"[/\\]", re.split(r"[?#]", tidy(value))[0])[-1]
    return re.sub(r"(?<=\d)\.0$", "", re.sub(r"(?i)\.mp3$", "", name))
