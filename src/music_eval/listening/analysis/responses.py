"""A study's key, and its responses from wherever they lie: folders, databases and downloads."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from music_eval.core.errors import InputError, located, quoted
from music_eval.core.json_input import read_json
from music_eval.core.text import StrPath, file_size
from music_eval.listening.store import stored_responses
from music_eval.listening.study import Data, Study

_SQLITE_HEADER = b"SQLite format 3\0"
_PRIVATE_FIELDS = {
    "ab": ("source_id", "system_a", "system_b"),
    "mos": ("source_id", "role"),
    "mushra": ("source_id", "role"),
}


class _Copy(NamedTuple):
    """One state of a rater's response, and where it was found."""

    place: str
    response: Data


def is_database(path: StrPath) -> bool:
    if not file_size(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def read_key(path: StrPath) -> Study:
    remedy = "give the private key, the .organizer.json file beside the study"
    if is_database(path):
        raise InputError(f"holds answers but names no systems; {remedy}, and then this file", path)
    key = Study(path)
    needed = _PRIVATE_FIELDS[key.method]
    if not all(isinstance(trial.get(name), str) for trial in key.trials for name in needed):
        raise InputError(f"names no systems; {remedy}", path)
    return key


def _checked(key: Study, given: Any, place: str) -> _Copy:
    with located(place):
        return _Copy(place, key.response(given))


def _in_database(key: Study, path: Path) -> list[_Copy]:
    return [_Copy(str(path), response) for response in stored_responses(path, key)]


def _visible(folder: Path, pattern: str) -> list[Path]:
    """Return the files that match. A Mac leaves a hidden "._" twin beside each one it copies."""
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith("._"))


def _in_folder(key: Study, folder: Path) -> Iterator[_Copy | None]:
    """Yield a folder's responses, filed and stored, and None for each file of another build."""
    is_study = (folder / "study.json").exists() or (folder / "responses").is_dir()
    inside = folder / "responses" if is_study else folder
    for path in _visible(inside, "*.json"):
        data = read_json(path)
        is_foreign = isinstance(data, dict) and data.get("study_id") != key.id
        yield None if is_foreign else _checked(key, data, str(path))
    for path in _visible(inside, "*.sqlite"):
        yield from _in_database(key, path)


def _ratings(response: Data) -> dict[str, Any]:
    return {answer["trial_id"]: answer["ratings"] for answer in response["answers"]}


def _merged(key: Study, copies: list[_Copy]) -> tuple[Data, bool]:
    """Return one rater's response, and whether their copies disagree on some trial.

    A finished copy is the last word. Otherwise all trials count, as the fullest copy has them.
    """
    ranked = sorted(
        copies,
        key=lambda copy: (
            copy.response["finished"],
            len(copy.response["answers"]),
            copy.response["submitted_at"],
        ),
    )
    best = ranked[-1].response
    final = _ratings(best)
    finished = [copy for copy in copies if copy.response["finished"]]
    for copy in finished[1:]:
        if _ratings(copy.response) != _ratings(finished[0].response):
            raise InputError(
                f"has the rater_id {quoted(best['rater_id'])}, as {finished[0].place} has, and "
                "both are finished with different answers; keep one, or rename one",
                copy.place,
            )
    disagree = any(
        final.get(trial, own) != own
        for copy in copies
        for trial, own in _ratings(copy.response).items()
    )
    if finished or len(copies) == 1:
        return best, disagree
    joined = {
        part: list({a["trial_id"]: a for c in ranked for a in c.response.get(part, ())}.values())
        for part in ("answers", "drafts")
    }
    return key.response({**best, **joined}), disagree


def gather_responses(
    key: Study, sources: Iterable[StrPath | Mapping[str, Any]]
) -> tuple[list[Data], list[str]]:
    """Return a response for each rater, in the order given, and any warnings."""
    found: list[_Copy | None] = []
    for number, source in enumerate(sources, 1):
        if isinstance(source, Mapping):
            found.append(_checked(key, source, f"response {number}"))
        elif os.path.isdir(source):
            found += _in_folder(key, Path(source))
        elif is_database(source):
            found += _in_database(key, Path(source))
        else:
            found.append(_checked(key, read_json(source), str(source)))
    copies: dict[str, list[_Copy]] = {}
    for copy in filter(None, found):
        copies.setdefault(copy.response["rater_id"], []).append(copy)
    merged = {rater: _merged(key, own) for rater, own in copies.items()}
    warnings = []
    if changed := [rater for rater, (_, disagree) in merged.items() if disagree]:
        warnings.append(
            f"{len(changed)} rater(s), first {quoted(changed[0])}, have several copies of their "
            "answers that differ; the fullest counts. If two people shared a code, rename one"
        )
    if foreign := found.count(None):
        warnings.append(
            f"{foreign} response file(s) belong to another build of the study and were left out"
        )
    return [own for own, _ in merged.values() if own["answers"] or "drafts" in own], warnings
