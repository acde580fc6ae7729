"""The language of a song: from the case's tag, or else from its lyrics."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from music_eval.core.extras import require
from music_eval.kinds.audio.lyrics.phonemes import is_in_cmudict
from music_eval.kinds.audio.lyrics.words import HAN, HANGUL, KANA

# ISO 639-1 code → the three-letter codes and names that people write for it.
_OTHER_NAMES = {
    "en": "eng english",
    "zh": "zho chi cmn cn chinese mandarin 中文",
    "yue": "cantonese",
    "ja": "jpn jp japanese 日本語",
    "ko": "kor korean 한국어",
    "es": "spa spanish español",
    "pt": "por portuguese português",
    "fr": "fra fre french français",
    "de": "deu ger german deutsch",
    "it": "ita italian italiano",
    "ru": "rus russian русский",
    "ar": "ara arabic",
    "hi": "hin hindi",
    "no": "nb nob nor norwegian",
    "tl": "fil tgl filipino tagalog",
    "he": "iw heb hebrew",
}
_CODES = {name: code for code, names in _OTHER_NAMES.items() for name in names.split()}
_UNSTATED = ("auto", "und", "mul", "zxx", "unknown")

# A few words fit many languages, so the commoner ones start ahead, in units of log-likelihood.
_HEAD_START = {
    "en": 10,
    **dict.fromkeys(("es", "pt", "fr", "de", "it", "ru", "ar", "hi", "id"), 5),
    **dict.fromkeys(("af", "am", "az", "be", "bg", "bn", "ca", "cs", "cy", "da", "el", "et"), 0),
    **dict.fromkeys(("eu", "fa", "fi", "gu", "he", "hr", "hu", "hy", "is", "ka", "kk", "km"), 0),
    **dict.fromkeys(("kn", "lo", "lt", "lv", "mk", "ml", "mn", "mr", "my", "ne", "nl", "no"), 0),
    **dict.fromkeys(("pa", "pl", "ro", "si", "sk", "sl", "sq", "sr", "sv", "sw", "ta", "te"), 0),
    **dict.fromkeys(("th", "tl", "tr", "uk", "ur", "vi"), 0),
}
# English gains this much more when its dictionary has every word.
_ALL_KNOWN = 5
_ONLY_ENGLISH = re.compile(
    r"the|and|you|your|with|that|this|what|when|it|she|they|know|wanna|gonna|gotta"
    r"|i'm|it's|\w+(?:n't|'ll|'re|'ve)"
)


def language_code(tag: str) -> str | None:
    """Return ``en`` for ``en-US``, ``en_GB``, ``eng`` or ``English``; None for ``auto``.

    A list such as ``en,zh`` gives None too, so that the lyrics decide.
    """
    first, *others = re.split(r"[-_ (]", tag.strip().casefold())
    if first in _UNSTATED or re.search("[,;/+&]", tag):
        return None
    return "yue" if "yue" in others else _CODES.get(first, first)


def language_by_script(words: Sequence[str]) -> str | None:
    """Return the language where the script tells it. Such songs often have English lines too."""
    text = "".join(words)
    han, kana, hangul = (len(re.findall(f"[{script}]", text)) for script in (HAN, KANA, HANGUL))
    if 4 * (han + kana + hangul) < max(len(words), 1):
        return None
    if hangul > han + kana:
        return "ko"
    return "ja" if 10 * kana > han else "zh"


@cache
def _identifier() -> Any:
    return require("py3langid", "lyrics-text", "finding the language of lyrics")


def language_by_words(words: Sequence[str]) -> str:
    """Return the likeliest language. Each word votes once, so that "na na na" decides nothing."""
    distinct = list(dict.fromkeys(words))
    # Most lyrics are plainly English, and the identifier takes a second to load.
    if 10 * sum(bool(_ONLY_ENGLISH.fullmatch(word)) for word in words) >= 1.5 * len(words):
        return "en"
    scores = dict(_identifier().rank(" ".join(distinct)))
    if all(map(is_in_cmudict, distinct)):
        scores["en"] += _ALL_KNOWN
    # Text with no clue scores hugely below zero everywhere, which swallows a head start. The tie
    # goes to the first language, English.
    return max(_HEAD_START, key=lambda code: scores.get(code, -math.inf) + _HEAD_START[code])
