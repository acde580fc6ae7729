"""How the benchmarks' own scorers read a reply, faults included: published numbers need them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from music_eval.core.records import Record
from music_eval.kinds.questions.cells import tidy
from music_eval.kinds.questions.mmau import official_choice
from music_eval.kinds.questions.question import (
    ANSWERED_IN_WORDS,
    LETTERS,
    OFFICIAL_LETTERS,
    TASKS,
    Question,
)
from music_eval.kinds.questions.scores import Interval, merged
from music_eval.kinds.questions.times import clock_seconds

MUCHOMUSIC_CUE = "The correct answer is:"
PARSED_FIELDS = ("generated_answer", "model_prediction", "generated_intervals")
_FORMS = {"time": "M:SS", "choice": "<LETTER>", "text": "<DESCRIPTION>", "intervals": "<INTERVALS>"}

_PAYLOAD = re.compile(r"\bANSWER[\s*]*:[\s*]*([^\n]*)", re.IGNORECASE)
_EXACT_LINE = re.compile(
    r"^[^\S\n]*ANSWER\s*:\s*\**([A-Z])\**[.)]?[^\S\n]*$", re.IGNORECASE | re.MULTILINE
)
_WHOLE_LETTER = re.compile(r"\A\**([A-Z])\**[.)]?\Z", re.IGNORECASE)
_CUED_LINE = re.compile(
    r"^[^\S\n]*(?:FINAL\s+)?(?:ANSWER|OPTION|CHOICE)\s*(?:(?:IS|:|-)\s*)?\**([A-Z])\b",
    re.IGNORECASE | re.MULTILINE,
)
_CLOCK = r"\b(\d{1,3}):([0-5]?\d)\b"
_CLOCK_PAIR = re.compile(rf"{_CLOCK}\s*[-~]\s*{_CLOCK}")
_TIME = re.compile(r"(?<!\d)(?:(\d{1,9}):)?(\d{1,9}):([0-5]?\d(?:\.\d+)?)(?!\d)")
_VALUE = r"\d{1,15}(?::\d{1,2}){0,2}(?:\.\d+)?"
_VALUE_PAIR = re.compile(rf"\b({_VALUE}) ?(?:-|~|to|and) ?({_VALUE})\b", re.IGNORECASE)


def muchomusic_choice(reply: str, options: Sequence[str]) -> str | None:
    """Return the one capital A to D anywhere in the reply, else the first option in it."""
    text = reply.rpartition(MUCHOMUSIC_CUE)[2].strip()
    letters = [letter for letter in OFFICIAL_LETTERS["MCQ"] if letter in text]
    if len(letters) == 1:
        return letters[0]
    lowered = text.lower()
    named = (at for at, option in enumerate(options) if option.strip().lower() in lowered)
    return next((LETTERS[at] for at in named), None)


def _payload(reply: str) -> str | None:
    payloads = {found.strip().strip("* ") for found in _PAYLOAD.findall(reply)} - {""}
    return payloads.pop() if len(payloads) == 1 else None


def _stage_one_letter(reply: str, allowed: str) -> str | None:
    for pattern in (_EXACT_LINE, _WHOLE_LETTER, _CUED_LINE):
        found = {letter.upper() for letter in pattern.findall(reply.strip())}.intersection(allowed)
        if len(found) == 1:
            return found.pop()
    return None


def _clock(minutes: str, seconds: str) -> str:
    return f"{int(minutes)}:{int(seconds):02d}"


def is_failed_call(reply: str) -> bool:
    """Return whether a stored reply is the message of a call that failed."""
    return "Error" in reply and bool(re.match(r"\s*Error(:| during\b)", reply))


def mustbench_parsed_fields(task: str, reply: str) -> Record:
    """Return what MusTBench's inference stores beside a reply (its first stage)."""
    if is_failed_call(reply):
        return {"generated_answer": None, "model_prediction": None, "parse_error": reply}
    kind, scope = TASKS[task], _payload(reply) or reply
    fields: Record = {}
    if kind == "choice":
        answer = _stage_one_letter(reply, OFFICIAL_LETTERS[task])
    elif kind == "time":
        fields["generated_timepoints"] = [_clock(*found) for found in re.findall(_CLOCK, scope)]
        answer = next(iter(fields["generated_timepoints"]), None)
    elif kind == "intervals":
        rising = (
            p for p in _CLOCK_PAIR.findall(scope) if tuple(map(int, p[2:])) > tuple(map(int, p[:2]))
        )
        fields["generated_intervals"] = list(
            dict.fromkeys(f"{_clock(*p[:2])}-{_clock(*p[2:])}" for p in rising)
        )
        answer = ", ".join(fields["generated_intervals"]) or None
    else:
        answer = None if scope.strip().startswith("Error") else scope.strip() or None
    if answer is None:
        fields["parse_error"] = (
            f"Error: Invalid response format. Expected 'ANSWER: {_FORMS[kind]}'."
        )
        answer = fields["parse_error"] if kind == "choice" else None
    return {"generated_answer": answer, "model_prediction": answer, **fields}


def letter_in(text: str, allowed: str) -> str | None:
    upper = text.upper()
    if len(upper) == 1:
        return upper if upper in allowed else None
    found = re.search(rf"\b(?:ANSWER|OPTION|CHOICE) ?(?:(?:IS|:|-) ?)?([{allowed}])\b", upper)
    return found[1] if found else None


def seconds_in(text: str) -> float | None:
    found = _TIME.search(text)
    return 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3]) if found else None


def intervals_in(texts: Iterable[Any]) -> list[Interval]:
    written = (pair for text in texts for pair in _VALUE_PAIR.findall(tidy(text)))
    pairs = ((clock_seconds(start), clock_seconds(end)) for start, end in written)
    return merged(pair for pair in pairs if pair[1] > pair[0])


def _mustbench_reading(task: str, reply: str, parsed: Mapping[str, object]) -> Any:
    stored = (parsed.get("generated_answer"), parsed.get("model_prediction"), reply)
    text = next((t for t in map(tidy, stored) if t and not t.lower().startswith("error")), "")
    if TASKS[task] == "choice":
        return letter_in(text, OFFICIAL_LETTERS[task])
    if TASKS[task] == "time":
        return seconds_in(text)
    if TASKS[task] == "text":
        return text or None
    listed = parsed.get("generated_intervals") or []
    return (
        intervals_in(listed if isinstance(listed, list) else [listed])
        or intervals_in([text])
        or None
    )


def official_reading(question: Question, reply: str) -> Any:
    """Return a letter, seconds, intervals or text as the benchmark reads it; None if unanswered."""
    if question.task == "MCQ":
        return muchomusic_choice(reply, question.options)
    if question.task in ANSWERED_IN_WORDS:
        return official_choice(question, reply)
    parsed = question.parsed
    if parsed is None:
        parsed = mustbench_parsed_fields(question.task, reply)
    return _mustbench_reading(question.task, reply, parsed)
