"""A model's reply to a music question, read officially and by our rules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from music_eval.core import limits
from music_eval.core.case import Case
from music_eval.core.errors import InputError, InputErrors, Unmeasurable
from music_eval.core.evidence import Evidence, Finding, Value, value_or_missing
from music_eval.core.manifest import case_error
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.qa.grading import grade, references
from music_eval.qa.official import is_failed_call, official_reading
from music_eval.qa.question import TASKS, parse_question
from music_eval.qa.reading import read_reply

_ANSWERED = Measure(
    "answered",
    "an answer could be read; its mean is the instruction-following rate",
    direction="higher",
    type=bool,
)
_SCORES = {
    "choice": (
        Measure(
            "accuracy",
            "the right option was chosen",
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
            direction="higher",
            type=bool,
            headline=True,
        ),
        Measure(
            "error_seconds",
            "distance to the nearest reference",
            "s",
            "lower",
            caveat="it covers answered rows only",
        ),
    ),
    "text": (
        Measure(
            "meteor",
            "exact-token METEOR against the best reference",
            direction="higher",
            headline=True,
            caveat="it counts shared words, not whether the description is true",
        ),
    ),
    "intervals": (
        Measure("iou", "seconds in both over seconds in either", direction="higher", headline=True),
        Measure("f1", "harmonic mean of precision and recall", direction="higher", headline=True),
        Measure("precision", "share of the predicted seconds that are right", direction="higher"),
        Measure("recall", "share of the true seconds that are predicted", direction="higher"),
    ),
}


def _task_measures(task: str, kind: str) -> Iterator[Measure]:
    for measure in (*_SCORES[kind], _ANSWERED):
        yield replace(measure, path=f"{task}.{measure.path}")
        meaning = f"{measure.meaning}, by the official reading"
        yield replace(measure, path=f"official.{task}.{measure.path}", meaning=meaning)
    if kind == "choice":
        yield Measure(f"{task}.chance", "the accuracy of guessing")


class Qa(Metric):
    """MuChoMusic and MusTBench scores. Each task has its own paths, so none are mixed."""

    name = "qa"
    version = "1"
    needs = ("question",)
    reads = ("response",)
    measures = (
        Measure("task", "MCQ, TSG, LTR, TAD, GTO or MTR", type=str),
        Measure("response", "the raw reply", type=str),
        Measure("reference", "the right letter, times, intervals or descriptions", type=object),
        Measure("reading", "our reading: a letter, seconds, intervals, text, or null", type=object),
        Measure("rule", "the rule that gave our reading", type=str),
        Measure("official_reading", "the benchmark's own reading", type=object),
        Measure(
            "state", "answered, unanswered, failed (the call) or missing (the reply)", type=str
        ),
        *(
            measure
            for task, kind in TASKS.items()
            for measure in _task_measures(task.lower(), kind)
        ),
    )

    hit_tolerance_seconds = Option(3.0, "how far a time may be off", minimum=0)

    def check(self, cases: Sequence[Case]) -> None:
        errors = []
        for case in cases:
            try:
                references(parse_question(case["question"]))
            except InputError as error:
                errors.append(case_error(case, error.cause))
        if errors:
            raise InputErrors(errors)

    def measure(self, case: Case) -> Iterator[Evidence]:
        question, reply = parse_question(case["question"]), case.get("response")
        if len(reply or "") > limits.REPLY_CHARACTERS:
            raise Unmeasurable(
                f"the reply is longer than {limits.REPLY_CHARACTERS:,} characters, the limit"
            )
        truth, task = references(question), question.task.lower()
        ours, rule = (None, "no reply") if reply is None else read_reply(question, reply)
        theirs = official_reading(question, reply or "")
        state = "unanswered" if ours is None else "answered"
        if reply is None or is_failed_call(reply):
            state = "missing" if reply is None else "failed"
            yield Finding(
                f"reply_{state}", "warning", f"{(reply or 'there is no reply')[:200]}; it scores 0"
            )
        facts = {"task": question.task, "response": reply, "reference": truth, "reading": ours}
        yield from map(Value, facts, facts.values())
        yield from (Value("rule", rule), Value("official_reading", theirs), Value("state", state))
        for prefix, reading in ((task, ours), (f"official.{task}", theirs)):
            scores = grade(question.kind, reading, truth, self.hit_tolerance_seconds)
            for key, value in {**scores, "answered": reading is not None}.items():
                if f"{prefix}.{key}" in self.measures_by_path:
                    yield value_or_missing(f"{prefix}.{key}", value, "no time could be read")
        if question.kind == "choice":
            yield Value(f"{task}.chance", 1 / len(question.letters))
