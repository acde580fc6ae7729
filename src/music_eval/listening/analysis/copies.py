"""A rater's answers may come in several copies: the server's, and any number of downloads."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from music_eval.core.errors import InputError, quoted
from music_eval.core.rules import folded
from music_eval.core.wording import with_verb
from music_eval.listening.answers import latest, rated_at
from music_eval.listening.study import Data, Study


class Copy(NamedTuple):
    """One state of a rater's response, and where it was found."""

    place: str
    response: Data

    @property
    def answers(self) -> list[Data]:
        return [*self.response["answers"], *self.response.get("drafts", ())]


def _grouped(copies: Iterable[Copy], name: Callable[[str], str]) -> list[list[Copy]]:
    groups: dict[str, list[Copy]] = {}
    for copy in copies:
        groups.setdefault(name(copy.response["rater_id"]), []).append(copy)
    return list(groups.values())


def _disagree(one: Copy, other: Copy) -> bool:
    """Return whether two copies differ in a way that is not known to be a rater's correction."""
    are_strangers = one.response.get("browser") != other.response.get("browser")
    theirs = {answer["trial_id"]: answer for answer in other.answers}
    return any(
        rival["ratings"].get(name, value) != value
        and (are_strangers or rated_at(answer, name) == rated_at(rival, name))
        for answer in one.answers
        if (rival := theirs.get(answer["trial_id"]))
        for name, value in answer["ratings"].items()
    )


def _rivals(copies: Sequence[Copy]) -> tuple[Copy, Copy] | None:
    """Return two finished copies that are of two sessions, if there are any."""

    def trials(copy: Copy) -> set[str]:
        return {answer["trial_id"] for answer in copy.response["answers"]}

    pairs = itertools.combinations([copy for copy in copies if copy.response["finished"]], 2)
    return next((p for p in pairs if trials(p[0]) != trials(p[1]) or _disagree(*p)), None)


def _raters(copies: Iterable[Copy]) -> Iterator[list[Copy]]:
    """Yield each rater's copies. Spellings of a code are one rater, unless two have finished."""
    for namesakes in _grouped(copies, folded):
        for own in _grouped(namesakes, str) if _rivals(namesakes) else [namesakes]:
            if rivals := _rivals(own):
                raise InputError(
                    f"has the rater_id {quoted(own[0].response['rater_id'])}, as {rivals[0].place} "
                    "has, and both are finished with different answers; keep one, or rename one",
                    rivals[1].place,
                )
            yield own


def _joined(key: Study, copies: Sequence[Copy]) -> Data:
    """Return the latest of each answer. Where no times tell, the fullest copy has the last word."""
    if len(copies) == 1:
        return copies[0].response
    ranked = sorted(
        copies,
        key=lambda copy: (
            copy.response["finished"],
            len(copy.response["answers"]),
            copy.response["submitted_at"],
        ),
    )
    answers: dict[str, Data] = {}
    for answer in (answer for copy in ranked for answer in copy.answers):
        answers[answer["trial_id"]] = latest(answers.get(answer["trial_id"]), answer)
    best = ranked[-1].response
    finished_at = best["submitted_at"] if best["finished"] else None
    return key.response_of(best["rater_id"], finished_at, answers.values())


def join_copies(key: Study, copies: Iterable[Copy]) -> tuple[list[Data], list[str]]:
    """Return a response for each rater who entered anything, and any warnings."""
    responses, doubted = [], []
    for own in _raters(copy for copy in copies if copy.answers):
        responses.append(_joined(key, own))
        spellings = {copy.response["rater_id"] for copy in own}
        if len(spellings) > 1 or any(itertools.starmap(_disagree, itertools.combinations(own, 2))):
            doubted.append(responses[-1]["rater_id"])
    if not doubted:
        return responses, []
    return responses, [
        f"{with_verb(len(doubted), 'rater', 'has', 'have')} several copies of their answers that "
        f"differ, such as {quoted(doubted[0])}. The copies were joined; if two people shared a "
        "code, rename one"
    ]
