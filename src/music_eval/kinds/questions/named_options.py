"""Finding the option that a reply names in words."""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from functools import lru_cache

_WORD = re.compile(r"\d+\.\d+|[^\W_]+(?:'t)?#?|[.,;:!?\n]")
_FILLERS = frozenset({"a", "an", "the", ",", ":"})
_KEY_WORDS = frozenset({"major", "minor", "flat", "sharp"})
_NEGATIONS = frozenset(
    {"not", "no", "neither", "nor", "never", "without", "than", "instead", "unlike", "lack"}
)
_CLAUSE_ENDS = frozenset({".", ";", "!", "?", "\n", "but", "however", "it", "so"})
_NEGATED_AFTER = re.compile(
    r"(?:is|are|was|seem|sound) (?:not|absent|wrong|incorrect|missing|unlikely)|(?:isn't|"
    r"aren't|doesn't)"
)
_ASKS_FOR_ABSENCE = re.compile(
    r"\b(?:not|absent|missing|lacks?|lacking|except|never)\b|n't", re.IGNORECASE
)
_MAY_DENY = re.compile(
    "|".join((*sorted(_NEGATIONS), "n't", "absent|wrong|incorrect|missing|unlikely"))
)
_NEGATION_REACH = 4
# "one" is left alone, as in "the first one".
_COUNT_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven")
_DIGITS = {word: str(count) for count, word in enumerate((*_COUNT_WORDS, "twelve"), 2)}


def _words(text: str) -> list[str]:
    """Return lower-case words without articles or plural s, and the marks that end a clause."""
    found = _WORD.findall(text.casefold().replace("♯", "#").replace("♭", "b"))
    kept = [
        w
        for w, after in zip(found, [*found[1:], ""], strict=False)
        if w not in _FILLERS or after in _KEY_WORDS or w == ","
    ]
    return [w[:-1] if len(w) > 3 and w.endswith("s") else w for w in kept]


def _is_negated(before: Sequence[str], after: Sequence[str]) -> bool:
    """Return whether the words around a mention deny it."""
    clause = itertools.takewhile(
        lambda w: w not in _CLAUSE_ENDS and w != ",", reversed(before[-_NEGATION_REACH:])
    )
    denied = any(word in _NEGATIONS or word.endswith("n't") for word in clause)
    return denied or bool(_NEGATED_AFTER.match(" ".join(after[:2])))


def denies(before: str, after: str) -> bool:
    """Return whether the text before and after a mention denies it."""
    if not _MAY_DENY.search(f"{before} {after}".casefold()):  # spares most replies the splitting
        return False
    return _is_negated(_words(before), _words(after))


def _spelling(word: str) -> str:
    return word if word[0].isalnum() else "" if word == "," else "."


@lru_cache(maxsize=1 << 14)
def _spelled_option(name: str) -> str:
    return "".join(map(_spelling, _words(name))).strip(".")


def named_options(text: str, options: Sequence[str], question: str = "") -> list[int]:
    """Return the options named in whole words, in order of mention.

    One that is denied, or that only occurs inside a longer one, does not count. Spaces and
    hyphens are no matter, so "steel drum" names "Steeldrum".
    """
    words = _words(text)
    if all(option.isdecimal() for option in options if option):
        words = [_DIGITS.get(word, word) for word in words]
    letters = list(map(_spelling, words))
    starts = list(itertools.accumulate(map(len, letters), initial=0))
    word_at, joined = {start: at for at, start in enumerate(starts)}, "".join(letters)
    mentions = []
    for option, name in enumerate(options):
        wanted = _spelled_option(name)
        at = joined.find(wanted) if len(wanted) > 1 or wanted.isdecimal() else -1
        while at >= 0:
            if at in word_at and at + len(wanted) in word_at:
                mentions.append((word_at[at], -word_at[at + len(wanted)], option))
            at = joined.find(wanted, at + 1)
    may_deny = not _ASKS_FOR_ABSENCE.search(question)
    named, reach, last = [], 0, None
    for first, negated_stop, option in sorted(mentions):
        stop = -negated_stop
        if stop > reach or (first, stop) == last:
            reach, last = stop, (first, stop)
            before = words[max(0, first - _NEGATION_REACH) : first]
            if not (may_deny and _is_negated(before, words[stop : stop + 2])):
                named.append(option)
    return list(dict.fromkeys(named))
