"""Counts and rhythm of a chart, and where each feature lies against its human band."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Table
from music_eval.kinds.charts.bands import BAND_FEATURES
from music_eval.kinds.charts.drawings import against_bands, density_curve
from music_eval.kinds.charts.features import Figures
from music_eval.kinds.charts.metrics.base import (
    BAND_TITLES,
    CalibratedChartMetric,
    band_score,
    declare,
)
from music_eval.kinds.charts.metrics.coupling import ChartCoupling
from music_eval.kinds.charts.metrics.grammar import ChartGrammar
from music_eval.kinds.charts.metrics.structure import ChartStructure
from music_eval.kinds.charts.profile import Profile
from music_eval.kinds.charts.readers.reading import open_chart


def _titles(keys: Iterable[str]) -> dict[str, str]:
    families = (ChartFeatures, ChartCoupling, ChartGrammar, ChartStructure)
    titles = {measure.path: measure.title for family in families for measure in family.measures}
    return {key: titles[key] for key in keys}


class ChartFeatures(CalibratedChartMetric):
    """Counts and rhythm of a chart, and where each feature lies against its human band."""

    name = "chart_features"
    measures = (
        declare("n_notes", "number of hits", title="Hits", type=int, headline=True),
        declare(
            "n_ignored_notes",
            "number of rolls, balloons, end marks, mines and notes of unknown type",
            title="Ignored notes",
            type=int,
        ),
        declare(
            "duration_active_s",
            "time from the first hit to the last",
            title="Active length",
            unit="s",
        ),
        declare(
            "local_nps_mean",
            "mean density over 2 s windows",
            title="Mean local density",
            unit="hits/s",
        ),
        declare(
            "local_nps_max",
            "density of the busiest 2 s window",
            title="Highest density",
            unit="hits/s",
        ),
        declare(
            "ioi_cv",
            "standard deviation of the gaps between hits, over their mean",
            title="Gap variation",
        ),
        declare(
            "ioi_entropy_bits",
            "entropy of the note values of the gaps between hits",
            title="Rhythm entropy",
            unit="bits",
        ),
        declare(
            "short_ioi_rate",
            "share of gaps between hits that last under an eighth of a beat",
            title="Very short gaps",
        ),
        declare("big_note_rate", "share of hits that are big", title="Big hits"),
        band_score("rhythm_complexity"),
        band_score("big_note"),
        *(
            declare(
                f"{name}_adequacy_band_sigma",
                f"half band widths by which {feature} lies above (+) or below (−) the human band",
                title=f"{BAND_TITLES[name]} beyond the band",
            )
            for name, feature in BAND_FEATURES.items()
        ),
        declare(
            "beside_reference",
            "each figure beside the reference chart's",
            title="Beside the reference",
            type=list,
            columns=("measure", "generated", "human"),
        ),
    )

    def figures(self, case: Case, profile: Profile) -> Figures:
        chart = case.load("chart", open_chart, course=case.get("course"), branch=self.branch)
        return {**super().figures(case, profile), "n_ignored_notes": chart.ignored}

    def views(self, case: Case, profile: Profile) -> Iterator[Evidence]:
        human, ours = self.human(case), {**profile.features, **profile.calibrated}
        yield density_curve(profile.chart, human)
        theirs: Figures = {}
        if human is not None:
            beside = Profile(replace(human, course=profile.chart.course), profile.calibration)
            theirs = {**beside.features, **beside.calibrated}
            rows = [{"measure": key, "generated": ours[key], "human": theirs[key]} for key in ours]
            yield Table("beside_reference", rows)
        course = profile.calibration.course(profile.chart.course) if profile.calibration else None
        if course or theirs:
            keys = ["n_notes", *BAND_FEATURES.values(), "boredom_rate"]
            yield against_bands(
                "Features against human charts",
                _titles(keys),
                ours,
                course["bands"] if course else {},
                theirs,
            )
        if course:
            scores = [key for key in ours if key.endswith("_score")]
            yield against_bands(
                "Scores against held-out human charts",
                _titles(scores),
                ours,
                course["score_bands"],
                theirs,
            )
