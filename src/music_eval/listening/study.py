"""A study or its key as stored, and the rules that every answer and response must meet."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, quoted
from music_eval.core.json_input import check_version, is_number, read_json
from music_eval.core.text import StrPath

SCHEMA_VERSION = 1
RATINGS = ("A", "B", "tie")
_LONGEST_RATER_ID, _LONGEST_NOTE = 100, 1000

Data = dict[str, Any]


def key_path(folder: StrPath) -> Path:
    """Return where a study's organizer key lies: beside its folder, never in it."""
    path = Path(os.path.normpath(folder))
    path = path if path.name not in ("", "..") else path.resolve()
    return path.with_name(f"{path.name}.organizer.json")


def now() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()


class Study:
    """The content of study.json or of an organizer key; both name the same trials."""

    def __init__(self, path: StrPath) -> None:
        data = read_json(path)
        try:
            check_version(data["schema_version"], SCHEMA_VERSION, path)
            self.data: Data = data
            self.id, self.criteria = str(data["study_id"]), list(map(str, data["criteria"]))
            self.trials: list[Data] = data["trials"]
            self.positions = {trial["id"]: at for at, trial in enumerate(self.trials)}
            listed = data.get("orders") or [range(len(self.trials))]
            self.orders: list[list[str]] = [
                [self.trials[at]["id"] for at in order] for order in listed
            ]
            if not (self.trials and self.criteria):
                raise KeyError("trials")
        except (KeyError, TypeError, IndexError):
            raise InputError("is not a study or a key from init-listening-study", path) from None

    @cached_property
    def _complete_sets(self) -> set[frozenset[str]]:
        return {frozenset(self.positions), *map(frozenset, self.orders)}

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

    def answer(self, given: Any) -> Data:
        """Return one trial's answer in its stored form."""
        trial = given.get("trial_id") if isinstance(given, Mapping) else None
        if not isinstance(trial, str) or trial not in self.positions:
            raise InputError(f"the study has no trial {quoted(trial)}")
        ratings, note = given.get("ratings"), given.get("note")
        if (
            not isinstance(ratings, dict)
            or set(ratings) != set(self.criteria)
            or not all(r in RATINGS for r in ratings.values())
        ):
            raise InputError(f"{trial} needs A, B or tie for exactly: {', '.join(self.criteria)}")
        answer = {
            "trial_id": trial,
            "ratings": {name: ratings[name] for name in self.criteria},
            "note": "" if note is None else _storable(str(note)[:_LONGEST_NOTE]),
        }
        heard = given.get("listened_seconds")
        if isinstance(heard, dict) and all(is_number(heard.get(side)) for side in "AB"):
            answer["listened_seconds"] = {side: round(heard[side], 1) for side in "AB"}
        return answer

    def response(self, given: Any) -> Data:
        """Return a whole response in its stored form. One marked unfinished may lack trials."""
        rater = self.rater(given)
        check_version(given.get("schema_version", SCHEMA_VERSION), SCHEMA_VERSION)
        if not isinstance(given.get("answers"), list):
            raise InputError('"answers" must be a list')
        answers = list(map(self.answer, given["answers"]))
        answered = frozenset(answer["trial_id"] for answer in answers)
        finished = answered in self._complete_sets
        if len(answered) < len(answers) or not (finished or given.get("finished") is False):
            raise InputError(
                f"every trial must be answered exactly once; it has {len(answers)} answer(s) "
                f"to {len(answered)}"
            )
        return {
            "schema_version": SCHEMA_VERSION,
            "study_id": self.id,
            "rater_id": rater,
            "submitted_at": _storable(str(given.get("submitted_at") or now())[:100]),
            "finished": finished,
            "answers": answers,
        }
