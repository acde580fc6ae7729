"""The fields of a chart, and chart files as cases: one per course, beside its reference chart."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from music_eval.core import rules
from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.evidence import Finding
from music_eval.core.fields import Field
from music_eval.core.kind import FoundFile, References, Skipped, case_ids
from music_eval.core.records import Fields, Record
from music_eval.core.wording import with_verb
from music_eval.io.folders import is_audio_file, without_suffix
from music_eval.kinds.charts.readers.chart import course_in
from music_eval.kinds.charts.readers.folders import ChartFile
from music_eval.kinds.charts.readers.reading import (
    chart_parts,
    is_chart_file,
    open_chart,
    song_name,
)


def _courses(file: ChartFile) -> dict[str | None, str | None]:
    """Return course → the audio file that the header names, if it is there."""
    try:
        parts = chart_parts(file.path)
    except InputError:  # its one case will fail with the cause
        return {None: None}
    found = {}
    tag = without_suffix(file.name).casefold().removeprefix(file.song)
    for part in parts:
        audio = file.path.parent / part.audio.replace("\\", "/")
        course = part.course or (course_in(tag) if tag else None)
        found[course] = audio.as_posix() if os.path.isfile(audio) else None
    return found


def _charts_among(files: Sequence[FoundFile]) -> list[FoundFile]:
    """Return the charts. Other JSON is taken for a broken chart, unless it may describe audio."""
    sure = {file for file in files if is_chart_file(file.path)}
    if not sure:
        return []
    audio = {_song_at(file) for file in files if file not in sure and is_audio_file(file.path)}
    has_other_audio = bool(audio - set(map(_song_at, sure)))
    doubts_count = not has_other_audio or any(f.path.suffix.lower() == ".json" for f in sure)
    return [
        file
        for file in files
        if file in sure
        or (file.folder is None and not is_audio_file(file.path))
        or (doubts_count and is_chart_file(file.path, among_charts=True))
    ]


def _song_at(file: FoundFile) -> Path:
    return file.path.parent / song_name(file.path.name)


def _audio_of(charts: Sequence[FoundFile], files: Sequence[FoundFile]) -> list[Path]:
    """Return the audio files that have a chart's name."""
    songs = set(map(_song_at, charts))
    return [file.path for file in files if _song_at(file) in songs and is_audio_file(file.path)]


class _ReferenceCharts:
    """The reference charts, found by song and then by course."""

    def __init__(self, references: References) -> None:
        if not references.files and not references.is_folder:
            raise UsageError("the reference of a chart must be a file or a folder")
        self.root = Path(references.given)
        self.files = [
            file
            for file in references.files
            if file.folder is None or is_chart_file(file.path, among_charts=True)
        ]
        self.songs: dict[str, list[ChartFile]] = {}
        for file in (ChartFile(file.path, file.name) for file in self.files):
            self.songs.setdefault(PurePosixPath(file.song).name, []).append(file)
        self.unused = set(self.songs)
        self._courses = cache(_courses)  # every course of a song asks for the same files

    def owned_audio(self, files: Sequence[FoundFile]) -> set[Path]:
        """Return the audio that the reference charts name, or are named like."""
        if not any(is_audio_file(file.path) for file in files):
            return set()
        charts = (chart for same_song in self.songs.values() for chart in same_song)
        named = {Path(path) for chart in charts for path in self._courses(chart).values() if path}
        return named.union(_audio_of(self.files, files))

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


def _records(file: ChartFile, name: str, humans: _ReferenceCharts | None) -> Iterator[Record]:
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


FIELDS = (
    Field("chart", files="one", reader=open_chart, context=("audio",)),
    Field("reference_chart", files="one", reader=open_chart),
    Field("grid", files="one", rule=lambda value: value),  # a file, or the object itself
    Field("mel", files="one"),
    Field("course", rule=rules.non_blank),
    Field("bpm", rule=rules.positive),
)


def discover(
    files: Sequence[FoundFile], references: References | None
) -> Iterator[Fields | Skipped | Finding]:
    if not (charts := _charts_among(files)):
        return
    humans = _ReferenceCharts(references) if references else None
    records = [
        record
        for name, file in zip(case_ids(charts), charts, strict=True)
        for record in _records(ChartFile(file.path, file.name), name, humans)
    ]
    yield from records
    owned = set(_audio_of(charts, files))
    if humans and references:
        owned |= humans.owned_audio(references.files)
    for path in sorted(owned - {Path(r["audio"]) for r in records if r["audio"]}):
        yield Skipped(path, "it belongs to a chart, and no case reads it")
    if humans and humans.unused:
        songs = with_verb(len(humans.unused), "reference song", "has", "have")
        message = f"{songs} no chart, first {quoted(min(humans.unused))}"
        yield Finding("reference_unused", "warning", message)
