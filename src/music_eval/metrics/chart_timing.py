"""How closely hits sit on a grid that comes from elsewhere."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.charts.drawings import note_lane
from music_eval.charts.features import Figures
from music_eval.charts.profile import Profile
from music_eval.charts.timing import Timing
from music_eval.core.case import Case
from music_eval.core.evidence import Evidence
from music_eval.core.options import Option
from music_eval.metrics._audio import measurable_audio
from music_eval.metrics._chart import (
    CONFIRMED,
    DESCRIPTIVE,
    NO_GRID,
    ChartMetric,
    declare,
)

_MATCHED_ONLY = "it ignores hits without an anchor; read it with unsupported_rate"
_ERRORS = {
    "absolute_offset_abs": "a hit's distance to its anchor",
    "absolute_error": "that distance beyond 6 ms",
    "relative_interval_abs": "a gap's difference from its anchors' gap",
    "relative_error": "that difference beyond 6 ms or 2.5 %",
}


def _timing(case: Case, profile: Profile, lattice: str) -> Timing | None:
    seconds = measurable_audio(case).duration_seconds if "audio" in case else None
    return profile.timing(coarse=lattice == "coarse", audio_seconds=seconds)


class ChartTiming(ChartMetric):
    """How closely hits sit on a grid that comes from elsewhere."""

    name = "chart_timing"
    measures = (
        declare(
            "clean_rate",
            "share of hits within 6 ms of their anchor",
            "",
            "higher",
            CONFIRMED,
            headline=True,
            caveat="random hits reach clean_rate_chance, and a self-declared grid proves little",
        ),
        declare("clean_rate_chance", "the clean rate of hits at random times", headline=True),
        declare(
            "grid_source",
            "authored, external, constant_tempo, self_declared, or a tracker's …_estimate",
            type=str,
        ),
        declare("grid_phase_offset_ms", "the shift that best fits hits to beats; + is late", "ms"),
        declare("grid_phase_offset_abs_ms", "its size", "ms", "lower", CONFIRMED, headline=True),
        declare("grid_phase_support_frac", "how well they then fit, from 0 to 1"),
        declare("grid_phase_step_ms", "median spacing of half beats", "ms"),
        declare("n_notes", "hits", type=int, alias_of="chart_features.n_notes"),
        declare("n_anchors", "moments in the grid at which a hit may stand", type=int),
        declare("n_matched", "hits that have an anchor", type=int),
        declare("n_unsupported", "hits that have none", type=int),
        declare("unsupported_rate", "share of hits without an anchor", "", "lower"),
        declare(
            "matched_rate", "1 minus that", "", "higher", alias_of="chart_timing.unsupported_rate"
        ),
        declare("absolute_tolerance_ms", "what counts as on an anchor", "ms", setting=True),
        *(
            declare(
                f"{name}_{part}_ms",
                f"{part} of {meaning}",
                "ms",
                "lower",
                CONFIRMED if (name, part) == ("absolute_error", "p99") else DESCRIPTIVE,
                caveat=_MATCHED_ONLY,
            )
            for name, meaning in _ERRORS.items()
            for part in ("mean", "p90", "p95", "p99", *["max"] * (name == "absolute_offset_abs"))
        ),
        *(
            measure
            for end, times in (("", 1), ("_2x", 2), ("_3x", 3))
            for measure in (
                declare(
                    f"absolute_violation_rate{end}",
                    f"share of matched hits over {6 * times} ms off",
                    "",
                    "lower",
                    caveat=_MATCHED_ONLY,
                ),
                declare(f"n_absolute_violation{end}", "their number", "", "lower", type=int),
                declare(
                    f"relative_violation_rate{end}",
                    f"share of gaps off by over {times} × their tolerance",
                    "",
                    "lower",
                    caveat=_MATCHED_ONLY,
                ),
            )
        ),
        declare(
            "n_relative_violation", "gaps off by more than their tolerance", "", "lower", type=int
        ),
        declare("signed_offset_mean_ms", "mean of hit minus anchor", "ms"),
        declare("signed_offset_median_ms", "median of hit minus anchor", "ms"),
        declare("early_rate", "share of matched hits over 6 ms early", "", "lower"),
        declare("late_rate", "share of matched hits over 6 ms late", "", "lower"),
        declare("anchor_salience_mean", "how strong the matched positions in the bar are"),
    )

    lattice = Option(
        "fine",
        "coarse keeps only beats and their halves, thirds and quarters",
        choices=("fine", "coarse"),
    )

    def figures(self, case: Case, profile: Profile) -> Figures:
        timing, grid = case.derive(_timing, profile, self.lattice), profile.chart.grid
        return {
            "n_notes": len(profile.chart),
            "grid_source": grid and grid.source,
            **(timing.figures if timing else {}),
        }

    def why_missing(self, case: Case, profile: Profile, path: str, computed: bool) -> str:
        return "too few hits lie near an anchor" if profile.chart.grid else NO_GRID

    def views(self, case: Case, profile: Profile) -> Iterator[Evidence]:
        timing = case.derive(_timing, profile, self.lattice)
        yield note_lane(profile.chart, timing.clean if timing else None, self.human(case))
