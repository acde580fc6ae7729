"""How dense a chart is, and whether it follows its music."""

from __future__ import annotations

from typing import Any

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import InputError
from music_eval.core.options import Option
from music_eval.dsp.mel import BANDS, log_mel
from music_eval.io.arrays import open_array
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.kinds.charts.coupling import ENERGY_KEYS, ONSET_KEYS, audio_figures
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
            "density_nps",
            "hits a second, from the first hit to the last",
            title="Density",
            unit="hits/s",
            headline=True,
        ),
        declare(
            "local_nps_p95",
            "95th percentile of the density over 2 s windows",
            title="Peak density",
            unit="hits/s",
        ),
        declare(
            "local_nps_delta_p95",
            "95th percentile of the change in density within 0.5 s",
            title="Density jump",
            unit="hits/s",
        ),
        declare(
            "overload_excess_nps",
            "how far local_nps_p95 lies above that of 95 % of human charts",
            title="Excess peak density",
            unit="hits/s",
            direction="lower",
        ),
        declare(
            "density_spike_excess_nps",
            "how far local_nps_delta_p95 lies above that of 95 % of human charts",
            title="Excess density jump",
            unit="hits/s",
            direction="lower",
        ),
        band_score("density", level=CONFIRMED),
        band_score("strain"),
        declare(
            "overload_score",
            "1 unless the peak density passes human charts': exp(−overload_excess_nps / 2)",
            title="Overload score",
            direction="higher",
            caveat="it shares its feature with the strain score",
        ),
        declare(
            "density_spike_score",
            "1 unless jumps in density pass human charts': exp(−density_spike_excess_nps / 1.5)",
            title="Density jump score",
            direction="higher",
            level=CONFIRMED,
        ),
        declare(
            "density_energy_spearman",
            "rank correlation of each bar's density of hits and energy of sound",
            title="Density follows energy",
            direction="higher",
            level=DEVELOPMENT,
        ),
        declare(
            "density_energy_partial",
            "rank correlation of the bars' density and energy, without their trends over the song",
            title="Density follows energy, detrended",
            direction="higher",
            level=DEVELOPMENT,
        ),
        declare(
            "density_energy_lag_robust",
            "the strongest rank correlation of the bars' density and energy within one bar's lag",
            title="Density follows energy, any lag",
            direction="higher",
            level=DEVELOPMENT,
        ),
        declare(
            "energy_support_rate_raw",
            "share of run-opening hits that fall on a strong onset of the audio",
            title="Runs opened on an onset",
            direction="higher",
            level=DEVELOPMENT,
        ),
        declare(
            "energy_support_rate_all",
            "share of all hits that fall on a strong onset of the audio",
            title="Hits on an onset",
            direction="higher",
            level=DEVELOPMENT,
        ),
        declare(
            "energy_support_rate_global",
            "share of run-opening hits on an onset stronger than onset_threshold",
            title="Runs opened above the threshold",
            direction="higher",
            level=DEVELOPMENT,
        ),
        declare(
            "energy_peak_mean_z",
            "mean onset strength within 35 ms of a hit, z-scored",
            title="Onset strength near hits",
            direction="higher",
            level=DEVELOPMENT,
        ),
        declare(
            "energy_at_hit_z",
            "mean onset strength at a hit, z-scored",
            title="Onset strength at hits",
            direction="higher",
            level=DEVELOPMENT,
        ),
        declare(
            "energy_theta_song",
            "60th percentile of the song's onset strength",
            title="Strong onset level",
            level=DEVELOPMENT,
        ),
        declare(
            "density_energy_n_windows",
            "number of bars whose density and energy were compared",
            title="Bars compared",
            level=DEVELOPMENT,
            type=int,
        ),
        declare(
            "energy_n_hits",
            "number of hits that lie within the audio",
            title="Hits within the audio",
            level=DEVELOPMENT,
            type=int,
        ),
        declare(
            "energy_n_heads",
            "number of hits within the audio that follow at least 0.25 s of rest",
            title="Run-opening hits",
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
