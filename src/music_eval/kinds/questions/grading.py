"""A reading's score against the references of its question."""

from __future__ import annotations

from typing import Any

from music_eval.core.errors import InputError, quoted
from music_eval.core.records import Record
from music_eval.kinds.questions import official
from music_eval.kinds.questions.cells import tidy
from music_eval.kinds.questions.mmau import answer_letter
from music_eval.kinds.questions.question import ANSWERED_IN_WORDS, LETTERS, Question
from music_eval.kinds.questions.scores import interval_scores, meteor


def _letter(question: Question, answer: str) -> str | None:
    """Return the letter that an answer is, or that of the option whose text it is."""
    if letter := official.letter_in(answer, question.letters):
        return letter
    return dict(zip(map(tidy, question.options), LETTERS, strict=False)).get(answer)


def references(question: Question) -> Any:
    """Return the right letter, or the list of right seconds, intervals or descriptions."""
    if question.task in ANSWERED_IN_WORDS:
        return answer_letter(question)
    answers = [text for text in map(tidy, question.answers) if text]
    found: Any = answers
    if question.kind == "choice":
        found = answers and _letter(question, answers[0])
    elif question.kind == "time":
        found = [time for time in map(official.seconds_in, answers) if time is not None]
    elif question.kind == "intervals":
        found = official.intervals_in(answers)
    if not found:
        wanted = {"choice": "a letter", "time": "M:SS", "intervals": "M:SS-M:SS", "text": "text"}
        raise InputError(
            f"a {question.task} answer must be {wanted[question.kind]}, found "
            f"{quoted(question.answers)}"
        )
    return found


def right_letters(question: Question, truth: str) -> list[str]:
    """Return the right letter, and that of any option which repeats its text."""
    texts = dict(zip(LETTERS, question.options, strict=False))
    return [letter for letter, text in texts.items() if text == texts.get(truth)] or [truth]


def grade(kind: str, reading: Any, truth: Any, hit_tolerance_seconds: float) -> Record:
    """Return the scores of one reading. An unanswered row scores zero, and has no error."""
    if kind == "choice":
        return {"accuracy": reading == truth}
    if kind == "text":
        return {"meteor": max(meteor(reading or "", reference) for reference in truth)}
    if kind == "intervals":
        return interval_scores(reading or [], truth)
    if reading is None:
        return {"hit": False, "error_seconds": None}
    error = min(abs(reading - time) for time in truth)
    return {"hit": error <= hit_tolerance_seconds, "error_seconds": error}
