"""What a study is about: manifests joined by id, so that an item has one clip from each system."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from music_eval.core.case import Case
from music_eval.core.errors import InputError, quoted, warn
from music_eval.core.manifest import case_error
from music_eval.core.text import StrPath, file_size
from music_eval.core.wording import with_verb
from music_eval.listening.building.lyrics import lyrics_of
from music_eval.run.sources import load_manifest


@dataclass(frozen=True)
class Item:
    """The cases of one id, by system."""

    id: str
    cases: Mapping[str, Case]

    def text(self, field: str) -> str:
        """Return the prompt or the lyrics. They must agree, or they would tell the system."""
        found, teller = "", ""
        for system, case in self.cases.items():
            own = lyrics_of(case) if field == "lyrics" else (case.get(field) or "").strip()
            if found and own and own != found:
                raise case_error(case, f'its "{field}" differs from that of {quoted(teller)}')
            found, teller = (own, system) if own else (found, teller)
        return found

    @property
    def labels(self) -> dict[str, str]:
        """The labels on which all systems agree."""
        first, *others = self.cases.values()
        return {
            name: ", ".join(values)
            for name, values in first.labels.items()
            if all(other.labels.get(name) == values for other in others)
        }

    def path(self, system: str, field: str = "audio") -> Path:
        case = self.cases[system]
        path = case.path(field)
        if path is None or not os.path.isfile(path):
            raise case_error(case, f"no {field} at {quoted(case.written_path(field))}")
        return path


def join_manifests(manifests: Mapping[str, StrPath]) -> list[Item]:
    """Return an item for every id, in the order in which they first appear."""
    cases: dict[str, dict[str, Case]] = {}
    for system, path in manifests.items():
        if os.path.isdir(path):
            line = ["--system", f"{system}={path}", "--output", f"{system}.jsonl"]
            remedy = f"write one with: music-eval init-manifest {shlex.join(line)}"
            raise InputError(f"is a folder, and a study needs a manifest; {remedy}", path)
        for case in load_manifest(path):
            cases.setdefault(case.id, {})[system] = case
    return [Item(name, own) for name, own in cases.items()]


def warn_of_gaps(items: Sequence[Item], systems: int, outcome: str) -> None:
    """Warn of ids that some system lacks, and say what becomes of them."""
    if gaps := [item.id for item in items if len(item.cases) < systems]:
        lacking = with_verb(len(gaps), "id", "is", "are")
        warn(f"{lacking} not in every manifest, such as {quoted(gaps[0])}; {outcome}")


def clip_path(folder: Path, written: str) -> Path:
    """Return the file that a row names, which may have been written on Windows."""
    path = folder / (written if os.path.exists(folder / written) else written.replace("\\", "/"))
    try:
        file_size(path)
    except InputError as error:
        raise InputError(f"{written}: {error.cause}") from None
    return path
