"""Repetition, variety, and call and response in a chart."""

from __future__ import annotations

from music_eval.charts.features import Figures
from music_eval.charts.profile import Profile
from music_eval.charts.structure import PHRASE_KEYS
from music_eval.core.case import Case
from music_eval.metrics._chart import (
    CONFIRMED,
    DEVELOPMENT,
    NO_GRID,
    CalibratedChartMetric,
    band_score,
    declare,
)


class ChartStructure(CalibratedChartMetric):
    """Repetition, variety, and call and response in a chart."""

    name = "chart_structure"
    measures = (
        declare("repeat_4gram_rate", "share of 4-hit patterns that occurred before", headline=True),
        declare("unique_4gram_rate", "1 minus that", alias_of="chart_structure.repeat_4gram_rate"),
        declare("color_switch_rate", "share of neighbouring hits that differ in colour"),
        declare("local_nps_cv", "deviation of the density over its mean"),
        declare("boredom_rate", "share of 8-hit stretches with almost no variety", "", "lower"),
        band_score("repetition", "repeat_4gram_rate", CONFIRMED),
        band_score(
            "surface_variety",
            "unique_4gram_rate",
            CONFIRMED,
            alias_of="chart_structure.repetition_adequacy_score",
        ),
        band_score("color_switch", "color_switch_rate"),
        band_score("density_variation", "local_nps_cv"),
        declare("boredom_score", "exp(−boredom_rate / 0.1)", "", "higher"),
        declare("n_phrases", "two-bar phrases", type=int),
        declare("mean_rhythm_similarity", "Jaccard index of neighbouring phrases' rhythms"),
        declare("mean_color_contrast", "share of their common slots that differ in colour"),
        declare("call_response_rate", "share of neighbours alike in rhythm and unlike in colour"),
        declare(
            "reciprocity", "how much phrases return after a different one (ABA)", level=DEVELOPMENT
        ),
        declare("reciprocity_hash", "share of exact ABA triples", level=DEVELOPMENT),
        declare("n_bars_active", "bars with a hit", type=int),
        declare("stagnation_frac", "share of bars that go on repeating", "", "lower", DEVELOPMENT),
        declare("alienation_frac", "share of bars unlike any within 32", "", "lower", DEVELOPMENT),
        declare("boredom_v2_raw", "share of bars that are either", "", "lower", DEVELOPMENT),
    )

    def figures(self, case: Case, profile: Profile) -> Figures:
        return {**super().figures(case, profile), **profile.structure()}

    def why_missing(self, case: Case, profile: Profile, path: str, computed: bool) -> str:
        if path in PHRASE_KEYS and profile.chart.grid is None:
            return NO_GRID
        return super().why_missing(case, profile, path, computed)
