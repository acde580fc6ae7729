"""What the marks on one row of lyrics mean: headings, tags, asides and repeat signs."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from music_eval.kinds.audio.lyrics.vocabulary import (
    CREDIT,
    SECTION,
    is_ad_lib,
    is_bare_direction,
    is_direction,
    section_name,
)
from music_eval.kinds.audio.lyrics.words import HAN, KANA, MASK, UNSPACED, Phrase, words_of

_CHORD = r"[A-G][#b♯♭]?(?:maj|min|dim|aug|sus|add|m|M|\d){0,6}(?:/[A-G][#b♯♭]?)?"
_CHORD_ROW = re.compile(rf"[\s|]*{_CHORD}(?:[\s|-]+{_CHORD})+[\s|]*")
# Chords, the times of single words and bold type can stand inside a word. <3 is a heart.
_INSIDE_WORDS = re.compile(rf"\[{_CHORD}\]|[\[<]\d+:\d[\d:.]*[\]>]|\*\*|<3\b")
_TAG = r"\[[^\[\]]*\]|【[^【】]*】|［[^［］]*］|\{[^{}]*\}|<(?!\s)[^<>]*>"
_ASIDE = rf"[(（][^()（）]*[)）]|《[{KANA}]+》|\*[^*]+\*"
_MARKED = re.compile(f"({_TAG})|({_ASIDE})")
_COUNT = r"[x×✕*] ?(\d{1,2})|(\d{1,2}) ?(?:[x×✕]|times|veces|vezes|fois|mal|volte|раза?|[遍次回번])"
_AGAIN = r"repeat|repetir|repite|bis|повтор|重复|重複|繰り?返し|くり(?:かえ|返)し|반복"
_REPEAT = re.compile(
    rf"(?:(?:{_AGAIN})(?: the)? ?)?(?P<what>.*?)[ ,:-]*(?:{_COUNT}|(?P<twice>twice)|{_AGAIN})?",
    re.IGNORECASE,
)
_BARE_COUNT = re.compile(
    r"(?:(?:(?<![a-z0-9])x|(?<!\d)[×✕*]) ?(\d\d?)|(?<!\S)(\d\d?)[x×✕])\s*$", re.I
)
# Japanese sheets put a symbol before a stanza, and later write the symbol and "repeat".
_SYMBOL = re.compile(
    rf"\s*[(（]?([※★☆△▲＊])\s*(?:(?P<again>{_AGAIN})[)）]?\s*$|(?=[{HAN}{KANA}]))", re.IGNORECASE
)
_EMPHASIS = re.compile(r"(?<![\w*])\*+[^\s*]")
_STARRED_WORD = re.compile(r"(?<![\w*])[A-Za-z]+(?:\*+[A-Za-z]+|\*{2,})(?![\w*])")
# Outside brackets "twice" or "3 times" is more likely sung.
_PLAIN_SIGN = re.compile(r"repeat|[x×✕] ?\d|\d ?[x×✕]", re.IGNORECASE)
_LABEL = re.compile(r"([^:：]{1,40}?)(?:(?<!\d)[:：]|[:：](?!\d)| [-–—] )")
_STANZA_NUMBER = re.compile(r"\s*(\d{1,2})[.)](?!\d)")
_REPEAT_BARS = re.compile(r"\s*\|{1,2}:(.*):\|{1,2}\s*")
_DECORATION = " \t\u3000#*_=~-–—:：.;"
_DETAIL = re.compile(r"[:：,|(（]| [-–] |-(?=short|medium|long)")
_SPEAKER = re.compile(rf"\s*(?:[{UNSPACED}]{{1,3}}|[^\s{UNSPACED}]+(?: [^\s{UNSPACED}]+)?)\s*")
_READING_AID = re.compile(rf"(?<=[{HAN}])[(（《][{KANA}]+[)）》]")
_ONLY_WORDS = re.compile("[A-Za-z][A-Za-z ',.!?]*")
_DIGIT = re.compile(r"\d")
_METADATA = re.compile(r"\s*\w+ ?[:：]|[\d:.]+s? *--?>")  # as in [ti: …] and {comment: …}
_LONG_TAG_WORDS = 8
_LONGEST_HEADING = 80
_LONGEST_NAME_WORDS = 3


@dataclass(frozen=True)
class Mark:
    """The start of a section, a sign to repeat something, or both.

    `section` is None for a sign that names none, such as ``(x2)``. `times` is how often the thing
    is sung in all, if that is said. `recalls` marks an explicit "repeat".
    """

    section: str | None
    number: str = ""
    times: int | None = None
    recalls: bool = False


@dataclass(frozen=True)
class Words:
    """A stretch of a row, as written and as counted."""

    text: str
    phrase: Phrase

    @classmethod
    def of(cls, text: str, *, optional: bool = False) -> Words:
        return cls(text, Phrase(words_of(text), optional))


def _mark(text: str) -> Mark | None:
    """Read ``Verse 2``, ``x2``, ``Repeat chorus twice`` and their like."""
    text = " ".join(text.strip(_DECORATION).split())
    found = _REPEAT.fullmatch(text) if 0 < len(text) <= _LONGEST_HEADING else None
    if not found:
        return None
    count = found[2] or found[3] or (found["twice"] and 2)
    times = max(int(count), 1) if count else None
    recalls = found["what"] != text
    if not found["what"]:
        return Mark(None, times=times or 2)
    heading = SECTION.fullmatch(found["what"])
    if not heading:
        return None
    number = (heading["number"] or heading["which"] or "").lower()
    return Mark(section_name(heading), number, times, recalls)


def _bracketed_mark(inside: str) -> Mark | None:
    """Also read a heading with details after it: ``Chorus: both singers (x2)``."""
    name, *details = _DETAIL.split(inside.rstrip(")）"))
    mark = _mark(inside) or _mark(name)
    if mark and details and (sign := _mark(details[-1])) and sign.section is None:
        return Mark(mark.section, mark.number, sign.times, recalls=True)
    return mark


def _unbracketed(text: str, *, first: bool, alone: bool) -> Iterator[Words | Mark]:
    mark = _mark(text) if alone else None
    if mark and (mark.section or _PLAIN_SIGN.search(text)):
        yield mark
        if not (mark.number or mark.times):  # "Bridge" or "Solo" might be a line of the song
            yield Words.of(text, optional=True)
        return
    if alone and (is_bare_direction(text) or re.match("#+ ", text)):  # a title in Markdown
        yield Words.of(text, optional=True)
        return
    if first and (label := _STANZA_NUMBER.match(text) or _LABEL.match(text)):
        if (mark := _mark(label[1])) and mark.section:
            yield mark
            text = text[label.end() :]
            is_name = text.istitle() and len(text.split()) <= _LONGEST_NAME_WORDS
            if alone and (is_name or is_direction(text, alone=False)):
                yield Words.of(text, optional=True)  # "Verse 1: Maria", "Verse 1 - softly"
                return
        elif _SPEAKER.fullmatch(label[1]) and not label[0].endswith(" "):
            yield Words.of(label[0], optional=True)
            text = text[label.end() :]
    if _DIGIT.search(text) and (count := _BARE_COUNT.search(text)):
        yield Words.of(text[: count.start()])
        yield Mark(None, times=max(int(count[1] or count[2]), 1))
    else:
        yield Words.of(text)


def _aside(text: str, *, optional: bool) -> Words:
    """Write out a repeat sign that stands inside the brackets, as in ``(hey x3)``."""
    if count := _BARE_COUNT.search(text[:-1]):
        times = max(int(count[1] or count[2]), 1)
        text = f"({' '.join([text[1 : count.start()].strip()] * times)})"
    return Words.of(text, optional=optional)


def _is_long_tag(inside: str) -> bool:
    """Return whether brackets hold more words than a tag does, and none of a tag's kind."""
    if len(words_of(inside)) < _LONG_TAG_WORDS or _METADATA.match(inside):
        return False
    return not (_bracketed_mark(inside) or is_direction(inside, alone=True))


def long_tags(text: str) -> list[str]:
    """Return what stands in brackets but may be sung. It counts if the other side has it."""
    return [tag for tag in re.findall(_TAG, text) if len(tag) > 9 and _is_long_tag(tag[1:-1])]


def _row_items(text: str) -> Iterator[Words | Mark]:
    if CREDIT.match(text) or _CHORD_ROW.fullmatch(text):
        yield Words.of(text, optional=True)
        return
    if _ONLY_WORDS.fullmatch(text):  # most rows, which need none of the patterns below
        yield from _unbracketed(text, first=False, alone=True)
        return
    if barred := _REPEAT_BARS.fullmatch(text):
        text = f"{barred[1]} (x2)"
    if symbol := _SYMBOL.match(text):
        yield Mark(symbol[1], recalls=bool(symbol["again"]))
        text = text[symbol.end() :]
    if not _EMPHASIS.search(text):
        text = _STARRED_WORD.sub(lambda word: word[0].replace("*", MASK), text)
    text = _INSIDE_WORDS.sub("", text)
    pieces = _MARKED.split(text)
    outside = [piece for piece in pieces[::3] if words_of(piece)]
    aids = {found[0] for found in _READING_AID.finditer(text)}
    for at, piece in enumerate(pieces):
        if not piece:
            continue
        if at % 3 == 0:
            first = bool(outside) and piece is outside[0]
            yield from _unbracketed(piece, first=first, alone=at == 0 and len(outside) == 1)
            continue
        inside, is_tag = piece[1:-1], at % 3 == 1
        if mark := _bracketed_mark(inside):
            yield mark
        if is_tag:
            if is_ad_lib(inside) or _is_long_tag(inside):
                yield Words.of(piece, optional=True)
            elif not mark and not outside:
                yield Mark("other")
        elif not mark or not (mark.number or mark.times):
            unsung = bool(mark) or piece in aids or is_direction(inside, alone=not outside)
            # Calls behind the lead voice are seldom written down by a recogniser.
            yield _aside(piece, optional=unsung or (bool(outside) and is_ad_lib(inside)))


@lru_cache(maxsize=4096)  # choruses repeat, and so do the lyrics of several takes
def read_row(text: str) -> tuple[Words | Mark, ...]:
    """Return the words and the marks of one row, in order. Other tags are left out."""
    return tuple(_row_items(text))
