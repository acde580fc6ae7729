"""Repetition, variety, and call and response in a chart."""

from __future__ import annotations

from music_eval.core.case import Case
from music_eval.kinds.charts.features import Figures
from music_eval.kinds.charts.metrics.base import (
    CONFIRMED,
    DEVELOPMENT,
    NO_GRID,
    CalibratedChartMetric,
    band_score,
    declare,
)
from music_eval.kinds.charts.profile import Profile
from music_eval.kinds.charts.structure import PHRASE_KEYS


class ChartStructure(CalibratedChartMetric):
    """Repetition, variety, and call and response in a chart."""

    name = "chart_structure"
    measures = (
        declare(
            "repeat_4gram_rate",
            "share of 4-hit patterns that occurred before",
            title="Repeated patterns",
            headline=True,
        ),
        declare(
            "unique_4gram_rate",
            "share of 4-hit patterns that did not occur before",
            title="New patterns",
            alias_of="chart_structure.repeat_4gram_rate",
        ),
        declare(
            "color_switch_rate",
            "share of neighbouring hits that differ in colour",
            title="Colour switches",
        ),
        declare(
            "local_nps_cv",
            "standard deviation of the density over 2 s windows, over its mean",
            title="Density variation",
        ),
        declare(
            "boredom_rate",
            "share of 8-hit stretches with almost no variety",
            title="Monotonous stretches",
            direction="lower",
        ),
        band_score("repetition", level=CONFIRMED),
        band_score(
            "surface_variety", level=CONFIRMED, alias_of="chart_structure.repetition_adequacy_score"
        ),
        band_score("color_switch"),
        band_score("density_variation"),
        declare(
            "boredom_score",
            "1 when no stretch is monotonous: exp(−boredom_rate / 0.1)",
            title="Monotony score",
            direction="higher",
        ),
        declare("n_phrases", "number of two-bar phrases", title="Phrases", type=int),
        declare(
            "mean_rhythm_similarity",
            "Jaccard index of neighbouring phrases' rhythms",
            title="Rhythm similarity",
        ),
        declare(
            "mean_color_contrast",
            "share of the positions that neighbouring phrases both hit at which they differ "
            "in colour",
            title="Colour contrast",
        ),
        declare(
            "call_response_rate",
            "share of neighbouring phrases that are alike in rhythm and unlike in colour",
            title="Call and response",
        ),
        declare(
            "reciprocity",
            "how much phrases return after a different one (ABA)",
            title="Returning phrases",
            level=DEVELOPMENT,
        ),
        declare(
            "reciprocity_hash",
            "share of triples of phrases that are exactly ABA",
            title="Exactly returning phrases",
            level=DEVELOPMENT,
        ),
        declare("n_bars_active", "number of bars with a hit", title="Active bars", type=int),
        declare(
            "stagnation_frac",
            "share of bars that go on repeating",
            title="Stagnant bars",
            direction="lower",
            level=DEVELOPMENT,
        ),
        declare(
            "alienation_frac",
            "share of bars that are unlike any other within 32 bars",
            title="Unrelated bars",
            direction="lower",
            level=DEVELOPMENT,
        ),
        declare(
            "boredom_v2_raw",
            "share of bars that go on repeating or are unlike any other within 32 bars",
            title="Stagnant or unrelated bars",
            direction="lower",
            level=DEVELOPMENT,
        ),
    )

    def figures(self, case: Case, profile: Profile) -> Figures:
        return {**super().figures(case, profile), **profile.structure()}

    def why_missing(self, case: Case, profile: Profile, path: str, computed: bool) -> str:
        if path in PHRASE_KEYS and profile.chart.grid is None:
            return NO_GRID
        return super().why_missing(case, profile, path, computed)
