"""Which sounds of a pair are heard against each other, and what their buttons say."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from music_eval.reports.sound_files import SoundFile


class PairTake(NamedTuple):
    """A sound of one side. `part` names its own player, and is empty for the main player."""

    file: SoundFile
    label: str
    part: str


def _field(file: SoundFile) -> str:
    return file.address.partition(".")[0]


def _part(file: SoundFile) -> str:
    return file.address.partition(".")[2]


def _under_test(files: Sequence[SoundFile]) -> list[SoundFile]:
    return [file for file in files if _field(file) == _field(files[0])]


def _leading_part(sides: Sequence[Sequence[SoundFile]], moved: Iterable[str]) -> str:
    """Return the part, such as a stem, that both sides have and that moved most."""
    parts = [list(map(_part, _under_test(files))) for files in sides if files] or [[""]]
    common = [part for part in parts[-1] if part in parts[0]] or parts[-1]
    return next((word for path in moved for word in path.split(".") if word in common), common[0])


def pair_takes(
    roles: Sequence[str], sides: Sequence[Sequence[SoundFile]], moved: Iterable[str]
) -> list[list[PairTake]]:
    """Return each side's takes, with the one to draw first.

    Parameters
    ----------
    sides : each side's playable files, the thing under test first
    moved : the paths of the measures that moved, the farthest first
    """
    leading = _leading_part(sides, moved)
    givens = [
        {(f.address, f.sha256) for f in files if _field(f) != _field(files[0])} for files in sides
    ]
    # A reference that both runs share is offered once, as neither run's own.
    shared = givens[0] & givens[-1]
    takes: list[list[PairTake]] = []
    for role, files in zip(roles, sides, strict=True):
        tested = sorted(_under_test(files), key=lambda file: _part(file) != leading)
        labels = [(file, role) for file in tested]
        for file in (file for file in files if _field(file) != _field(files[0])):
            name = _field(file).removesuffix(f"_{_field(tested[0])}").replace("_", " ")
            if (file.address, file.sha256) not in shared:
                labels.append((file, f"{role} {name}"))
            elif role == roles[-1]:
                labels.append((file, name.capitalize()))
        takes.append([])
        for at, (file, label) in enumerate(labels):
            player = _part(file) if at and _part(file) != leading else ""
            takes[-1].append(PairTake(file, f"{label} {_part(file)}".rstrip(), player))
    return takes
