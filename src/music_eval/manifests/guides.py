"""Pairing each clip with the files that it was asked to follow."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from music_eval.core.errors import InputError, UsageError, quoted, suggestion
from music_eval.core.records import Record
from music_eval.core.text import StrPath
from music_eval.io.folders import is_audio_file, list_files, without_suffix
from music_eval.kinds.audio.requests.readers import CURVE_SUFFIXES
from music_eval.kinds.audio.requests.written import has_extension
from music_eval.manifests.request_columns import FILE_REQUESTS
from music_eval.manifests.system_files import by_stem

_WRITTEN_SUFFIXES = (".lab", ".jams", ".txt", ".csv", ".tsv", ".json")
# What a folder may hold for each field, besides audio.
_SUFFIXES = {
    "chords": (*_WRITTEN_SUFFIXES, ".chords"),
    "beats": (*_WRITTEN_SUFFIXES, ".beats"),
    "dynamics": CURVE_SUFFIXES,
    "melody": (*_WRITTEN_SUFFIXES, ".mid", ".midi"),
}


def _index(field: str, folder: StrPath) -> dict[str, Path]:
    """Return a folder's files by name. Notes or an annotation are more exact than their audio."""

    def is_written(path: Path) -> bool:
        return path.suffix.lower() in _SUFFIXES.get(field, ())

    names = list_files(folder, lambda p: is_written(p) or (field != "chords" and is_audio_file(p)))
    if not names:
        raise InputError(f'holds no files for "{field}"', folder)
    written = by_stem(folder, (name for name in names if is_written(Path(name))))
    return written | by_stem(folder, (n for n in names if without_suffix(n) not in written))


class Guides:
    """A folder of files for each of some fields, and the table whose cells may name others."""

    def __init__(self, folders: Mapping[str, StrPath], table: StrPath | None) -> None:
        for field in (field for field in folders if field not in FILE_REQUESTS):
            hint = suggestion(field, FILE_REQUESTS) or f"; use {', '.join(FILE_REQUESTS)}"
            raise UsageError(f"a folder of guides cannot be for {quoted(field)}{hint}")
        self._folders, self._table_folder = folders, Path(table or ".").parent
        self._files = {field: _index(field, folder) for field, folder in folders.items()}

    @property
    def names(self) -> Collection[str]:
        return dict.fromkeys(name for files in self._files.values() for name in files)

    def files_of(self, record: Record, names: Sequence[str]) -> dict[str, Path]:
        """Return a case's guides: those that its cells name, or those with one of its `names`.

        Where a folder has none, the path is the one that should be there, so that the case fails.
        """
        found = {}
        for field in FILE_REQUESTS:
            cell, folder = record.get(field), self._folders.get(field)
            if isinstance(cell, str) and has_extension(cell):
                beside = self._table_folder / cell
                found[field] = Path(folder, cell) if folder and not beside.exists() else beside
            elif cell is None and folder is not None:
                files = self._files[field]
                absent = Path(folder, names[-1] + next(iter(files.values())).suffix)
                found[field] = next((files[name] for name in names if name in files), absent)
        return found
