"""Chart files and folders as cases: one per course, each beside its human chart."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, MusicEvalWarning, UsageError, quoted
from music_eval.core.manifest import make_case
from music_eval.formats.charts.chart import course_in
from music_eval.formats.charts.folders import ChartFile, chart_files
from music_eval.formats.charts.reading import chart_parts, is_chart_file
from music_eval.formats.folders import list_files, without_suffix


def holds_charts(paths: list[Path]) -> bool:
    """Return whether any of these is a chart, or a folder with one. Audio is then context."""
    return any(list_files(p, is_chart_file) if p.is_dir() else is_chart_file(p) for p in paths)


def _courses(file: ChartFile) -> dict[str | None, str | None]:
    """Return course → the audio file that the header names, if it is there."""
    try:
        parts = chart_parts(file.path)
    except InputError:  # its one case will fail with the cause
        return {None: None}
    found = {}
    for course, chart in parts:
        try:
            audio = file.path.parent / chart().audio.replace("\\", "/")
        except InputError:
            audio = file.path.parent
        tag = without_suffix(file.name).casefold().removeprefix(file.song)
        found[course or (course_in(tag) if tag else None)] = (
            audio.as_posix() if os.path.isfile(audio) else None
        )
    return found


class _Humans:
    """The reference charts, found by song and then by course."""

    def __init__(self, reference: Any) -> None:
        if not isinstance(reference, str | os.PathLike) or not os.path.exists(reference):
            raise UsageError(f"no such reference file or folder: {quoted(str(reference))}")
        self.root = Path(reference)
        self.songs: dict[str, list[ChartFile]] = {}
        for file in chart_files(self.root):
            self.songs.setdefault(PurePosixPath(file.song).name, []).append(file)
        self.unused = set(self.songs)
        self._courses = cache(_courses)  # every course of a song asks for the same files

    def partner(self, file: ChartFile, course: str | None) -> tuple[str, str | None]:
        """Return the human chart and its audio; without one, a path that makes the case fail."""
        song = PurePosixPath(file.song).name if self.root.is_dir() else next(iter(self.songs))
        self.unused.discard(song)
        same_song = self.songs.get(song, [])
        same_song = [human for human in same_song if human.song == file.song] or same_song
        read = [(human, self._courses(human)) for human in same_song]
        fitting = [(h, c) for h, c in read if course in c] or [
            (h, c) for h, c in read if None in c or course is None or len(c) > 1
        ]
        if len(fitting) > 1:
            names = " or ".join(quoted(human.name) for human, _ in fitting)
            raise InputError(f"could pair with {names}; keep one, or write a manifest", file.path)
        if not fitting:
            return (self.root / f"{file.song} [{course}]").as_posix(), None
        return fitting[0][0].path.as_posix(), fitting[0][1].get(course)


def _records(file: ChartFile, name: str, humans: _Humans | None) -> Iterator[dict[str, Any]]:
    for course, audio in _courses(file).items():
        human, human_audio = humans.partner(file, course) if humans else (None, None)
        yield {
            "id": f"{name}:{course}" if course else name,
            "chart": file.path.as_posix(),
            "course": course,
            "reference_chart": human,
            "audio": audio or human_audio,
            "source": file.song,
            "labels": {"course": course} if course else {},
        }


def chart_cases(paths: list[Path], reference: Any) -> list[Case]:
    """Return a case per course of each chart. The human charts may cover more songs."""
    files = list({file.path: file for path in paths for file in chart_files(path)}.values())
    distinct = len({file.name for file in files}) == len(files)
    humans = None if reference is None else _Humans(reference)
    cases = [
        make_case(record)
        for file in files
        for record in _records(file, file.name if distinct else file.path.as_posix(), humans)
    ]
    if humans and humans.unused:
        first = quoted(min(humans.unused))
        message = f"{len(humans.unused)} reference song(s) have no chart, first {first}"
        warnings.warn(message, MusicEvalWarning, stacklevel=2)
    return cases
