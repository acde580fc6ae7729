"""Replies that give an option's own text, which may look like a letter: "B:7", "G", "5"."""

from __future__ import annotations

import re
from collections.abc import Sequence

from music_eval.kinds.questions.question import LETTERS

Reading = tuple[str | None, str]

AMBIGUOUS = "ambiguous: a letter or an option"
LETTERED_THINGS = re.compile(
    r"\b(?:key|note|chord|tonic|root|pitch|scale|tuning|section|form)", re.IGNORECASE
)
_LONE_CAPITAL = re.compile(r"(?<![\w#♯♭'-])(?!A [a-z])([A-H])(?![\w#♯♭'-]|:\w| (?:flat|sharp))")


def _spelled(text: str) -> str:
    return " ".join(text.split()).replace("♯", "#").replace("♭", "b")


def _bare(text: str) -> str:
    return _spelled(text).strip("\"'").removeprefix("- ").rstrip(".!").strip("\"'")


def without_repeats(options: Sequence[str]) -> list[str]:
    """Return the options with each repeat left blank, so that naming it names one option."""
    return [option if options.index(option) == at else "" for at, option in enumerate(options)]


def _letter_or_option(letter: str, at: int, options: Sequence[str]) -> Reading:
    """Read a lone letter that is also the text of option `at`."""
    as_letter = LETTERS.find(letter.upper())
    if 0 <= as_letter < len(options) and as_letter != at:
        return None, AMBIGUOUS
    return LETTERS[at], "exact option"


def exact_option(text: str, options: Sequence[str]) -> Reading | None:
    """Return the option that a text is, but for case, quotes and a full stop; else None."""
    said = _bare(text)
    if not said or said.casefold() not in _spelled(" ".join(options)).casefold():
        return None
    bare = list(map(_bare, options))
    found = [at for at, option in enumerate(bare) if option == said] or [
        at for at, option in enumerate(bare) if option.casefold() == said.casefold()
    ]
    if len({bare[at] for at in found}) != 1:  # "CM7" and "Cm7" are different chords
        return None
    if len(said) == 1:
        return _letter_or_option(said, found[0], options)
    return LETTERS[found[0]], "exact option"


def opens_with_option(text: str, options: Sequence[str]) -> bool:
    """Return whether a text's first letter is only the beginning of an option, as in "B:7"."""
    text = text.lstrip(" :\n\"'")
    return any(
        len(option) > 1 and text.startswith(option) and not text[len(option) :][:1].isalnum()
        for option in options
    )


def among_note_names(reading: Reading, text: str, options: Sequence[str]) -> Reading:
    """Return a reading, thought over where options are themselves single letters."""
    named = {option.strip(): at for at, option in enumerate(options) if len(option.strip()) == 1}
    letter, rule = reading
    if not named:
        return reading
    if rule == "no option":
        capitals = set(_LONE_CAPITAL.findall(text)) & named.keys()
        letter = capitals.pop() if len(capitals) == 1 else None
    elif not rule.endswith("letter"):
        return reading
    if letter not in named:
        return reading
    as_letter = LETTERS.index(letter)
    own_text = re.escape(options[as_letter].strip()) if as_letter < len(options) else "(?!)"
    label = rf"\b{letter}[)\]]|(?:option|choice|letter) {letter}\b|\b{letter}[.:] {own_text}"
    if re.search(label, text, re.IGNORECASE):
        return reading
    if LETTERED_THINGS.search(text):
        return LETTERS[named[letter]], "named option"
    return _letter_or_option(letter, named[letter], options)
