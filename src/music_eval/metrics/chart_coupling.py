"""How dense a chart is, and whether it follows its music."""

from __future__ import annotations

from typing import Any

import numpy as np

from music_eval.charts.coupling import ENERGY_KEYS, ONSET_KEYS, audio_figures
from music_eval.charts.features import Figures
from music_eval.charts.profile import Profile
from music_eval.core.case import Case
from music_eval.core.errors import InputError
from music_eval.core.options import Option
from music_eval.dsp.mel import BANDS, log_mel
from music_eval.formats.arrays import open_array
from music_eval.metrics._audio import measurable_audio
from music_eval.metrics._chart import (
    CONFIRMED,
    DEVELOPMENT,
    NO_GRID,
    CalibratedChartMetric,
    band_score,
    declare,
)

_FOLLOWING = {
    "density_energy_spearman": "rank correlation of each bar's density and energy",
    "density_energy_partial": "the same without their trends over the song",
    "density_energy_lag_robust": "the strongest such correlation within one bar's lag",
    "energy_support_rate_raw": "share of run-opening hits on a strong onset",
    "energy_support_rate_all": "share of all hits on a strong onset",
    "energy_support_rate_global": "share of run-opening hits on an onset above the threshold",
    "energy_peak_mean_z": "mean onset strength within 35 ms of a hit, z-scored",
    "energy_at_hit_z": "mean onset strength at a hit, z-scored",
}


def _stored_mel(source: Any) -> Any:
    mel = open_array(source)
    if mel.ndim != 2 or len(mel) != BANDS or not mel.size or not np.abs(mel).max() < 100:
        raise InputError(
            f"expected finite log-mel values of shape ({BANDS}, frames), found {mel.shape}"
        )
    return mel


class ChartCoupling(CalibratedChartMetric):
    """How dense a chart is, and whether it follows its music."""

    name = "chart_coupling"
    measures = (
        declare(
            "density_nps", "hits a second, from the first to the last", "hits/s", headline=True
        ),
        declare("local_nps_p95", "95th percentile of the density over 2 s windows", "hits/s"),
        declare("local_nps_delta_p95", "95th percentile of its change in 0.5 s", "hits/s"),
        declare(
            "overload_excess_nps",
            "local_nps_p95 above that of 95 % of human charts",
            "hits/s",
            "lower",
        ),
        declare("density_spike_excess_nps", "the same for local_nps_delta_p95", "hits/s", "lower"),
        band_score("density", "density_nps", CONFIRMED),
        band_score("strain", "local_nps_p95"),
        declare(
            "overload_score",
            "exp(−overload_excess_nps / 2)",
            "",
            "higher",
            caveat="it shares its feature with the strain score",
        ),
        declare(
            "density_spike_score", "exp(−density_spike_excess_nps / 1.5)", "", "higher", CONFIRMED
        ),
        *(declare(key, meaning, "", "higher", DEVELOPMENT) for key, meaning in _FOLLOWING.items()),
        declare(
            "energy_theta_song", "60th percentile of the song's onset strength", level=DEVELOPMENT
        ),
        declare("density_energy_n_windows", "bars compared", level=DEVELOPMENT, type=int),
        declare("energy_n_hits", "hits inside the audio", level=DEVELOPMENT, type=int),
        declare(
            "energy_n_heads",
            "those that open a run, after 0.25 s of rest",
            level=DEVELOPMENT,
            type=int,
        ),
    )

    onset_threshold = Option(0.0, "z-scored onset strength for energy_support_rate_global")

    def figures(self, case: Case, profile: Profile) -> Figures:
        figures = super().figures(case, profile)
        if "mel" in case or "audio" in case:
            mel = (
                case.load("mel", _stored_mel) if "mel" in case else log_mel(measurable_audio(case))
            )
            figures.update(audio_figures(profile.chart, mel, self.onset_threshold))
        return figures

    def why_missing(self, case: Case, profile: Profile, path: str, computed: bool) -> str:
        if path not in (*ENERGY_KEYS, *ONSET_KEYS):
            return super().why_missing(case, profile, path, computed)
        if not computed:
            return 'the case has no "audio" or "mel"'
        if path in ENERGY_KEYS and profile.chart.grid is None:
            return NO_GRID
        return "under 8 bars lie in the audio, or its energy or the density is flat"
