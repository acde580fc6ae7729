"""How closely hits sit on a grid that comes from elsewhere."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence
from music_eval.core.options import Option
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.kinds.charts.drawings import note_lane
from music_eval.kinds.charts.features import Figures
from music_eval.kinds.charts.metrics.base import (
    CONFIRMED,
    DESCRIPTIVE,
    NO_GRID,
    ChartMetric,
    declare,
)
from music_eval.kinds.charts.profile import Profile
from music_eval.kinds.charts.timing import Timing

_MATCHED_ONLY = "it ignores hits without an anchor; read it with unsupported_rate"
_ERRORS = {
    "absolute_offset_abs": ("Distance to the anchor", "a hit's distance to its anchor"),
    "absolute_error": ("Timing error", "a hit's distance to its anchor, less 6 ms"),
    "relative_interval_abs": ("Gap difference", "a gap's difference from its anchors' gap"),
    "relative_error": ("Gap error", "a gap's difference from its anchors' gap, less 6 ms or 2.5 %"),
}
_STATISTICS = {
    "mean": "mean",
    **{f"p{n}": f"{n}th percentile" for n in (90, 95, 99)},
    "max": "largest",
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
            "share of hits within 6 ms of their anchor, a position of the grid",
            title="Hits on the grid",
            direction="higher",
            level=CONFIRMED,
            headline=True,
            caveat="random hits reach clean_rate_chance, and a self-declared grid proves little",
        ),
        declare(
            "clean_rate_chance",
            "share of hits at random times that would lie within 6 ms of an anchor",
            title="Hits on the grid by chance",
            headline=True,
        ),
        declare(
            "grid_source",
            "where the grid came from: authored, external, constant_tempo, self_declared, or "
            "a tracker's …_estimate",
            title="Source of the grid",
            type=str,
        ),
        declare(
            "grid_phase_offset_ms",
            "the shift that best fits the hits to the beats; positive when they are late",
            title="Grid offset",
            unit="ms",
        ),
        declare(
            "grid_phase_offset_abs_ms",
            "the size of the shift that best fits the hits to the beats",
            title="Absolute grid offset",
            unit="ms",
            direction="lower",
            level=CONFIRMED,
            headline=True,
        ),
        declare(
            "grid_phase_support_frac",
            "how well the hits fit the beats once the grid offset is removed, from 0 to 1",
            title="Fit after the shift",
        ),
        declare("grid_phase_step_ms", "median spacing of half beats", title="Half beat", unit="ms"),
        declare(
            "n_notes", "number of hits", title="Hits", type=int, alias_of="chart_features.n_notes"
        ),
        declare(
            "n_anchors",
            "number of moments in the grid at which a hit may stand",
            title="Anchors",
            type=int,
        ),
        declare("n_matched", "number of hits that have an anchor", title="Matched hits", type=int),
        declare(
            "n_unsupported", "number of hits that have no anchor", title="Unmatched hits", type=int
        ),
        declare(
            "unsupported_rate",
            "share of hits that have no anchor",
            title="Share unmatched",
            direction="lower",
        ),
        declare(
            "matched_rate",
            "share of hits that have an anchor",
            title="Share matched",
            direction="higher",
            alias_of="chart_timing.unsupported_rate",
        ),
        declare(
            "absolute_tolerance_ms",
            "the largest distance at which a hit counts as on its anchor",
            title="Tolerance",
            unit="ms",
            setting=True,
        ),
        *(
            declare(
                f"{name}_{part}_ms",
                f"{_STATISTICS[part]} of {meaning}",
                title=f"{title}, {part}",
                unit="ms",
                direction="lower",
                level=CONFIRMED if (name, part) == ("absolute_error", "p99") else DESCRIPTIVE,
                caveat=_MATCHED_ONLY,
            )
            for name, (title, meaning) in _ERRORS.items()
            for part in _STATISTICS
            if part != "max" or name == "absolute_offset_abs"
        ),
        *(
            measure
            for end, times in (("", 1), ("_2x", 2), ("_3x", 3))
            for measure in (
                declare(
                    f"absolute_violation_rate{end}",
                    f"share of matched hits that lie over {6 * times} ms from their anchor",
                    title=f"Share over {6 * times} ms off",
                    direction="lower",
                    caveat=_MATCHED_ONLY,
                ),
                declare(
                    f"n_absolute_violation{end}",
                    f"number of matched hits that lie over {6 * times} ms from their anchor",
                    title=f"Hits over {6 * times} ms off",
                    direction="lower",
                    type=int,
                ),
                declare(
                    f"relative_violation_rate{end}",
                    f"share of gaps between hits that are off by over {times} × their tolerance",
                    title=f"Gaps over {times} × tolerance off",
                    direction="lower",
                    caveat=_MATCHED_ONLY,
                ),
            )
        ),
        declare(
            "n_relative_violation",
            "number of gaps between hits that are off by more than their tolerance",
            title="Uneven gaps",
            direction="lower",
            type=int,
        ),
        declare(
            "signed_offset_mean_ms",
            "mean of a hit's time minus its anchor's",
            title="Mean lateness",
            unit="ms",
        ),
        declare(
            "signed_offset_median_ms",
            "median of a hit's time minus its anchor's",
            title="Median lateness",
            unit="ms",
        ),
        declare(
            "early_rate",
            "share of matched hits that are over 6 ms early",
            title="Early hits",
            direction="lower",
        ),
        declare(
            "late_rate",
            "share of matched hits that are over 6 ms late",
            title="Late hits",
            direction="lower",
        ),
        declare(
            "anchor_salience_mean",
            "how strong the matched positions in the bar are",
            title="Metrical strength",
        ),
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
