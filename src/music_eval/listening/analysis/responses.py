"""A study's key, and its responses from wherever they lie: folders, databases and downloads."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, located, os_cause
from music_eval.core.json_input import read_json
from music_eval.core.text import StrPath, file_size
from music_eval.core.wording import agreeing, joined, with_verb
from music_eval.listening.analysis.copies import Copy, join_copies
from music_eval.listening.store import stored_responses
from music_eval.listening.study import Data, Study

_SQLITE_HEADER = b"SQLite format 3\0"
_PRIVATE_FIELDS = {
    "ab": ("source_id", "system_a", "system_b"),
    "mos": ("source_id", "role"),
    "mushra": ("source_id", "role"),
}
# Some browsers and mail programs add ".txt" to a name.
_JSON_ENDINGS = (".json", ".json.txt")
_STUDY_FILES = ("study.json", "index.html", "audio")
# What SQLite and file managers leave beside the files that matter.
_LITTER = ("-wal", "-shm", "thumbs.db", "desktop.ini", "__macosx")
_MOST_NAMED = 3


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


def _files(folder: Path) -> Iterator[Path]:
    """Yield all that may be a response, at any depth. A link to a folder is not followed."""
    try:
        inside = sorted(folder.iterdir())
    except OSError as error:
        raise InputError(os_cause(error), folder) from None
    ours = _STUDY_FILES if folder / "study.json" in inside else ()
    for path in inside:
        if path.name.startswith(".") or path.name in ours or path.name.lower().endswith(_LITTER):
            continue
        if path.is_dir() and (path.name == "responses" or not path.is_symlink()):
            yield from _files(path)
        else:
            yield path


@dataclass
class _Found:
    key: Study
    copies: list[Copy] = field(default_factory=list)
    foreign: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)

    def add(self, given: Any, place: str) -> None:
        with located(place):
            self.copies.append(Copy(place, self.key.response(given)))

    def add_database(self, path: Path) -> None:
        self.copies += [Copy(str(path), own) for own in stored_responses(path, self.key)]

    def add_folder(self, folder: Path) -> None:
        for path in _files(folder):
            data = read_json(path) if path.name.lower().endswith(_JSON_ENDINGS) else None
            if isinstance(data, dict) and "rater_id" in data:
                if data.get("study_id") == self.key.id:
                    self.add(data, str(path))
                else:
                    self.foreign.append(path)
            elif path.suffix == ".sqlite" or (path.is_file() and is_database(path)):
                self.add_database(path)
            else:
                self.skipped.append(path)

    def warnings(self) -> Iterator[str]:
        for paths, verbs, what in (
            (self.foreign, ("belongs", "belong"), "to another study or build"),
            (self.skipped, ("holds", "hold"), "no response that can be read"),
        ):
            names = list(map(str, paths[:_MOST_NAMED]))
            names += [f"{len(paths) - len(names)} more"] if len(paths) > len(names) else []
            if paths:
                were = agreeing(len(paths), "was", "were")
                files = with_verb(len(paths), "file", *verbs)
                yield f"{files} {what}, and {were} left out: {joined(names)}"


def gather_responses(
    key: Study, sources: Iterable[StrPath | Mapping[str, Any]]
) -> tuple[list[Data], list[str]]:
    """Return a response for each rater, in the order given, and any warnings."""
    found = _Found(key)
    for number, source in enumerate(sources, 1):
        if isinstance(source, Mapping):
            found.add(source, f"response {number}")
        elif os.path.isdir(source):
            found.add_folder(Path(source))
        elif is_database(source):
            found.add_database(Path(source))
        else:
            found.add(read_json(source), str(source))
    responses, warnings = join_copies(key, found.copies)
    return responses, [*warnings, *found.warnings()]
