"""The charts of rhythm games."""

from __future__ import annotations

from music_eval.core.kind import Kind
from music_eval.core.late import classes_in, late
from music_eval.kinds.charts.commands import CalibrateCharts

_METRICS = ("features", "timing", "grammar", "structure", "coupling", "gap", "constraints")
_CORRUPTIONS = (
    *("C1_timing_jitter", "C1s_sparse_jitter", "C2_anchor_shift", "C3_type_shuffle"),
    *("C4_loop_collapse", "C5_blandification", "C6_density_scale", "C7_burst_insert"),
    "C8_bar_shuffle",
)


class Charts(Kind):
    name = "charts"
    metrics = {f"chart_{name}": f".metrics.{name}:Chart{name.title()}" for name in _METRICS}
    summaries = {
        "chart_features": "a chart's density, rhythm and patterns beside those of human charts",
        "chart_timing": "how far a chart's hits lie from the grid",
        "chart_grammar": "how usual a chart's patterns of hits are",
        "chart_structure": "repetition and variety across a chart",
        "chart_coupling": "whether a chart follows its music",
        "chart_gap": "how far a chart lies from human charts",
        "chart_constraints": "whether a chart stays within the bands of human charts",
    }
    defaults = dict.fromkeys(metrics, "chart")
    probes = {
        **{name: f".probes:{name.partition('_')[0]}" for name in _CORRUPTIONS},
        **classes_in(".probes", "colour_swap joint_shift late_hits"),
    }
    commands = (CalibrateCharts,)
    codes = (
        *("no_bpm", "reference_unused", "song_in_calibration", "time_runs_back"),
        *("timing_points_skipped", "two_colour_notes", "unknown_command", "unknown_course"),
        *("unknown_encoding", "unknown_hit_types"),
    )
    fields = late(".cases:FIELDS")
    discover = late(".cases:discover")
