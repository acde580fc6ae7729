"""`collect_qa_audio`: MusTBench's tracks, from local copies of MTG-Jamendo and Slakh2100."""

from __future__ import annotations

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from music_eval.core.errors import InputError, InputErrors, quoted
from music_eval.core.files import atomic_open, file_sha256
from music_eval.core.text import StrPath
from music_eval.io.folders import list_files
from music_eval.kinds.questions.asking.tables import TableSource, read_benchmark_table
from music_eval.kinds.questions.cells import track_id

_JAMENDO_FOLDERS = (
    *("", "audios", "audio", "raw_30s", "raw_30s/audio", "raw_30s_audio"),
    "mtg-jamendo-dataset/audios",
)
_SLAKH_FOLDERS = ("", "slakh2100_flac_redux", "slakh2100/slakh2100_flac_redux")
_SLAKH_SPLITS = ("", "train", "validation", "test", "omitted")


@dataclass(frozen=True)
class Collected:
    """File names that were (or in a dry run would be) copied, and those already in place."""

    copied: list[str]
    skipped: list[str]


class _DataSet:
    def __init__(self, name: str, root: StrPath | None) -> None:
        self.name, self.root = name, None if root is None else Path(root)
        self._everything: dict[str, list[Path]] | None = None

    def _search(self, root: Path, name: str) -> list[Path]:
        if self._everything is None:
            self._everything = {}
            for path in (root / found for found in list_files(root)):
                key = f"{path.parent.name}.flac" if path.name == "mix.flac" else path.name
                self._everything.setdefault(key, []).append(path)
        return self._everything.get(name, [])

    def source(self, name: str, places: list[str]) -> Path:
        if self.root is None:
            raise InputError(f"{name} is a {self.name} track; give that data set's root")
        found = [path for place in places if (path := self.root / place).is_file()]
        found = list(
            {path.resolve(): path for path in found or self._search(self.root, name)}.values()
        )
        if not found:
            raise InputError(f"holds no {name}", self.root)
        if len(found) > 1 and len(set(map(file_sha256, found))) > 1:
            raise InputError(f"and {found[1]} differ but both stand for {name}; keep one", found[0])
        return found[0]


def _locate(track: str, jamendo: _DataSet, slakh: _DataSet) -> tuple[str, Path]:
    if re.fullmatch("[0-9]+", track):
        name = f"{track}.mp3"
        shards = ("", track[-2:].zfill(2))
        places = [os.path.join(top, shard, name) for top in _JAMENDO_FOLDERS for shard in shards]
        return name, jamendo.source(name, places)
    if re.fullmatch("Track[0-9]{5}", track):
        name = f"{track}.flac"
        places = [
            os.path.join(top, split, end)
            for top in _SLAKH_FOLDERS
            for split in _SLAKH_SPLITS
            for end in (f"{track}/mix.flac", name)
        ]
        return name, slakh.source(name, places)
    raise InputError(f"the track id {quoted(track)} is neither digits nor Track and five digits")


def collect_qa_audio(
    table: TableSource,
    output: StrPath,
    *,
    jamendo_root: StrPath | None = None,
    slakh_root: StrPath | None = None,
    overwrite: bool = False,
    allow_extra_audio: bool = False,
    dry_run: bool = False,
) -> Collected:
    """Copy each track into one flat folder. Every fault is listed before anything is copied.

    Parameters
    ----------
    table : MusTBench's table, as a file or as rows
    output : the folder to fill
    jamendo_root, slakh_root : local copies of MTG-Jamendo and Slakh2100
    overwrite : replace files that differ from their source
    allow_extra_audio : accept other audio in `output`
    dry_run : check, and copy nothing

    Returns
    -------
    The names that were copied, and those that were already in place.

    Raises
    ------
    InputError : a track is absent or stands twice, or `output` holds something else
    """
    data_sets = _DataSet("MTG-Jamendo", jamendo_root), _DataSet("Slakh2100", slakh_root)
    sources: dict[str, Path] = {}
    errors, folder = [], Path(output)
    rows = read_benchmark_table(table).rows
    for track in dict.fromkeys(track_id(row.get("track_id")) for _, row in rows):
        try:
            sources.update([_locate(track, *data_sets)])
        except InputError as error:
            errors.append(error)
    present = set(os.listdir(folder)) if folder.is_dir() else set()
    extra = [name for name in present - sources.keys() if name.lower().endswith((".mp3", ".flac"))]
    if extra and not allow_extra_audio and not errors:
        cause = f"holds unrelated audio such as {min(extra)}; pass --allow-extra-audio"
        errors.append(InputError(cause, folder))
    copies, same = [], []
    for name, path in sources.items():
        if name in present and file_sha256(folder / name) == file_sha256(path):
            same.append(name)
        elif name in present and not overwrite:
            errors.append(InputError("differs from its source; pass --overwrite", folder / name))
        else:
            copies.append(name)
    if errors:
        raise InputErrors(errors)
    for name in [] if dry_run else copies:
        with open(sources[name], "rb") as source, atomic_open(folder / name, binary=True) as target:
            shutil.copyfileobj(source, target)
    return Collected(copies, same)
