"""What the chart metrics share: one reading of the chart, its grid and its calibration."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import InputError, Unmeasurable
from music_eval.core.evidence import Evidence, Finding, Missing, Value
from music_eval.core.json_input import read_json
from music_eval.core.manifest import case_error
from music_eval.core.measure import Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.kinds.charts.bands import BAND_FEATURES
from music_eval.kinds.charts.calibration import Calibration, load_calibration
from music_eval.kinds.charts.estimated_grids import TRACKERS, check_tracker, estimate_grid
from music_eval.kinds.charts.features import Figures
from music_eval.kinds.charts.placement import Placed, place
from music_eval.kinds.charts.profile import Profile
from music_eval.kinds.charts.readers.chart import Chart, parse_course
from music_eval.kinds.charts.readers.grid import Grid, grid_from_data
from music_eval.kinds.charts.readers.reading import open_chart, song_name

CONFIRMED = "confirmed: it responded to a planned corruption on held-out songs"
DEVELOPMENT = "development evidence only"
DESCRIPTIVE = "descriptive: no test of its own is published"
NO_CALIBRATION = (
    "no calibration: run music-eval calibrate-charts FOLDER --output FILE, "
    "and pass --calibration FILE"
)
NO_GRID = 'no grid: give "reference_chart" or "grid"; a grid is never inferred from hit times'
BAND_TITLES = {name: name.replace("_", " ").capitalize() for name in BAND_FEATURES} | {
    "color_switch": "Colour switch",
    "pattern_ic": "Pattern surprisal",
}
_TOO_SMALL = "the chart has too few hits or bars for this"


def declare(path: str, meaning: str, *, level: str = DESCRIPTIVE, **more: Any) -> Measure:
    return Measure(path, meaning, evidence_level=level, **more)


def band_score(name: str, **more: Any) -> Measure:
    return declare(
        f"{name}_adequacy_score",
        f"1 while {BAND_FEATURES[name]} is inside the human band of the course, and less outside",
        title=f"{BAND_TITLES[name]} score",
        direction="higher",
        caveat="a fifth of human charts lie outside the band",
        **more,
    )


def _tracker_named(data: Any) -> str | None:
    asks = isinstance(data, Mapping) and not {"downbeats", "segments"} & data.keys()
    return data["source"] if asks and data.get("source") in TRACKERS else None


def _grid_data(source: Any) -> Any:
    return read_json(source) if isinstance(source, os.PathLike) else source


def _given_grid(source: Any, *, bpm: float | None, last_seconds: float) -> Grid:
    if isinstance(source, Grid):
        return source
    return grid_from_data(_grid_data(source), bpm, last_seconds)


def _estimated(case: Case, tracker: str) -> Grid:
    try:
        return estimate_grid(measurable_audio(case), tracker)
    except InputError as error:
        raise Unmeasurable(str(error)) from None


def _charts(case: Case, branch: str) -> tuple[Chart, Chart | None]:
    chart = case.load("chart", open_chart, course=case.get("course"), branch=branch)
    if "reference_chart" not in case:
        return chart, None
    return chart, case.load("reference_chart", open_chart, course=chart.course, branch=branch)


def _grid(case: Case, chart: Chart, human: Chart | None, tracker: str) -> Grid | None:
    if "grid" in case:
        if named := _tracker_named(case.load("grid", _grid_data)):
            return _estimated(case, named)
        return case.load(
            "grid", _given_grid, bpm=chart.bpm, last_seconds=float(chart.times.max(initial=0))
        )
    if human is not None and human.grid:
        return replace(human.grid, source="authored")
    if tracker != "none" and "audio" in case:
        return _estimated(case, tracker)
    return chart.grid and replace(chart.grid, source="self_declared")


def _placed(case: Case, branch: str, tempo: str, tracker: str) -> tuple[Placed, Placed | None]:
    chart, human = _charts(case, branch)
    chart = replace(chart, bpm=case.get("bpm") or chart.bpm or (human.bpm if human else None))
    single = tempo == "single" or "bpm" in case
    placed = place(chart, _grid(case, chart, human, tracker), single_tempo=single)
    return placed, None if human is None else place(human, human.grid, single_tempo=single)


def _profile(case: Case, calibration: Calibration | None, *settings: str) -> Profile:
    chart = case.derive(_placed, *settings)[0]
    if calibration:
        try:
            calibration.course(chart.course)
        except InputError as error:
            raise Unmeasurable(error.cause) from None
        for name, own in zip(("chart", "reference_chart"), _charts(case, settings[0]), strict=True):
            song = song_name(PurePosixPath(case.written_path(name) or "").name)
            if own is not None and calibration.includes(song, own):
                message = (
                    "this song is in the calibration, which flatters its scores; use --exclude"
                )
                case.notice("chart", Finding("song_in_calibration", "warning", message))
    return Profile(chart, calibration)


class ChartMetric(Metric):
    """A family of figures about a Taiko-style chart. Set an option for all as ``*.OPTION``."""

    codes = ()
    version = "1"
    needs = ("chart",)
    reads: Sequence[str] = ("course", "bpm", "grid", "reference_chart", "audio", "mel")

    branch = Option("M", "the TJA route to follow", choices=("N", "E", "M"))
    tempo = Option(
        "map", "count beats by the grid's tempo changes, or at one bpm", choices=("map", "single")
    )
    estimate_grid = Option(
        "none", "beat tracker for a case with audio and no other grid", choices=("none", *TRACKERS)
    )

    def figures(self, case: Case, profile: Profile) -> Figures:
        """Return figures by key. Declared keys that it lacks need a calibration."""
        return {**profile.features, **profile.calibrated}

    def why_missing(self, case: Case, profile: Profile, path: str, computed: bool) -> str:
        if not computed and profile.calibration is None:
            return NO_CALIBRATION
        return _TOO_SMALL if profile.chart.bpm else 'no tempo: give "bpm"; or too few hits'

    def views(self, case: Case, profile: Profile) -> Iterator[Evidence]:
        yield from ()

    @property
    def fitted(self) -> Calibration | None:
        return None

    def human(self, case: Case) -> Placed | None:
        return case.derive(_placed, self.branch, self.tempo, self.estimate_grid)[1]

    def check(self, cases: Sequence[Case]) -> None:
        asked = {self.estimate_grid, *(_tracker_named(case.get("grid")) for case in cases)}
        for tracker in (tracker for tracker in TRACKERS if tracker in asked):
            check_tracker(tracker)
        for case in (case for case in cases if "course" in case):
            try:
                course = parse_course(case["course"])
                if self.fitted:
                    self.fitted.course(course)
            except InputError as error:
                raise case_error(case, error.cause) from None

    def measure(self, case: Case) -> Iterator[Evidence]:
        profile = case.derive(_profile, self.fitted, self.branch, self.tempo, self.estimate_grid)
        if not len(profile.chart):
            raise Unmeasurable("the chart has no hits")
        figures = self.figures(case, profile)
        for path in (measure.path for measure in self.measures if not measure.columns):
            if figures.get(path) is None:
                yield Missing(path, self.why_missing(case, profile, path, path in figures))
            else:
                yield Value(path, figures[path])
        yield from self.views(case, profile)


class CalibratedChartMetric(ChartMetric):
    """A family with figures that need human charts to compare with."""

    # A file's name tells whether its song is in the calibration.
    reads = (*ChartMetric.reads, "chart:name", "reference_chart:name")

    calibration: Option[str | None] = Option(
        None, "a file from calibrate-charts", in_signature=False
    )

    @cached_property
    def fitted(self) -> Calibration | None:
        return load_calibration(self.calibration) if self.calibration else None

    def identity(self) -> Mapping[str, str]:
        return {"calibration": self.fitted.sha256[:16] if self.fitted else "none"}
