"""The choices that shape a study, checked before any audio is read."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.text import StrPath
from music_eval.listening.criteria import QUALITY_LABELS
from music_eval.listening.study import MUSHRA_SCALE, SCHEMA_VERSIONS, Scale

MOST_SCALE_POINTS = 10
# Seconds of each clip to hear before rating it. None is the whole clip, as ITU-T P.808 asks.
_LISTENING_SECONDS = {"ab": 5.0, "mos": None, "mushra": 2.0}
# Setting → the methods that it applies to, where that is not all of them.
_METHODS = {
    "criteria": ("ab", "mos"),
    "criteria_preset": ("ab", "mos"),
    "questions": ("ab", "mos"),
    "repeat_fraction": ("ab",),
    "scale_labels": ("mos",),
    "practice_trials": ("mos", "mushra"),
    "practice_clips": ("mos",),
    "gold_clips": ("mos",),
    "trap_clips": ("mos",),
}


@dataclass(frozen=True)
class StudyDesign:
    """How a study is built; `init_listening_study` describes each field."""

    method: str = "ab"
    title: str = "Generated music study"
    instructions: str = ""
    criteria: Sequence[str] | None = None
    criteria_preset: str | None = None
    questions: Mapping[str, str] | None = None
    scale_labels: Sequence[str] | None = None
    seed: int | None = None
    repeat_fraction: float = 0.1
    trials_per_rater: int | None = None
    practice_trials: int | None = None
    practice_clips: StrPath | None = None
    gold_clips: StrPath | None = None
    trap_clips: StrPath | None = None
    match_loudness: bool = True
    equal_length: bool | None = None
    start_seconds: float = 0.0
    max_seconds: float | None = None
    min_listen_seconds: float | None = None

    def __post_init__(self) -> None:
        if self.method not in SCHEMA_VERSIONS:
            hint = suggestion(str(self.method), SCHEMA_VERSIONS) or "; use ab, mos or mushra"
            raise UsageError(f"unknown method {quoted(self.method)}{hint}")
        for own in dataclasses.fields(self):
            methods = _METHODS.get(own.name, (self.method,))
            if self.method not in methods and getattr(self, own.name) != own.default:
                flag = "--" + own.name.replace("_", "-").replace("questions", "question")
                raise UsageError(f"{flag} is for --method {' or '.join(methods)}")
        if not (0 <= self.repeat_fraction <= 1 and self.title.strip()):
            raise UsageError("a study needs a title, and a repeat fraction from 0 to 1")
        for name in ("trials_per_rater", "practice_trials", "start_seconds", "min_listen_seconds"):
            if (getattr(self, name) or 0) < 0:
                raise UsageError(f"{name} must not be negative")
        if self.max_seconds is not None and self.max_seconds <= 0:
            raise UsageError("max_seconds must be above 0")
        if self.practice_clips and self.practice_trials is not None:
            raise UsageError("give --practice-clips or --practice-trials, not both")
        labels = self.scale["labels"]
        if not (2 <= len(labels) <= MOST_SCALE_POINTS and labels[0] and labels[-1]):
            raise UsageError(
                f"a scale needs 2 to {MOST_SCALE_POINTS} labels from worst to best, such as "
                "Bad,Poor,Fair,Good,Excellent; only inner ones may be empty"
            )

    @property
    def scale(self) -> Scale:
        if self.method == "mushra":
            return MUSHRA_SCALE
        given = QUALITY_LABELS if self.scale_labels is None else self.scale_labels
        labels = given.split(",") if isinstance(given, str) else given
        return Scale(low=1, high=len(labels), labels=[label.strip() for label in labels])

    @property
    def listening_seconds(self) -> float | None:
        given = self.min_listen_seconds
        return _LISTENING_SECONDS[self.method] if given is None else given
