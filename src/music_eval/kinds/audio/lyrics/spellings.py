"""The other ways to write a word that sounds the same."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from music_eval.core.extras import require
from music_eval.kinds.audio.lyrics.numerals import said_aloud
from music_eval.kinds.audio.lyrics.words import HAN, NUMERAL, UNSPACED, bare

# Spellings of songs that Whisper's normaliser, made for speech, does not know.
_INFORMAL = {
    **dict.fromkeys(("cuz", "cos", "coz"), "because"),
    **dict.fromkeys(("til", "till"), "until"),
    **dict.fromkeys(("ya", "u"), "you"),
    **dict.fromkeys(("n", "&"), "and"),
    **dict.fromkeys(("yea", "yeh"), "yeah"),
    **dict.fromkeys(("o", "ohh", "ooh", "oo"), "oh"),
    "alright": "all right",
    "bout": "about",
    "c'mon": "come on",
    "em": "them",
    "fore": "before",
    "gimme": "give me",
    "gotcha": "got you",
    "lemme": "let me",
    **dict.fromkeys(("lil", "li'l"), "little"),
    "lotta": "lot of",
    "luv": "love",
    "neath": "beneath",
    "nite": "night",
    "o'er": "over",
    "ok": "okay",
    "ol": "old",
    "outta": "out of",
    "round": "around",
    "tho": "though",
    "thru": "through",
    "tonite": "tonight",
    "tryna": "trying to",
    "whatcha": "what you",
    "woah": "whoa",
}
_WITHOUT_APOSTROPHE = re.compile(
    r"((?:do|does|did|is|are|was|were|has|have|could|would|should|ca|wo)n)(t)|(i)(m|ve)"
    r"|(you|they)(re|ve|ll)|(that|what|there)(s)"
)
_DROPPED_G = re.compile(r"[a-z]*[aeiouy][a-z]*in")
_DROPPED_E = re.compile("(?<=[vw])'(?=[rn])")  # ev'ry, heav'n
_WITHOUT_THE_KEYS = str.maketrans({"œ": "oe", "æ": "ae", "ä": "ae", "ö": "oe", "ü": "ue", "ı": "i"})
_HELD_LETTER = re.compile(r"([^\W\d])(?:\1{2,}|(?<=[hwy])\1$)")
_HUM = re.compile("h?m{2,}|hm|mhm|u+[hm]+")
_KATAKANA_TO_HIRAGANA = {code: code - 0x60 for code in range(ord("ァ"), ord("ヶ") + 1)}
# Accents, the vowel points of Hebrew and Arabic, Arabic's hamza and tatweel, and Hindi's nukta.
_ACCENTS = re.compile("(?<!и)[\u0300-\u036f]|[\u0591-\u05c7\u0640\u064b-\u0655\u0670\u093c]")
# These make another sound, and often another word: año and ano, schön and schon.
_OTHER_SOUND = re.compile("[ñãõäöüåçčšžşğąę]")
_HAN = re.compile(f"[{HAN}]")
# Forms of "you" that Traditional texts tell apart and OpenCC leaves alone.
_YOU = str.maketrans("妳祢", "你你")
# Characters that writers and recognisers put for one another, and that OpenCC takes singly.
_VARIANTS = str.maketrans("地得甚瞭", "的的什了")


@cache
def _whisper_normaliser() -> Any:
    english = require("whisper_normalizer.english", "lyrics-text", "normalising English")
    normaliser = english.EnglishTextNormalizer()
    # Its rule for numbers would turn a sung "oh oh oh" into 000.
    normaliser.standardize_numbers = str
    return normaliser


@cache
def _converter(scheme: str) -> Any:
    return require("opencc", "lyrics-text", "converting Chinese script").OpenCC(scheme)


def simplified(text: str) -> str:
    """Return Chinese in Simplified characters."""
    return _converter("t2s").convert(text).translate(_YOU)


@lru_cache(maxsize=1 << 16)
def is_hum(word: str) -> bool:
    """Return whether a word is a sound such as "mmm", which recognisers seldom write down."""
    return bool(_HUM.fullmatch(word))


def marks_sounds(words: Iterable[str]) -> bool:
    """Return whether a text was typed with letters such as ñ or ö, so that a lack of one counts."""
    return any(map(_OTHER_SOUND.search, words))


def _english(word: str, libraries: bool) -> Iterator[str]:
    if word in _INFORMAL:
        yield _INFORMAL[word]
    if _DROPPED_G.fullmatch(word):
        yield f"{word}g"
    if _DROPPED_E.search(word):
        yield _DROPPED_E.sub("e", word)
    if libraries and word.isascii() and not is_hum(word):
        if found := _WITHOUT_APOSTROPHE.fullmatch(word):
            word = "'".join(filter(None, found.groups()))
        yield _whisper_normaliser()(word)
        yield re.sub("'d$", " had", re.sub("'s$", " has", word))


def _others(word: str, language: str | None, libraries: bool, marked: bool) -> Iterator[str]:
    if NUMERAL.fullmatch(word):
        for spoken in dict.fromkeys((language or "en", "en")) if libraries else ():
            yield from map("".join, said_aloud(word, spoken))
    elif _HAN.match(word):
        if libraries:
            yield simplified(word)
            yield _converter("tw2s").convert(word)
            yield word.translate(_VARIANTS)
    elif re.match(f"[{UNSPACED}]", word):
        yield word.translate(_KATAKANA_TO_HIRAGANA)
    else:
        # Songs in Chinese, Japanese and Korean have English lines too.
        if language in (None, "en", "zh", "yue", "ja", "ko"):
            yield from _english(word, libraries)
        yield word
        yield word.translate(_WITHOUT_THE_KEYS)
        yield from (_HELD_LETTER.sub(kept, word) for kept in (r"\1", r"\1\1"))
        # The accents of Vietnamese are tones, which always tell words apart.
        if language != "vi" and not (marked and marks_sounds([word])):
            unmarked = _ACCENTS.sub("", unicodedata.normalize("NFD", word))
            yield unicodedata.normalize("NFC", unmarked)


@lru_cache(maxsize=1 << 16)
def spellings(
    word: str, language: str | None, libraries: bool, marked: bool = False
) -> tuple[str, ...]:
    """Return the ways to write a word, without spaces or apostrophes, the standard one first.

    Without `libraries`, Chinese script, numerals and contractions are left as they are. If both
    texts are `marked`, a letter such as ñ or ö is not taken for a plain one.
    """
    others = _others(word, language, libraries, marked)
    forms = (bare(form).replace(" ", "") for form in (*others, word))
    return tuple(dict.fromkeys(filter(None, forms)))
