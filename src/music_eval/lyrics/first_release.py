"""How release 1.0.0 read a text, so that its baselines can still be compared. Never change it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable

from music_eval.lyrics.words import Line, Phrase

_SECTIONS = (
    r"intro|outro|verse|(?:pre-?|post-?)?chorus|bridge|hook|refrain|interlude|instrumental|solo|"
    r"music|repeat"
)
_TAG = re.compile(
    r"\[[^\[\]\n]*\]|【[^【】\n]*】|<[^<>\n]*>|"
    rf"\([^()\n]{{0,20}}\b(?:{_SECTIONS})\b[^()\n]{{0,10}}\)|\((?:[x×] ?\d|\d ?[x×])\)"
    rf"|^ *(?:{_SECTIONS}) ?\d* *:",
    re.IGNORECASE | re.MULTILINE,
)
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_WORD = re.compile(f"[{_UNSPACED}]|[^\\s{_UNSPACED}]+")
_SPACE_BESIDE_UNSPACED = re.compile(f" (?=[{_UNSPACED}])|(?<=[{_UNSPACED}]) ")


def words_of(text: str) -> list[str]:
    """Return lower-case words without tags such as ``[Chorus]``, punctuation or apostrophes."""
    plain = re.sub("['’`]", "", _TAG.sub(" ", unicodedata.normalize("NFKC", text)).casefold())
    return _WORD.findall("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain))


def spelled(words: Iterable[str]) -> str:
    return _SPACE_BESIDE_UNSPACED.sub("", " ".join(words))


def read_lines(text: str) -> list[Line]:
    """Return the lines that have words, in the order written."""
    return [
        Line(number, line.strip(), [Phrase(words)])
        for number, line in enumerate(text.splitlines(), 1)
        if (words := words_of(line))
    ]
