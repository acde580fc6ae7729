"""How far a chart lies from the human charts of its course, over 32 descriptors."""

from __future__ import annotations

from music_eval.core.case import Case
from music_eval.kinds.charts.features import Figures
from music_eval.kinds.charts.gap import PHI_KEYS
from music_eval.kinds.charts.metrics.base import DEVELOPMENT, CalibratedChartMetric, declare
from music_eval.kinds.charts.placement import CODE_NAMES
from music_eval.kinds.charts.profile import Profile

_OCTAVES = (
    "under 1/16",
    "1/16 to 1/8",
    "1/8 to 1/4",
    "1/4 to 1/2",
    "1/2 to 1",
    "1 to 2",
    "2 to 4",
    "4 or more",
)
_DESCRIPTORS = (
    *(f"number per second of gaps between hits that last {beats} beats" for beats in _OCTAVES),
    *(f"share of neighbouring hits that are {a} then {b}" for a in CODE_NAMES for b in CODE_NAMES),
    *(f"{rank}th percentile of the number of hits in a beat" for rank in (10, 50, 90)),
    "share of distinct coarse 4-hit patterns",
    "share of big hits",
    "entropy of hit types, in bits",
    "entropy of the types of neighbouring hits, in bits",
    "share of neighbouring hits that differ in colour",
)
_ALIASES = {"phi_28": "chart_features.big_note_rate", "phi_31": "chart_structure.color_switch_rate"}


class ChartGap(CalibratedChartMetric):
    """How far a chart lies from the human charts of its course, over 32 descriptors."""

    name = "chart_gap"
    measures = (
        declare(
            "manifold_gap_raw",
            "mean distance of the descriptors to those of the 20 nearest human charts",
            title="Gap to human charts",
            unit="z",
            direction="lower",
            level=DEVELOPMENT,
            headline=True,
        ),
        declare(
            "manifold_score",
            "exp(−manifold_gap_raw / the same distance among human charts)",
            title="Gap score",
            direction="higher",
            level=DEVELOPMENT,
        ),
        declare(
            "manifold_gap_mahal",
            "Mahalanobis distance of the descriptors to the mean of the human charts",
            title="Gap to the human mean",
            unit="z",
            direction="lower",
            level=DEVELOPMENT,
        ),
        declare(
            "manifold_n_ref",
            "number of human charts that it was compared with",
            title="Human charts",
            level=DEVELOPMENT,
            type=int,
        ),
        *(
            declare(
                key,
                meaning,
                title=f"Descriptor {key.removeprefix('phi_')}",
                level=DEVELOPMENT,
                alias_of=_ALIASES.get(key, ""),
            )
            for key, meaning in zip(PHI_KEYS, _DESCRIPTORS, strict=True)
        ),
    )

    def figures(self, case: Case, profile: Profile) -> Figures:
        return profile.gap()

    def why_missing(self, case: Case, profile: Profile, path: str, computed: bool) -> str:
        if profile.calibration and not computed:
            return "it needs 4 hits, a tempo, and two calibrated charts of this course"
        return super().why_missing(case, profile, path, computed)
