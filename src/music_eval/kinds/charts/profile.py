"""A chart's whole profile, as plain functions for a notebook."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from music_eval.core.text import StrPath
from music_eval.kinds.charts.bands import band_scores
from music_eval.kinds.charts.calibration import Calibration, load_calibration
from music_eval.kinds.charts.coupling import audio_figures
from music_eval.kinds.charts.features import Figures, chart_features
from music_eval.kinds.charts.gap import PHI_KEYS, descriptors
from music_eval.kinds.charts.placement import Placed, place
from music_eval.kinds.charts.readers.grid import Grid, grid_from_data
from music_eval.kinds.charts.readers.reading import open_chart
from music_eval.kinds.charts.structure import bar_figures, phrase_figures
from music_eval.kinds.charts.timing import Timing, measure_timing

_AUDIO_MARGIN_SECONDS = 0.05


class Profile:
    """The parts of a profile, each computed when first asked for."""

    def __init__(self, chart: Placed, calibration: Calibration | None) -> None:
        self.chart, self.calibration = chart, calibration

    @cached_property
    def features(self) -> Figures:
        return chart_features(self.chart)

    @cached_property
    def calibrated(self) -> Figures:
        """Grammar figures and band scores; empty without a calibration."""
        if self.calibration is None:
            return {}
        course = self.calibration.course(self.chart.course)
        grammar = self.calibration.model.figures(self.chart.course, self.chart.tokens)
        if self.chart.bpm is None:  # every token would be "start", which no human chart has
            grammar = dict.fromkeys(grammar)
        return {**grammar, **band_scores({**self.features, **grammar}, course)}

    def structure(self) -> Figures:
        return {**phrase_figures(self.chart), **bar_figures(self.chart)}

    def gap(self) -> Figures:
        phi = descriptors(self.chart)
        if phi is None:
            return dict.fromkeys(PHI_KEYS)
        reference = self.calibration.gap_reference(self.chart.course) if self.calibration else None
        return {
            **dict(zip(PHI_KEYS, phi.tolist(), strict=True)),
            **(reference.figures(phi) if reference else {}),
        }

    def timing(self, *, coarse: bool = False, audio_seconds: float | None = None) -> Timing | None:
        chart = self.chart
        if chart.grid is None or len(chart) < 2:
            return None
        within = None
        if audio_seconds is not None:
            within = (
                -_AUDIO_MARGIN_SECONDS - chart.origin,
                audio_seconds + _AUDIO_MARGIN_SECONDS - chart.origin,
            )
        return measure_timing(chart.times, chart.grid, coarse=coarse, within=within)


def compute_chart_features(events: Any, bpm: float | None = None) -> Figures:
    """Return the raw features of a chart's hits at one tempo.

    Parameters
    ----------
    events : hits as dicts or (seconds, type) pairs, a `Chart`, or a chart file
    bpm : the tempo; by default the chart's own

    Returns
    -------
    A dict of figures by measure name, with None where there are too few hits.

    Raises
    ------
    InputError : if the chart cannot be read

    Examples
    --------
    >>> hits = [(0.25 * i, "don" if i % 2 else "ka") for i in range(17)]
    >>> compute_chart_features(hits, bpm=120)["density_nps"]
    4.25
    """
    chart = open_chart(events)
    return chart_features(place(replace(chart, bpm=bpm or chart.bpm)))


def profile_chart(
    events: Any,
    bpm: float | None = None,
    course: str | None = None,
    *,
    grid: Grid | Any = None,
    calibration: Calibration | StrPath | None = None,
    mel: Any = None,
    audio_seconds: float | None = None,
    single_tempo: bool = False,
    coarse: bool = False,
) -> Figures:
    """Return every figure of one chart that the arguments allow.

    Parameters
    ----------
    events : hits as dicts or (seconds, type) pairs, a `Chart`, or a chart file
    bpm : the tempo; by default the chart's own
    course : the course to take from a file, and to look up in the calibration
    grid : a `Grid` or its JSON; by default the chart's own, with ``grid_source`` saying so
    calibration : adds grammar, band scores and the gap to human charts
    mel : a log-mel spectrogram from `music_eval.dsp.mel.log_mel`; adds audio coupling
    audio_seconds : the song's length, to which the grid is limited
    single_tempo : count beats at `bpm` even if the grid has tempo changes
    coarse : time hits against beats and their halves, thirds and quarters only

    Returns
    -------
    A dict of the ``chart_*`` measures, by their names without the metric's.

    Raises
    ------
    InputError : if the chart, grid or calibration cannot be read
    """
    chart = open_chart(events, course=course)
    chart = replace(chart, bpm=bpm or chart.bpm)
    if grid is None:
        grid = chart.grid and replace(chart.grid, source="self_declared")
    elif not isinstance(grid, Grid):
        grid = grid_from_data(grid, chart.bpm, audio_seconds or float(chart.times.max(initial=0)))
    profile = Profile(
        place(chart, grid, single_tempo=single_tempo),
        None if calibration is None else load_calibration(calibration),
    )
    timing = profile.timing(coarse=coarse, audio_seconds=audio_seconds)
    return {
        **profile.features,
        **profile.calibrated,
        **({"grid_source": grid.source, **timing.figures} if grid and timing else {}),
        **profile.structure(),
        **profile.gap(),
        **({} if mel is None else audio_figures(profile.chart, np.asarray(mel))),
    }
