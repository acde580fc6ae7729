"""Finding charts in folders."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from music_eval.core.errors import InputError
from music_eval.io.folders import list_files
from music_eval.kinds.charts.readers.reading import is_chart_file, song_name


@dataclass(frozen=True)
class ChartFile:
    """A file, its name below the folder that was given, and the song that this name stands for."""

    path: Path
    name: str

    @property
    def song(self) -> str:
        return song_name(self.name)


def chart_files(path: Path) -> list[ChartFile]:
    """Return the file itself, or the charts below a folder."""
    if not path.exists():
        raise InputError("no such file or folder", path)
    if not path.is_dir():
        return [ChartFile(path, path.name)]
    names = list_files(path, lambda file: is_chart_file(file, among_charts=True))
    if not names:
        raise InputError("holds no charts (.tja, .osu or .json)", path)
    return [ChartFile(path / name, name) for name in names]
