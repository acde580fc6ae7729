"""A model's reply to a music question, read officially and by our rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from music_eval.core import limits
from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Finding, Missing, Value, value_or_missing
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.kinds.questions.failures import EMPTY_REPLY
from music_eval.kinds.questions.grading import grade, references, right_letters
from music_eval.kinds.questions.official import is_failed_call, official_reading
from music_eval.kinds.questions.option_text import AMBIGUOUS
from music_eval.kinds.questions.question import (
    ANSWERED_IN_WORDS,
    LETTERS,
    TASKS,
    Question,
    parse_question,
    questions_of,
)
from music_eval.kinds.questions.reading import read_reply

_ANSWERED = Measure(
    "answered",
    "an answer could be read; its mean is the instruction-following rate",
    title="Answered",
    direction="higher",
    type=bool,
)
_SCORES = {
    "choice": (
        Measure(
            "accuracy",
            "the right option was chosen",
            title="Accuracy",
            direction="higher",
            type=bool,
            headline=True,
            caveat="models beat chance on such questions without the audio",
        ),
    ),
    "time": (
        Measure(
            "hit",
            "the time is within the tolerance of a reference",
            title="Hit",
            direction="higher",
            type=bool,
            headline=True,
        ),
        Measure(
            "error_seconds",
            "distance from the stated time to the nearest reference",
            title="Time error",
            unit="s",
            direction="lower",
            caveat="it covers answered rows only",
        ),
    ),
    "text": (
        Measure(
            "meteor",
            "exact-token METEOR against the best reference",
            title="METEOR",
            direction="higher",
            headline=True,
            caveat="it counts shared words, not whether the description is true",
        ),
    ),
    "intervals": (
        Measure(
            "iou",
            "seconds both predicted and true, over seconds that are either",
            title="IoU",
            direction="higher",
            headline=True,
        ),
        Measure(
            "f1",
            "harmonic mean of the precision and recall of the predicted seconds",
            title="F1",
            direction="higher",
            headline=True,
        ),
        Measure(
            "precision",
            "share of the predicted seconds that are right",
            title="Precision",
            direction="higher",
        ),
        Measure(
            "recall",
            "share of the true seconds that are predicted",
            title="Recall",
            direction="higher",
        ),
    ),
}


def _task_measures(task: str, kind: str) -> Iterator[Measure]:
    for measure in (*_SCORES[kind], _ANSWERED):
        title = f"{task.upper()} {measure.title}"
        yield replace(measure, path=f"{task}.{measure.path}", title=title)
        meaning = f"{measure.meaning}, by the official reading"
        yield replace(
            measure,
            path=f"official.{task}.{measure.path}",
            meaning=meaning,
            title=f"{title}, official",
            same_since="1",  # later versions changed only our own reading
        )
    if kind == "choice":
        yield Measure(f"{task}.chance", "the accuracy of guessing", title=f"{task.upper()} chance")


def _state(reply: str | None, reading: Any) -> str:
    if reply is None:
        return "missing"
    if is_failed_call(reply) or not reply.strip():
        return "failed"
    return "unanswered" if reading is None else "answered"


def _choice_facts(question: Question, right: Sequence[str], rule: str) -> Iterator[Evidence]:
    yield Value(f"{question.task.lower()}.chance", len(right) / len(question.letters))
    yield Value("ambiguous", rule == AMBIGUOUS)
    if rule == AMBIGUOUS:
        message = "the reply is one option's letter and another's text, so it counts as unanswered"
        yield Finding("reply_ambiguous", "notice", message)
    if right[0] not in LETTERS:
        message = f"the answer {right[0][:80]} is none of the options, so no choice can be right"
        yield Finding("answer_not_offered", "warning", message)


class Qa(Metric):
    """MuChoMusic, MusTBench, MMAU and MMAR scores. Each task has its own paths."""

    name = "qa"
    version = "3"
    needs = ("question",)
    reads = ("response",)
    codes = ("answer_not_offered", "reply_ambiguous", "reply_failed", "reply_missing")
    measures = (
        Measure("task", f"the question's task: {', '.join(TASKS)}", title="Task", type=str),
        Measure("response", "the raw reply", title="Reply", type=str),
        Measure(
            "reference",
            "the right letter, times, intervals or descriptions",
            title="Right answer",
            type=object,
        ),
        Measure(
            "reading",
            "our reading: a letter, seconds, intervals, text, or null",
            title="Our reading",
            type=object,
        ),
        Measure("rule", "the rule that gave our reading", title="Rule", type=str),
        Measure(
            "official_reading", "the benchmark's own reading", title="Official reading", type=object
        ),
        Measure(
            "state",
            "answered, unanswered, failed (the call, or an empty or cut reply) or missing",
            title="State",
            type=str,
        ),
        Measure(
            "misread",
            "our reading of the reply differs from the official one",
            title="Readings differ",
            type=bool,
        ),
        Measure(
            "ambiguous",
            "the reply could be an option's letter or another option's text",
            title="Ambiguous",
            type=bool,
        ),
        *(
            measure
            for task, kind in TASKS.items()
            for measure in _task_measures(task.lower(), kind)
        ),
    )

    hit_tolerance_seconds = Option(3.0, "how far a time may be off", minimum=0)

    def check(self, cases: Sequence[Case]) -> None:
        questions_of(cases, references)

    def measure(self, case: Case) -> Iterator[Evidence]:
        question, reply = parse_question(case["question"]), case.get("response")
        if len(reply or "") > limits.REPLY_CHARACTERS:
            raise Unmeasurable(
                f"the reply is longer than {limits.REPLY_CHARACTERS:,} characters, the limit"
            )
        truth, task = references(question), question.task.lower()
        ours, rule = (None, "no reply") if reply is None else read_reply(question, reply)
        theirs = official_reading(question, reply or "")
        state = _state(reply, ours)
        facts = {
            "task": question.task,
            "response": reply,
            "reference": truth,
            "reading": ours,
            "rule": rule,
            "official_reading": theirs,
            "state": state,
            "misread": ours != theirs,
        }
        yield from map(Value, facts, facts.values())
        if state in ("failed", "missing"):
            said = "there is no reply" if reply is None else reply.strip()[:200] or EMPTY_REPLY
            yield Finding(f"reply_{state}", "warning", f"{said}; it scores 0")
        if question.kind == "choice":
            right = right_letters(question, truth)
            yield from _choice_facts(question, right, rule)
            ours = truth if ours in right else ours
        yield from self._scores(task, question, ours, truth)
        if reply is None and question.task in ANSWERED_IN_WORDS:
            reason = "the official scorer leaves out a row without a reply"
            yield from (
                Missing(f"official.{task}.{key}", reason) for key in ("accuracy", "answered")
            )
        else:
            yield from self._scores(f"official.{task}", question, theirs, truth)

    def _scores(
        self, prefix: str, question: Question, reading: Any, truth: Any
    ) -> Iterator[Evidence]:
        scores = grade(question.kind, reading, truth, self.hit_tolerance_seconds)
        for key, value in {**scores, "answered": reading is not None}.items():
            if f"{prefix}.{key}" in self.measures_by_path:
                yield value_or_missing(f"{prefix}.{key}", value, "no time could be read")
