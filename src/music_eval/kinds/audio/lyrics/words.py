"""Lines of lyrics or of a transcript, and the words that are counted in them."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

HAN = "\u3005\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
KANA = "\u3040-\u30ff"
HANGUL = "\uac00-\ud7a3"
_THAI_LAO_BURMESE_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# Each character of these scripts is a word: they have no spaces or, in Korean, unsteady ones.
UNSPACED = HAN + KANA + HANGUL + _THAI_LAO_BURMESE_KHMER

# Stands for a letter that was starred out, since a star itself is markup.
MASK = "∗"

_SIGNS = "'.,$€£#%&"
_LETTERS = rf"[^\s{_SIGNS}{UNSPACED}]+"
NUMERAL = re.compile(
    r"(?P<sign>[$€£#])?"
    r"(?:(?P<grouped>[1-9]\d{0,2}(?:[.,]\d{3})+(?!\d))"
    r"|(?P<decimal>(?<!\d[.,])\d+[.,]\d+(?![.,]?\d))"
    r"|(?P<whole>\d+))"
    rf"(?P<suffix>%|(?:'?s|st|nd|rd|th|er|è?re|ème|[eoa])(?!{_LETTERS}))?"
)
_WORD = re.compile(rf"[{UNSPACED}&]|{NUMERAL.pattern}|{_LETTERS}(?:'{_LETTERS})*")
_PLAIN = re.compile(r"[A-Za-z ',.!?]*")
_PLAIN_WORD = re.compile("[a-z]+(?:'[a-z]+)*")
_APOSTROPHES = re.compile("[’‘`´ʼ′＇]")
_AS_SUNG = (
    (re.compile(r"([aeiou])(?:-\1){2,}"), r"\1\1\1"),  # lo-o-ove
    (re.compile(r"(?<=\d):00(?= ?[ap]\.?m\b)"), ""),
    (re.compile(r" \+ "), " & "),
    (re.compile(f"([{HAN}])々"), r"\1\1"),
)
_SPACE_BESIDE_UNSPACED = re.compile(f" (?=[{UNSPACED}])|(?<=[{UNSPACED}]) ")


@dataclass(frozen=True)
class Phrase:
    """Consecutive words. An optional phrase counts only if the other side has it too."""

    words: Sequence[str]
    optional: bool = False


@dataclass(frozen=True)
class Line:
    """One line as it is sung. `number` is where it stands in the user's text, from 1."""

    number: int
    text: str
    phrases: Sequence[Phrase]
    start_seconds: float | None = None
    end_seconds: float | None = None

    @cached_property
    def words(self) -> list[str]:
        return [word for phrase in self.phrases for word in phrase.words]


@cache
def _kept(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Cf" or "\ufe00" <= character <= "\ufe0f":  # invisible, so it splits no word
        return ""
    return character if category[0] in "LMN" or character in _SIGNS + MASK else " "


def words_of(text: str) -> list[str]:
    """Return lower-case words. Only an apostrophe inside one, and a numeral's signs, are kept."""
    if text.isascii() and _PLAIN.fullmatch(text):  # most lines, which need none of the rules below
        return _PLAIN_WORD.findall(text.lower())
    plain = unicodedata.normalize("NFKC", _APOSTROPHES.sub("'", text)).casefold()
    for written, sung in _AS_SUNG:
        plain = written.sub(sung, plain)
    return [found[0] for found in _WORD.finditer("".join(map(_kept, plain)).replace(" %", "%"))]


def bare(word: str) -> str:
    """Return a word without apostrophes, which people type or leave out as they please."""
    return word.replace("'", "")


def spelled(words: Iterable[str]) -> str:
    """Return the characters over which the character error rate is counted."""
    return _SPACE_BESIDE_UNSPACED.sub("", bare(" ".join(words)))
