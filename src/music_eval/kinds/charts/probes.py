"""The nine corruptions of charts as probes, and their controls. Each keeps the original grid."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.random import Generator

from music_eval.core.case import Case
from music_eval.core.files import write_json
from music_eval.core.probe import Probe
from music_eval.kinds.charts.calibration import load_calibration
from music_eval.kinds.charts.corruptions import CORRUPTIONS, Corrupted, apply_corruption
from music_eval.kinds.charts.grammar import PatternModel
from music_eval.kinds.charts.readers.chart import Chart
from music_eval.kinds.charts.readers.grid import Grid
from music_eval.kinds.charts.readers.native import chart_data
from music_eval.kinds.charts.readers.reading import open_chart

_AGAINST_AUDIO = ("*.density_energy_*", "*.energy_*")


@dataclass(frozen=True)
class Played:
    """A chart on the grid that judges it. `moved_grid` is set by a control that shifts both."""

    chart: Chart
    model: PatternModel | None = None
    outcome: Corrupted | None = None
    moved_grid: Grid | None = None


class ChartProbe(Probe):
    """A probe for charts: `damage` gets a `Played` and returns one with other hits."""

    field = "chart"

    def seed_names(self, case: Case) -> tuple[object, ...]:
        return case.source, self.load(case, {}).chart.course

    def load(self, case: Case, options: Mapping[str, Any]) -> Played:
        branch = options.get("branch", "M")
        chart = case.load("chart", open_chart, course=case.get("course"), branch=branch)
        if "reference_chart" in case:
            human = case.load("reference_chart", open_chart, course=chart.course, branch=branch)
            chart = replace(chart, grid=human.grid or chart.grid, bpm=chart.bpm or human.bpm)
        grid = None if "grid" in case else chart.grid
        calibration = options.get("calibration")
        model = load_calibration(calibration).model if calibration else None
        return Played(replace(chart, bpm=case.get("bpm") or chart.bpm, grid=grid), model)

    def length(self, subject: Played) -> float:
        return len(subject.chart)

    def is_same(self, subject: Played, damaged: Played) -> bool:
        return subject.chart.events() == damaged.chart.events()

    def save(self, subject: Played, stem: Path) -> dict[str, Any]:
        write_json(stem.with_suffix(".json"), chart_data(subject.chart))
        return {
            "chart": stem.with_suffix(".json"),
            **({"grid": subject.moved_grid} if subject.moved_grid else {}),
        }

    def completed(self, case: Case) -> Case:
        """JSON cannot hold every detail of a grid, so the original chart goes on supplying it."""
        return case.with_fields(reference_chart=case.get("reference_chart", case["chart"]))

    def remarks(self, subject: Played, damaged: Played) -> dict[str, int]:
        if (outcome := damaged.outcome) is None:
            return {}
        return {
            "hits clamped to time 0": outcome.clamped,
            "hits stacked at one instant": outcome.stacked,
        }


class _Corruption(ChartProbe):
    def __init__(self, name: str) -> None:
        self.name = name
        self.doses, self.meaning = CORRUPTIONS[name].doses, CORRUPTIONS[name].meaning
        self.severity = (1, 1, 2) if name == "C6_density_scale" else (1, 2, 3)

    def damage(self, subject: Played, dose: float, random: Generator) -> Played:
        outcome = apply_corruption(subject.chart, self.name, dose, random, subject.model)
        return Played(outcome.chart, outcome=outcome)


C1, C1s, C2, C3, C4, C5, C6, C7, C8 = map(_Corruption, CORRUPTIONS)


class ColourSwap(ChartProbe):
    name, doses, meaning, is_control = "colour_swap", (1,), "don and ka change places", True
    # Human charts favour don, so whatever was learned from them is meant to notice.
    exempt = ("chart_grammar.*", "chart_gap.*", "*.pattern_*", "*.reciprocity_hash")

    def damage(self, subject: Played, dose: float, random: Generator) -> Played:
        return Played(subject.chart.with_hits(subject.chart.times, subject.chart.codes ^ 1))


class JointShift(ChartProbe):
    name, doses, is_control = "joint_shift", (1,), True
    meaning = "hits and grid both come 1 s later"
    exempt = _AGAINST_AUDIO

    def damage(self, subject: Played, dose: float, random: Generator) -> Played | None:
        chart = subject.chart
        if chart.grid is None:
            return None
        grid = chart.grid.shifted(dose)
        return Played(
            replace(chart.with_hits(chart.times + dose, chart.codes), grid=grid), moved_grid=grid
        )


class LateHits(ChartProbe):
    name, doses, is_control = "late_hits", (0.06,), True
    meaning = "C2 as a control: what does not depend on the grid should not notice"
    exempt = (
        *_AGAINST_AUDIO,
        *("chart_timing.*", "*phrases", "*rhythm_similarity", "*contrast", "*call_response*"),
        *("*reciprocity*", "*_frac", "*bars_active", "*boredom_v2*"),
    )

    def damage(self, subject: Played, dose: float, random: Generator) -> Played:
        return Played(subject.chart.with_hits(subject.chart.times + dose, subject.chart.codes))
