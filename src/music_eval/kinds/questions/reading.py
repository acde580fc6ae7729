"""Our reading of a reply: what a careful person would say that it answers."""

from __future__ import annotations

import re
from typing import Any

from music_eval.kinds.questions.choices import read_choice
from music_eval.kinds.questions.cleaning import REFUSAL, answering_text, is_refusal, plain_signs
from music_eval.kinds.questions.official import is_failed_call
from music_eval.kinds.questions.option_text import exact_option
from music_eval.kinds.questions.question import Question
from music_eval.kinds.questions.times import all_intervals, first_time

_STATED = re.compile(r"\banswer ?(?::|is\b:?)", re.IGNORECASE)
_STATED_LINE = re.compile(r"\banswer ?:", re.IGNORECASE)
_DECLINING = re.compile("i|as ", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"<[A-Z_ ]{1,30}>")


def _last_statement(text: str, cue: re.Pattern[str]) -> str | None:
    """Return what follows the last cue that is followed by anything, continuation lines too."""
    return next((part.strip() for part in reversed(cue.split(text)[1:]) if part.strip()), None)


def _description(text: str) -> tuple[str | None, str]:
    stated = _last_statement(text, _STATED_LINE)
    said = " ".join((stated or _STATED_LINE.sub("", text)).split())
    refusal = REFUSAL.search(plain_signs(said[:60]))
    # "Hard to say" and "all of these" may well open a description.
    declines = refusal and _DECLINING.match(refusal[0]) and " but " not in said
    if not said or _PLACEHOLDER.fullmatch(said) or declines:
        return None, "refusal" if refusal else "no description"
    return said, "stated description" if stated else "whole reply"


def read_reply(question: Question, reply: str) -> tuple[Any, str]:
    """Return a letter, seconds, intervals or text, or None when in doubt; and the rule that fired.

    Examples
    --------
    >>> read_reply(Question("TSG", "", (), ("1:23",)), "**ANSWER:** 83 seconds")
    (83.0, 'stated time')
    """
    if is_failed_call(reply):
        return None, "failed call"
    if question.kind == "text":
        return _description(answering_text(reply, question.text))
    if question.kind == "choice" and (exact := exact_option(reply, question.options)):
        return exact  # before cleaning, which would take the * out of "C:maj(*3)"
    text = answering_text(plain_signs(reply), plain_signs(question.text))
    if not text:
        return None, "empty reply"
    if question.kind == "choice":
        return read_choice(text, question)
    stated = _last_statement(text, _STATED)
    read: Any = first_time if question.kind == "time" else lambda part: all_intervals(part) or None
    if stated is None:
        if is_refusal(text):
            return None, "refusal"
        found = read(text)
    else:  # an explanation may follow a blank line, with times of its own
        paragraph = stated.partition("\n\n")[0]
        found = read(paragraph)
        if found is None and paragraph.endswith(":"):
            found = read(stated)
    return found, f"{'no' if found is None else 'stated' if stated else 'plain'} {question.kind}"
