"""The files in the folders of systems and references, and those that should be there."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from music_eval.core.errors import InputError, quoted, warn
from music_eval.core.text import StrPath
from music_eval.core.wording import agreeing, counted
from music_eval.io.folders import NamePattern, without_suffix


@dataclass(frozen=True)
class SystemFile:
    """`stem` is its name below the system's folder, and `fields` are what a pattern read there."""

    path: Path
    stem: str
    fields: dict[str, str]

    @property
    def key(self) -> str:
        return self.fields.get("id", self.stem)

    @property
    def names(self) -> tuple[str, ...]:
        """What a table, a reference or a guide may call it."""
        return self.key, self.stem, self.path.stem


def by_stem(folder: StrPath, names: Iterable[str]) -> dict[str, Path]:
    """Return a folder's files by their names without extension, which must differ."""
    found: dict[str, Path] = {}
    for name in names:
        path = Path(folder, name)
        if (first := found.setdefault(without_suffix(name), path)) is not path:
            raise InputError(f"and {first.name} differ only in extension; keep one", path)
    return found


def possible_keys(names: Iterable[str], pattern: NamePattern | None) -> set[str]:
    """Return all that a table's key column might hold for these files."""
    spellings = {own for name in names for own in (name, name.rpartition("/")[2])}
    readings = (
        (reading for own in spellings for reading in pattern.readings(own)) if pattern else ()
    )
    return {*map(without_suffix, spellings), *(own["id"] for own in readings if "id" in own)}


def _fields(
    path: Path, name: str, pattern: NamePattern, keys: Collection[str]
) -> dict[str, str] | None:
    """Return what a pattern reads in a name. The table's `keys` settle an ambiguous one."""
    readings = pattern.readings(name) or pattern.readings(path.name)
    if len(readings) > 1:
        readings = [r for r in readings if r.get("id") in keys or r.get("seed", "").isdecimal()]
        if len(readings) != 1:
            raise InputError(
                "fits the pattern in two ways; use a separator that no field holds", path
            )
    return readings[0] if readings else None


def fitting_files(
    folder: StrPath, names: Iterable[str], pattern: NamePattern | None, keys: Collection[str]
) -> list[SystemFile]:
    """Return those of a folder's files that fit the pattern, and warn of the others."""
    files, unfit = [], []
    for name in names:
        path = Path(folder, name)
        fields = _fields(path, name, pattern, keys) if pattern else {}
        if fields is None:
            unfit.append(name)
        else:
            files.append(SystemFile(path, without_suffix(name), fields))
    if files and unfit:
        warn(
            f"{counted(len(unfit), 'file')} in {folder} {agreeing(len(unfit), 'does', 'do')} not "
            f"fit the pattern, first {quoted(unfit[0])}"
        )
    return files


def keyed_like(references: Mapping[str, Path], files: Iterable[SystemFile]) -> list[SystemFile]:
    """Give ``song.beats.txt``, as madmom's programs name it, the key of a true ``song.beats``."""
    keys = {key + path.suffix: key for key, path in references.items()}
    return [
        replace(file, fields={"id": keys[file.stem]})
        if file.stem in keys and file.stem not in references
        else file
        for file in files
    ]


def with_absent_files(
    own: list[SystemFile], folder: StrPath, systems: Iterable[list[SystemFile]], keys: Iterable[str]
) -> list[SystemFile]:
    """Add the files that a system lacks, so that their cases fail.

    Those are the files of any other system that mostly has the same names, and one for each key.
    """
    suffix, stems, absent = own[0].path.suffix, {file.stem for file in own}, {}
    for other in systems:
        theirs = {file.stem: file.fields for file in other}
        if 2 * len(stems & theirs.keys()) >= min(len(stems), len(theirs)):
            absent.update({stem: fields for stem, fields in theirs.items() if stem not in stems})
    files = own + [SystemFile(Path(folder, s + suffix), s, fields) for s, fields in absent.items()]
    present = {name for file in files for name in file.names}
    return files + [SystemFile(Path(folder, k + suffix), k, {}) for k in keys if k not in present]
