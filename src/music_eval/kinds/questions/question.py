"""A question about music, as it stands in a manifest's ``question`` field."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, InputErrors, quoted, suggestion
from music_eval.core.json_input import is_number
from music_eval.core.manifest import case_error
from music_eval.kinds.questions.cells import tidy

# Task → the kind of answer that it asks for. MCQ is MuChoMusic's; the next five are MusTBench's.
TASKS = {
    "MCQ": "choice",
    "TSG": "time",
    "LTR": "choice",
    "TAD": "text",
    "GTO": "choice",
    "MTR": "intervals",
    "MMAU": "choice",
    "MMAR": "choice",
}
# In these, the answer is an option's text and never its letter.
ANSWERED_IN_WORDS = ("MMAU", "MMAR")
LETTERS = "ABCDEFGH"
OFFICIAL_LETTERS = {"MCQ": "ABCD", "LTR": "ABCD", "GTO": "ABCDEF"}
_KEYS = (
    *("task", "text", "options", "answer", "answers"),
    *("system", "max_tokens", "row", "order", "seed", "parsed"),
)
_INLINE_OPTION = re.compile(r"^[ \t]*\(?([A-H])[).:][ \t]+(\S.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Question:
    """What was asked, and what is right.

    Attributes
    ----------
    options : as displayed
    answers : the references: a letter, times, intervals or descriptions
    parsed : the fields that MusTBench's inference stored, if the reply came from its file
    """

    task: str
    text: str
    options: tuple[str, ...]
    answers: tuple[str, ...]
    parsed: Mapping[str, object] | None = None

    @property
    def kind(self) -> str:
        return TASKS[self.task]

    @property
    def letters(self) -> str:
        return LETTERS[: len(self.options)] or OFFICIAL_LETTERS.get(self.task, "")


def _inline_options(text: str) -> tuple[str, ...]:
    """Return the options that a question lists one a line, as ``A: …`` or ``A. …``."""
    found = dict(_INLINE_OPTION.findall(text))
    return tuple(found[letter].strip() for letter in LETTERS[: len(found)] if letter in found)


def _texts(value: Any, key: str) -> tuple[str, ...]:
    if value is None or isinstance(value, str):
        return () if value is None else (value,)
    items = value if isinstance(value, (list, tuple)) else [value]
    for item in items:
        if not isinstance(item, (str, int, float)):
            raise InputError(f'the question\'s "{key}" must be text, or a list of texts')
    return tuple(map(str, items))


def _check_details(data: Mapping[str, Any], option_count: int) -> None:
    """Refuse a bad value under the keys that only asking and the official results read."""
    system, limit, row, order = map(data.get, ("system", "max_tokens", "row", "order"))
    if system is not None and not isinstance(system, str):
        key, wanted = "system", "text"
    elif limit is not None and not (is_number(limit) and limit >= 0):
        key, wanted = "max_tokens", "a number of tokens"
    elif row is not None and not isinstance(row, Mapping):
        key, wanted = "row", "an object"
    elif order is not None and not (
        isinstance(order, (list, tuple)) and len(order) == option_count
    ):
        key, wanted = "order", "a list with a number for each option"
    else:
        return
    raise InputError(f'the question\'s "{key}" must be {wanted}, found {quoted(data[key])}')


def parse_question(data: Mapping[str, Any]) -> Question:
    """Return the question in a manifest's object, or raise `InputError`."""
    if key := next((key for key in data if key not in _KEYS), None):
        raise InputError(f"the question has the unknown key {quoted(key)}{suggestion(key, _KEYS)}")
    task = str(data.get("task") or ("MCQ" if data.get("options") else "")).strip().upper()
    if task not in TASKS:
        raise InputError(
            f'the question\'s "task" is one of {", ".join(TASKS)}, found {quoted(data.get("task"))}'
        )
    text = " ".join(_texts(data.get("text"), "text"))
    options = _texts(data.get("options"), "options")
    if TASKS[task] == "choice":
        options = options or _inline_options(text)
    if len(options) > len(LETTERS):
        raise InputError(f"the question has {len(options)} options; the limit is {len(LETTERS)}")
    if task in ANSWERED_IN_WORDS and not options:
        raise InputError(f'an {task} question needs its "options"')
    answers = _texts(data.get("answers") or data.get("answer"), "answer")
    if not answers:
        raise InputError('the question has no "answer"')
    _check_details(data, len(options))
    parsed = data.get("parsed")
    return Question(task, text, options, answers, parsed if isinstance(parsed, Mapping) else None)


def questions_of(
    cases: Iterable[Case], check: Callable[[Question], object] | None = None
) -> list[Question]:
    """Return each case's question, or raise with every case that it, or `check`, finds faulty."""
    questions, errors = [], []
    for case in cases:
        try:
            questions.append(parse_question(case.get("question", {})))
            if check:
                check(questions[-1])
        except InputError as error:
            errors.append(case_error(case, error.cause))
    if errors:
        raise InputErrors(errors)
    return questions


def question_key(data: Mapping[str, Any]) -> tuple[str, ...]:
    """Return what tells one benchmark question from the others, in any order of its options."""
    row, order = data.get("row") or {}, data.get("order") or ()
    if data.get("task") == "MCQ" and 0 in order:
        options = data.get("options") or parse_question(data).options
        return tidy(data.get("text")), tidy(options[order.index(0)])
    if row.get("id"):
        return (str(row["id"]),)
    return str(row.get("track_id")), tidy(data.get("text"))
