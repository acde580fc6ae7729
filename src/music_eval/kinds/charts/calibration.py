"""What human charts are like, per course: bands, pattern counts and gap references."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.errors import InputError, quoted
from music_eval.core.files import write_text
from music_eval.core.json_input import check_version, read_json
from music_eval.core.stamps import Stamp, file_stamp
from music_eval.core.text import StrPath, file_size
from music_eval.kinds.charts.bands import (
    Bands,
    CourseLimits,
    band_scores,
    fit_bands,
    fit_thresholds,
)
from music_eval.kinds.charts.features import Figures, chart_features
from music_eval.kinds.charts.gap import GapData, GapReference, descriptors, fit_reference
from music_eval.kinds.charts.grammar import ALPHA, ORDER, PatternModel
from music_eval.kinds.charts.placement import place
from music_eval.kinds.charts.readers.chart import COURSES, Chart

SCHEMA_VERSION = 1
_KIND = "chart_calibration"
_FEWEST_TELLING_HITS = 32
_NEEDS_COURSE = 'the chart needs a "course"'
_NEEDS_CHARTS = "a calibration needs charts, each with its course"


class CourseEntry(CourseLimits):
    """What a calibration holds of one course."""

    n: int  # charts
    n_songs: int
    score_bands: Bands  # of those charts' own scores
    gap: GapData | None  # None if under two charts have descriptors


@dataclass(frozen=True)
class _Member:
    """One human chart, as a calibration sees it."""

    song: str
    course: str
    tokens: IntArray
    marks: list[str]
    figures: Figures
    descriptors: FloatArray | None


def _compact(data: Mapping[str, object]) -> str:
    return json.dumps(data, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def _content_hash(data: Mapping[str, object]) -> str:
    content = {key: value for key, value in data.items() if key != "sha256"}
    return hashlib.sha256(_compact(content).encode(errors="backslashreplace")).hexdigest()


class Calibration:
    """The content of a calibration file. `sha256` covers all the rest of it."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.sha256: str = data["sha256"]
        self.courses: dict[str, CourseEntry] = data["courses"]
        self._references: dict[str, GapReference] = {}

    @cached_property
    def model(self) -> PatternModel:
        return PatternModel.from_data(self.data["trigrams"])

    @cached_property
    def _known(self) -> set[str]:
        return {mark for song, marks in self.data["songs"].items() for mark in (song, *marks)}

    def course(self, name: str | None) -> CourseEntry:
        """Return a course's entry; one that was not calibrated is an error."""
        if name is None or name not in self.courses:
            fault = f"the course {quoted(name)} is not calibrated" if name else _NEEDS_COURSE
            raise InputError(f"{fault}; the calibration holds {', '.join(self.courses)}")
        return self.courses[name]

    def gap_reference(self, name: str | None) -> GapReference | None:
        if (data := self.course(name)["gap"]) and name not in self._references:
            self._references[str(name)] = GapReference(data)
        return self._references.get(str(name))

    def includes(self, song: str, chart: Chart) -> bool:
        """Return whether it was fitted on a song of this name or title, or on these very hits."""
        return bool(self._known & {song, *_marks(chart)})

    def write(self, path: StrPath) -> None:
        write_text(path, _compact(self.data) + "\n")


def _marks(chart: Chart) -> list[str]:
    marks = [f"title:{chart.title.casefold()}"] if chart.title else []
    return marks + [f"hits:{chart.digest()}"] * (len(chart) >= _FEWEST_TELLING_HITS)


def _course_entry(members: list[_Member]) -> CourseEntry:
    figures = [member.figures for member in members]
    bands = fit_bands(figures)
    entry: CourseLimits = {"bands": bands, "thresholds": fit_thresholds(bands)}
    rows = [member.descriptors for member in members if member.descriptors is not None]
    return {
        "n": len(members),
        "n_songs": len({member.song for member in members}),
        **entry,
        "score_bands": fit_bands([band_scores(own, entry) for own in figures]),
        "gap": fit_reference(np.array(rows)) if len(rows) > 1 else None,
    }


def fit_calibration(
    charts: Iterable[tuple[str, Chart]], *, in_sample: bool = False, single_tempo: bool = False
) -> Calibration:
    """Fit the bands and the pattern model that generated charts are held against.

    Parameters
    ----------
    charts : (song name, human chart) pairs; each chart needs its course
    in_sample : score each chart's grammar under a model that has seen it, as ChartGenEval does.
        By default its whole song is left out, as a judged song will have been.
    single_tempo : count beats at each chart's median tempo instead of by its tempo map

    Returns
    -------
    The `Calibration`.

    Raises
    ------
    InputError : if there is no chart, or one has no course
    """
    songs: dict[str, list[_Member]] = {}
    for song, chart in charts:
        if chart.course is None:
            raise InputError(_NEEDS_CHARTS)
        placed = place(chart, chart.grid, single_tempo=single_tempo)
        figures, phi = chart_features(placed), descriptors(placed)
        member = _Member(song, chart.course, placed.tokens, _marks(chart), figures, phi)
        songs.setdefault(song, []).append(member)
    members = [member for _, own in sorted(songs.items()) for member in own]
    if not members:
        raise InputError(_NEEDS_CHARTS)
    model = PatternModel((member.course, member.tokens) for member in members)
    for own in songs.values():
        left_out = [] if in_sample else own
        for member in left_out:
            model.count(member.course, member.tokens, -1)
        for member in own:
            member.figures.update(model.figures(member.course, member.tokens))
        for member in left_out:
            model.count(member.course, member.tokens)
    by_course = {course: [m for m in members if m.course == course] for course in COURSES}
    data = {
        "schema_version": SCHEMA_VERSION,
        "kind": _KIND,
        "n_charts": len(members),
        "grammar_bands": "in_sample" if in_sample else "leave_one_song_out",
        "tempo": "single" if single_tempo else "map",
        "lm_order": ORDER,
        "lm_alpha": ALPHA,
        "songs": {
            song: sorted({mark for m in own for mark in m.marks}) for song, own in songs.items()
        },
        "courses": {course: _course_entry(own) for course, own in by_course.items() if own},
        "trigrams": model.to_data(),
    }
    return Calibration({**data, "sha256": _content_hash(data)})


@lru_cache(maxsize=4)
def _load(path: str, stamp: Stamp) -> Calibration:
    data = read_json(path)
    if not isinstance(data, dict) or data.get("kind") != _KIND:
        raise InputError("is not a calibration; make one with music-eval calibrate-charts", path)
    check_version(data.get("schema_version"), SCHEMA_VERSION, path)
    if data.get("sha256") != _content_hash(data):
        raise InputError(
            "is damaged or was edited: its hash differs; run calibrate-charts again", path
        )
    return Calibration(data)


def load_calibration(source: StrPath | Calibration) -> Calibration:
    """Return the calibration in a file, after checking its version and hash.

    Parameters
    ----------
    source : a file from `calibrate_charts`, or a `Calibration`, which is returned as it is

    Returns
    -------
    The `Calibration`.

    Raises
    ------
    InputError : if the file is missing, was changed, or is of a newer version
    """
    if isinstance(source, Calibration):
        return source
    file_size(source)  # refuses what is absent, or no regular file
    return _load(os.fspath(source), file_stamp(source))
