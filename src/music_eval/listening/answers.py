"""When each part of an answer was given, and how two states of one answer become one.

An answer's ``rated_at`` maps its questions to times, and ``noted_at`` is its note's time. Times are
milliseconds since 1970 on the server's clock, if there is a server. Releases before 2.0 kept none,
so a part without a time is older than any with one. The page does the same in ``answers.js``.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from music_eval.core.errors import InputError
from music_eval.core.json_input import is_number

Answer = dict[str, Any]
# A page counts in floating point, which holds whole numbers up to here.
_LATEST_TIME = 2**53


def clock() -> int:
    return time.time_ns() // 1_000_000


def checked_times(given: Mapping[str, Any], ratings: Mapping[str, Any]) -> Answer:
    """Return the times that an answer states, in their stored form."""
    if "rated_at" not in given and "noted_at" not in given:
        return {}
    rated_at, noted_at = given.get("rated_at", {}), given.get("noted_at", 0)
    if not isinstance(rated_at, dict) or not all(
        is_number(when) and 0 <= when < _LATEST_TIME for when in (*rated_at.values(), noted_at)
    ):
        raise InputError('"rated_at" and "noted_at" must hold milliseconds since 1970')
    return {
        "rated_at": {name: int(rated_at.get(name, 0)) for name in ratings},
        "noted_at": int(noted_at),
    }


def is_timed(answer: Answer) -> bool:
    return "rated_at" in answer


def rated_at(answer: Answer, question: str) -> int:
    """Return when a question was answered: 0 if that is not known, and -1 if it was not."""
    return int(answer.get("rated_at", {}).get(question, 0 if question in answer["ratings"] else -1))


def timed_now(answer: Answer, earlier: Answer | None) -> Answer:
    """Return an answer that replaces `earlier`, with the present time on what it changes."""
    old = earlier or {"ratings": {}, "note": ""}
    now = max(clock(), 1 + max([old.get("noted_at", 0), *old.get("rated_at", {}).values()]))
    return {
        **answer,
        "rated_at": {
            name: rated_at(old, name) if old["ratings"].get(name) == value else now
            for name, value in answer["ratings"].items()
        },
        "noted_at": old.get("noted_at", 0) if old["note"] == answer["note"] else now,
    }


def latest(one: Answer | None, other: Answer) -> Answer:
    """Return the later of each rating, and the later note. At equal times `other` stands."""
    if one is None:
        return other
    newer = {
        name: one if rated_at(one, name) > rated_at(other, name) else other
        for name in {**one["ratings"], **other["ratings"]}
    }
    noted = max(other, one, key=lambda answer: (answer.get("noted_at", 0), bool(answer["note"])))
    joined = {
        "trial_id": other["trial_id"],
        "ratings": {name: answer["ratings"][name] for name, answer in newer.items()},
        "note": noted["note"],
    }
    if heard := list(filter(None, (one.get("listened_seconds"), other.get("listened_seconds")))):
        joined["listened_seconds"] = {
            clip: max(times[clip] for times in heard) for clip in heard[0]
        }
    if is_timed(one) or is_timed(other):
        joined["rated_at"] = {name: rated_at(answer, name) for name, answer in newer.items()}
        joined["noted_at"] = noted.get("noted_at", 0)
    return joined


def say_the_same(one: Answer | None, other: Answer) -> bool:
    return one is not None and all(one[part] == other[part] for part in ("ratings", "note"))
