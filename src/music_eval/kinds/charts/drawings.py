"""A chart as views: its note lane, its density, and its figures against human bands."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from music_eval.core.views import Curve, Estimate, Estimates, Lanes, Series, Spans, Tone
from music_eval.kinds.charts.bands import Bands
from music_eval.kinds.charts.features import Figures, local_density
from music_eval.kinds.charts.placement import Placed

_MOST_HITS = 4000


def note_lane(chart: Placed, clean: Any, human: Placed | None) -> Lanes:
    """Return the hits over the bar lines. `clean` marks those on the grid; None if unknown."""

    def marks(name: str, own: Placed, chosen: Any, lane: int, tone: Tone) -> Spans:
        times = own.times[:_MOST_HITS][chosen[:_MOST_HITS]] + own.origin
        return Spans(name, times, times, np.full(len(times), lane), tone)

    kas = chart.codes & 1 == 1
    spans = [marks("don", chart, ~kas, 0, "red"), marks("ka", chart, kas, 0, "blue")]
    names = ["chart"]
    if clean is not None:
        spans.append(marks("off the grid", chart, ~clean, len(names), "warn"))
        names.append("off grid")
    if human is not None:
        kas = human.codes & 1 == 1
        spans += [
            marks("human don", human, ~kas, len(names), "red"),
            marks("human ka", human, kas, len(names), "blue"),
        ]
        names.append("human")
    rules = chart.grid.downbeats[:_MOST_HITS] + chart.origin if chart.grid else ()
    return Lanes("Notes", spans, names, rules, timeline=True)


def density_curve(chart: Placed, human: Placed | None) -> Curve:
    series = []
    for name, own in (("chart", chart), ("human", human)):
        if own is not None:
            starts, density = local_density(own)
            step = 1 + len(starts) // 1000
            series.append(Series(name, (starts + 1 + own.origin)[::step], density[::step]))
    return Curve("Density", series, y_label="hits a second", timeline=True)


def against_bands(
    title: str, keys: Mapping[str, str], figures: Figures, bands: Bands, human: Figures
) -> Estimates:
    """Return figures over the middle 80 % of human charts, with this song's human value.

    `keys` maps each figure to its label.
    """
    rows = []
    for key in (key for key in keys if figures.get(key) is not None):
        band = (bands[key]["p10"], bands[key]["p90"]) if key in bands else None
        tone: Tone = "warn" if band and not band[0] <= figures[key] <= band[1] else "plain"
        notes = [f"band {band[0]:.3g} to {band[1]:.3g}"] if band else []
        notes += [f"human {human[key]:.4g}"] if human.get(key) is not None else []
        rows.append(Estimate(keys[key], figures[key], band=band, tone=tone, note="; ".join(notes)))
    return Estimates(title, rows, shared_axis=False)
