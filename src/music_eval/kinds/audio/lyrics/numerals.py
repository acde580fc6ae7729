"""The ways to say a numeral, by the spell-out rules of Unicode's CLDR."""

from __future__ import annotations

import contextlib
import re
from functools import cache, lru_cache
from typing import Any

from music_eval.core.extras import require
from music_eval.kinds.audio.lyrics.words import NUMERAL, words_of

_MOST_DIGITS = 15
_YEARS = range(1100, 2100)
_SIGNS = {
    "$": ("{} dollars", "{} dollar", "{} bucks"),
    "€": ("{} euros", "{} euro"),
    "£": ("{} pounds", "{} pound"),
    "#": ("number {}", "{}"),
}
_PERCENT = {
    "en": "{} percent",
    "zh": "百分之{}",
    "ja": "{}パーセント",
    "ko": "{}퍼센트",
    "es": "{} por ciento",
    "pt": "{} por cento",
    "fr": "{} pour cent",
    "de": "{} prozent",
    "it": "{} per cento",
}


@cache
def _library() -> Any:
    return require("unicode_rbnf", "lyrics-text", "spelling out numerals")


@cache
def _engine(language: str) -> Any:
    engines = _library().RbnfEngine
    return engines.for_language(language) if language in engines.get_supported_languages() else None


def _said(number: int | str, language: str, purpose: str = "CARDINAL") -> list[str]:
    """Return a number in words, the plainest gender and case first; none if no rule fits."""
    if _engine(language):
        # Which error a gap in a language's rules raises differs from one rule to the next.
        with contextlib.suppress(Exception):
            found = _engine(language).format_number(number, _library().FormatPurpose[purpose])
            return [found.text, *sorted(found.text_by_ruleset.values())]
    return []


def _in_groups(groups: list[str], language: str) -> list[str]:
    said = [_said(int(group), language) for group in groups]
    return [" ".join(forms[0] for forms in said)] if all(said) else []


def _whole(digits: str, language: str, *, ordinal: bool, grouped: bool) -> list[str]:
    one_by_one = _in_groups(list(digits), language)
    if len(digits) > _MOST_DIGITS:
        return one_by_one
    number = int(digits)
    cardinals, years, ordinals = (
        _said(number, language, purpose) for purpose in ("CARDINAL", "YEAR", "ORDINAL")
    )
    if ordinal:
        return ordinals
    usual = years + cardinals if number in _YEARS and not grouped else cardinals + years
    if len(digits) in (3, 4):  # 365 as "three sixty-five"
        usual += _in_groups([digits[:-2], digits[-2:]], language)
    return usual + one_by_one + ordinals


def _colloquial(said: str, language: str) -> list[str]:
    if language == "zh":
        return [
            re.sub("二(?=[百千万亿])|^二(?=点)", "两", said),
            said.replace("〇", "零"),
            re.sub("^一(?=[百千万亿])", "", said),
        ]
    if language == "de":
        return [re.sub("^ein(?=hundert|tausend)", "", said)]
    if language != "en":
        return []
    british = re.sub(r"(hundred|thousand) (?=[\w-]+$)(?!thousand|\w+illion)", r"\1 and ", said)
    forms = [british, said.replace("zero", "oh"), said.replace("zero", "o")]
    for form in (said, british):
        forms += [re.sub("^one (?=hundred|thousand|.illion)", a, form) for a in ("a ", "")]
    return forms


@lru_cache(maxsize=4096)
def said_aloud(word: str, language: str) -> tuple[tuple[str, ...], ...]:
    """Return each way to say a word such as ``1999``, ``21st`` or ``$5``, the usual one first."""
    found = NUMERAL.fullmatch(word)
    if not found:
        return ()
    suffix = found["suffix"] or ""
    if found["decimal"]:
        short = len(found["decimal"]) <= _MOST_DIGITS
        forms = _said(found["decimal"].replace(",", "."), language) if short else []
    else:
        digits = found["whole"] or re.sub("[.,]", "", found["grouped"])
        ordinal = suffix not in ("", "%", "s", "'s")
        forms = _whole(digits, language, ordinal=ordinal, grouped=bool(found["grouped"]))
    forms += [other for form in forms for other in _colloquial(form, language)]
    if word == "00" and language == "en":  # what is left of 5:00
        forms.insert(0, "o'clock")
    elif suffix == "%":
        forms = [_PERCENT.get(language, "{}").format(form) for form in forms]
    elif suffix in ("s", "'s"):
        forms = [re.sub("y$", "ie", form) + "s" for form in forms]
    if found["sign"]:
        forms += ["a"] if "one" in forms and found["sign"] != "#" else []
        forms = [phrase.format(form) for phrase in _SIGNS[found["sign"]] for form in forms]
    return tuple(dict.fromkeys(tuple(words_of(form)) for form in forms))
