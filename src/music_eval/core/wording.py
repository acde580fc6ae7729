"""Counts, lists and articles, as a person writes them."""

from __future__ import annotations

import re
from collections.abc import Sequence

_IRREGULAR = {"person": "people", "index": "indexes", "analysis": "analyses", "matrix": "matrices"}


def plural(noun: str) -> str:
    """Return ``clips``, ``matches`` or ``more entries``: the last word is the one that changes."""
    before, space, word = noun.rpartition(" ")
    if word in _IRREGULAR:
        return before + space + _IRREGULAR[word]
    if word.endswith(("s", "x", "z", "ch", "sh")):
        return noun + "es"
    return re.sub(r"(?<=[^aeiou])y$", "ie", noun) + "s"


def agreeing(count: float, singular: str, several: str = "") -> str:
    """Return the word that goes with a count, such as ``is`` or ``are``; by default a noun's."""
    return singular if count == 1 else several or plural(singular)


def counted(count: int, noun: str, several: str = "") -> str:
    """Return ``1 clip`` or ``1,200 clips``. `several` is a plural that `plural` would get wrong."""
    return f"{count:,} {agreeing(count, noun, several)}"


def with_verb(count: int, noun: str, singular: str, several: str) -> str:
    """Return ``1 clip fails`` or ``2 clips fail``."""
    return f"{counted(count, noun)} {agreeing(count, singular, several)}"


def joined(parts: Sequence[str], word: str = "and") -> str:
    """Return ``a, b and c``."""
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def first_few(names: Sequence[str], most: int) -> str:
    """Return ``a, b, c``, or ``a, b, …`` if there are more than `most`."""
    return ", ".join(names[:most]) + (", …" if len(names) > most else "")


def with_article(words: str) -> str:
    """Return ``a dropout`` or ``an echo``."""
    return f"{'an' if words[:1] in 'aeiou' else 'a'} {words}"
