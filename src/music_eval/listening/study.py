"""A study or its key as stored, and the rules that every answer and response must meet."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, TypedDict

from music_eval.core.errors import InputError, quoted
from music_eval.core.json_input import check_version, is_number, read_json
from music_eval.core.text import StrPath
from music_eval.core.wording import counted
from music_eval.listening.answers import checked_times
from music_eval.listening.criteria import NEEDED_TEXT, QUALITY_LABELS

# Method → the schema_version of its studies and keys.
SCHEMA_VERSIONS = {"ab": 1, "mos": 2, "mushra": 2}
# Versions 1 and 2 do not say when each answer was given.
RESPONSE_VERSION = 3
CHOICES = ("A", "B", "tie")
# The signals that MUSHRA adds to every trial, under webMUSHRA's names.
REFERENCE, LOW_ANCHOR, MID_ANCHOR = CONTROLS = ("reference", "anchor35", "anchor70")
_LONGEST_RATER_ID, _LONGEST_NOTE = 100, 1000
# A page's count of seconds heard falls a little short of a clip's length.
_UNCOUNTED_SECONDS, _UNCOUNTED_SHARE = 0.25, 0.1
_SHORT_CLIP_SHARE = 0.8

Data = dict[str, Any]


class Scale(TypedDict):
    """Whole numbers from `low` to `high`. The labels name its points, or MUSHRA's five bands."""

    low: int
    high: int
    labels: list[str]


MUSHRA_SCALE = Scale(low=0, high=100, labels=list(QUALITY_LABELS))


def key_path(folder: StrPath) -> Path:
    """Return where a study's organizer key lies: beside its folder, never in it."""
    path = Path(os.path.normpath(folder))
    path = path if path.name not in ("", "..") else path.resolve()
    return path.with_name(f"{path.name}.organizer.json")


def folder_beside(key: StrPath) -> str:
    """Return the study that a key belongs to, also if a rebuild has put that key aside."""
    return re.sub(r"\.organizer(\.[0-9a-f]{8})?\.json$", "", os.fspath(key))


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _check_version(found: object, newest: int, path: StrPath | None = None) -> None:
    if found not in range(1, newest + 1):
        check_version(found, newest, path)


class Study:
    """The content of study.json or of an organizer key; both name the same trials."""

    def __init__(self, path: StrPath) -> None:
        data = read_json(path)
        try:
            _check_version(data["schema_version"], max(SCHEMA_VERSIONS.values()), path)
            self.data: Data = data
            self.method: str = data.get("method", "ab")
            self.id, self.criteria = str(data["study_id"]), list(map(str, data["criteria"]))
            self.trials: list[Data] = data["trials"]
            self.positions = {trial["id"]: at for at, trial in enumerate(self.trials)}
            listed = data.get("orders") or [range(len(self.trials))]
            self.orders: list[list[str]] = [
                [self.trials[at]["id"] for at in order] for order in listed
            ]
            self._values = (
                CHOICES
                if self.method == "ab"
                else range(data["scale"]["low"], data["scale"]["high"] + 1)
            )
            if not (
                self.method in SCHEMA_VERSIONS
                and self.trials
                and all(map(self.questions, self.trials))
            ):
                raise KeyError("trials")
        except (KeyError, TypeError, IndexError, AttributeError):
            raise InputError("is not a study or a key from init-listening-study", path) from None

    def trial(self, trial_id: str) -> Data:
        return self.trials[self.positions[trial_id]]

    def questions(self, trial: Data) -> list[str]:
        """Return what must be rated in a trial: MUSHRA's signals, or the criteria that fit it."""
        if self.method == "mushra":
            return [signal["id"] for signal in trial["signals"]]
        fitting = [
            name
            for name in self.criteria
            if name not in NEEDED_TEXT or trial.get(NEEDED_TEXT[name]) != ""
        ]
        return fitting or self.criteria

    def clips(self, trial: Data) -> dict[str, str]:
        """Return a trial's clips as name → file. A key holds no files, so it gives only names."""
        if self.method == "mushra":
            signals = {signal["id"]: signal.get("audio", "") for signal in trial["signals"]}
            return {REFERENCE: trial.get(REFERENCE, ""), **signals}
        if self.method == "mos":
            return {"clip": trial.get("audio", "")}
        return {"A": trial.get("audio_a", ""), "B": trial.get("audio_b", "")}

    def seconds_to_hear(self, clip_seconds: float) -> float:
        """Return how much of a clip must be heard before it can be rated."""
        least = self.data.get("min_listen_seconds", 0)
        if least is None:
            return clip_seconds - min(_UNCOUNTED_SECONDS, _UNCOUNTED_SHARE * clip_seconds)
        return float(min(least, _SHORT_CLIP_SHARE * clip_seconds))

    def _counted(self, trial_ids: Iterable[str]) -> frozenset[str]:
        return frozenset(name for name in trial_ids if not self.trial(name).get("practice"))

    @cached_property
    def _complete_sets(self) -> set[frozenset[str]]:
        return set(map(self._counted, [self.positions, *self.orders]))

    def is_whole(self, answers: Iterable[Data]) -> bool:
        """Return whether these answers make a whole session."""
        return self._counted(answer["trial_id"] for answer in answers) in self._complete_sets

    def rater(self, message: Any) -> str:
        """Return the rater's code in a message, which must be meant for this study."""
        if not isinstance(message, Mapping):
            raise InputError("a response must be a JSON object")
        if message.get("study_id") != self.id:
            raise InputError(
                f"it belongs to the study {quoted(message.get('study_id'))}, not {quoted(self.id)}"
            )
        rater = message.get("rater_id")
        if not isinstance(rater, str) or not 0 < len(rater.strip()) <= _LONGEST_RATER_ID:
            raise InputError(f'"rater_id" must have 1 to {_LONGEST_RATER_ID} characters')
        return _storable(rater.strip())

    def is_complete(self, answer: Data) -> bool:
        """Return whether an answer rates everything that its trial asks."""
        return answer["ratings"].keys() >= set(self.questions(self.trial(answer["trial_id"])))

    def _ratings(self, trial: Data, given: Any, partial: bool) -> Data:
        asked = self.questions(trial)
        known = asked if self.method == "mushra" else self.criteria
        if (
            not isinstance(given, dict)
            or not given.keys() <= set(known)
            or not (partial or given.keys() >= set(asked))
            or any(isinstance(value, bool) or value not in self._values for value in given.values())
        ):
            wanted = (
                "A, B or tie"
                if self.method == "ab"
                else f"a whole number from {self._values[0]} to {self._values[-1]}"
            )
            raise InputError(f"{trial['id']} needs {wanted} for exactly: {', '.join(asked)}")
        kind = str if self.method == "ab" else int
        return {name: kind(given[name]) for name in known if name in given}

    def answer(self, given: Any, *, partial: bool = False) -> Data:
        """Return one trial's answer in its stored form. A `partial` one may lack ratings."""
        name = given.get("trial_id") if isinstance(given, Mapping) else None
        if not isinstance(name, str) or name not in self.positions:
            raise InputError(f"the study has no trial {quoted(name)}")
        trial, note = self.trial(name), given.get("note")
        answer: Data = {
            "trial_id": name,
            "ratings": self._ratings(trial, given.get("ratings"), partial),
            "note": "" if note is None else _storable(str(note)[:_LONGEST_NOTE]),
        }
        heard, clips = given.get("listened_seconds"), self.clips(trial)
        if isinstance(heard, dict) and all(is_number(heard.get(clip)) for clip in clips):
            answer["listened_seconds"] = {clip: round(heard[clip], 1) for clip in clips}
        return {**answer, **checked_times(given, answer["ratings"])}

    def response(self, given: Any) -> Data:
        """Return a whole response in its stored form.

        It is ``finished`` once the rater has pressed Finish, and until then may lack trials. Its
        ``drafts`` are the trials that were begun. One that no server saw names its ``browser``.
        """
        rater = self.rater(given)
        _check_version(given.get("schema_version", RESPONSE_VERSION), RESPONSE_VERSION)
        for name, default in (("answers", None), ("drafts", [])):
            if not isinstance(given.get(name, default), list):
                raise InputError(f'"{name}" must be a list')
        answers = list(map(self.answer, given["answers"]))
        answered = {answer["trial_id"] for answer in answers}
        finished = given.get("finished") is not False
        if len(answered) < len(answers) or (finished and not self.is_whole(answers)):
            raise InputError(
                f"every trial must be answered exactly once, but it has "
                f"{counted(len(answers), 'answer')} to {counted(len(answered), 'trial')}"
            )
        begun = (self.answer(draft, partial=True) for draft in given.get("drafts", []))
        drafts = [draft for draft in begun if draft["trial_id"] not in answered]
        return {
            "schema_version": RESPONSE_VERSION,
            "study_id": self.id,
            "rater_id": rater,
            "submitted_at": _storable(str(given.get("submitted_at") or now())[:100]),
            "finished": finished,
            **({"browser": _storable(str(given["browser"]))} if given.get("browser") else {}),
            "answers": answers,
            **({"drafts": drafts} if drafts else {}),
        }

    def response_of(self, rater: str, finished_at: str | None, stored: Iterable[Data]) -> Data:
        """Return the response that answers make, of which some may be partial."""
        answers = list(stored)
        complete = [answer for answer in answers if self.is_complete(answer)]
        response = self.response(
            {
                "study_id": self.id,
                "rater_id": rater,
                "submitted_at": finished_at,
                "finished": False,
                "answers": complete,
                "drafts": [answer for answer in answers if not self.is_complete(answer)],
            }
        )
        return {**response, "finished": bool(finished_at)}
