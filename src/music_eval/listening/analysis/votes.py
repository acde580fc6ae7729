"""A panel's answers as arrays."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.core.errors import InputError, located, quoted
from music_eval.core.json_input import read_json
from music_eval.core.text import StrPath
from music_eval.listening.store import Store, database_path
from music_eval.listening.study import RATINGS, Data, Study
from music_eval.stats.bootstrap import FloatArray, IntArray, source_codes

_SHARE_OF_A = dict(zip(RATINGS, (1.0, 0.0, 0.5), strict=True))


def read_key(path: StrPath) -> Study:
    key = Study(path)
    if not all(
        isinstance(trial.get(name), str)
        for trial in key.trials
        for name in ("system_a", "system_b", "source_id")
    ):
        raise InputError(
            "names no systems; give the private key, the .organizer.json file beside the study",
            path,
        )
    return key


def _checked(key: Study, given: Any, place: str) -> Data:
    with located(place):
        return key.response(given)


def _ratings(response: Data) -> dict[str, Any]:
    return {answer["trial_id"]: answer["ratings"] for answer in response["answers"]}


def _in_folder(key: Study, folder: Path) -> tuple[list[tuple[str, Data]], int]:
    """Return a folder's responses, stored and filed, and how many belong to another build."""
    inside = (
        folder / "responses"
        if (folder / "study.json").exists() or (folder / "responses").is_dir()
        else folder
    )
    files = [(str(path), read_json(path)) for path in sorted(inside.glob("*.json"))]
    own = [
        (place, data)
        for place, data in files
        if not isinstance(data, dict) or data.get("study_id") == key.id
    ]
    found = [(place, _checked(key, data, place)) for place, data in own]
    if (database := inside / database_path(folder).name).exists():
        filed = {response["rater_id"]: _ratings(response) for _, response in found}
        with contextlib.closing(Store(inside.parent, key)) as store:
            # A rater's own download may hold more than the server ever got.
            found += [
                (str(database), r)
                for r in store.responses()
                if not all(filed.get(r["rater_id"], {}).get(t) == v for t, v in _ratings(r).items())
            ]
    return found, len(files) - len(own)


def gather_responses(
    key: Study, sources: Iterable[StrPath | Mapping[str, Any]]
) -> tuple[list[Data], int]:
    """Return responses in the order given, and how many in folders belong to another build."""
    found: list[tuple[str, Data]] = []
    foreign = 0
    for number, source in enumerate(sources, 1):
        if isinstance(source, Mapping):
            found.append((f"response {number}", _checked(key, source, f"response {number}")))
        elif os.path.isdir(source):
            own, others = _in_folder(key, Path(source))
            found, foreign = found + own, foreign + others
        else:
            found.append((str(source), _checked(key, read_json(source), str(source))))
    places: dict[str, str] = {}
    for place, response in found:
        if response["rater_id"] in places:
            clash = places[response["rater_id"]]
            raise InputError(
                f"has the rater_id {quoted(response['rater_id'])}, as {clash} has; keep one, "
                "or rename one",
                place,
            )
        places[response["rater_id"]] = place
    return [response for _, response in found if response["answers"]], foreign


@dataclass(frozen=True)
class Votes:
    """`shares` has shape (raters, trials, criteria): 1 for A, 0 for B, ½ for a tie, NaN if unheard.

    Per trial, `side_a` and `side_b` are positions in `systems`, and `prompts` are codes.
    """

    shares: FloatArray
    systems: list[str]
    side_a: IntArray
    side_b: IntArray
    prompts: IntArray

    @classmethod
    def of(cls, key: Study, responses: list[Data]) -> Votes:
        shares = np.full((len(responses), len(key.trials), len(key.criteria)), np.nan)
        for row, response in enumerate(responses):
            answers = response["answers"]
            shares[row, [key.positions[a["trial_id"]] for a in answers]] = [
                [_SHARE_OF_A[r] for r in a["ratings"].values()] for a in answers
            ]
        systems, sides = np.unique(
            [[t["system_a"], t["system_b"]] for t in key.trials], return_inverse=True
        )
        prompts = source_codes(
            t.get("prompt") or t.get("case_id_a") or t["source_id"] for t in key.trials
        )
        side_a, side_b = sides.reshape(-1, 2).T
        return cls(shares, systems.tolist(), side_a, side_b, prompts)

    def take(self, trials: list[int]) -> Votes:
        """Return these trials, with only the systems that they show."""
        used, sides = np.unique([self.side_a[trials], self.side_b[trials]], return_inverse=True)
        side_a, side_b = sides.reshape(2, -1)
        return Votes(
            self.shares[:, trials],
            [self.systems[at] for at in used],
            side_a,
            side_b,
            self.prompts[trials],
        )
