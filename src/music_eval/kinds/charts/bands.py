"""Scores that hold one feature against the human charts of a course."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

import numpy as np

from music_eval.kinds.charts.features import Figures

BAND_FEATURES = {
    "density": "density_nps",
    "strain": "local_nps_p95",
    "density_variation": "local_nps_cv",
    "rhythm_complexity": "ioi_entropy_bits",
    "color_switch": "color_switch_rate",
    "big_note": "big_note_rate",
    "surface_variety": "unique_4gram_rate",
    "repetition": "repeat_4gram_rate",
    "pattern_ic": "pattern_nll",
}


class _Limit(NamedTuple):
    """A feature that a chart should keep under the 95th percentile of human charts."""

    feature: str
    excess: str  # the figure that says by how much it does not
    key: str  # of the threshold in a calibration
    default: float  # the threshold, where no human chart has the feature
    scale: float  # the excess at which the score falls to 1/e


_EXCESS_SCORES = {
    "overload_score": _Limit(
        "local_nps_p95", "overload_excess_nps", "local_nps_p95_official_p95", 8.0, 2.0
    ),
    "density_spike_score": _Limit(
        "local_nps_delta_p95",
        "density_spike_excess_nps",
        "local_nps_delta_p95_official_p95",
        4.0,
        1.5,
    ),
    "pattern_chaos_score": _Limit(
        "pattern_window_nll_p95", "pattern_chaos_excess_nll", "pattern_window_nll_p95", 8.0, 1.5
    ),
}
# Score → (its feature, the rate at which the score falls to 1/e).
_RATE_SCORES = {
    "boredom_score": ("boredom_rate", 0.10),
    "transition_validity_score": ("invalid_transition_rate", 0.08),
    "rare_ngram_score": ("rare_ngram_rate", 0.08),
}
_PERCENTILES = (5, 10, 25, 50, 75, 90, 95)


# Figure → its count ``n`` and its percentiles, such as ``p10``.
Bands = dict[str, dict[str, float]]


class CourseLimits(TypedDict):
    """What the figures of a chart are scored against."""

    bands: Bands
    thresholds: dict[str, float]


def fit_bands(charts: Sequence[Figures]) -> Bands:
    """Return each figure's count and percentiles over charts, passing over None."""
    bands = {}
    for key in charts[0]:
        if known := [chart[key] for chart in charts if chart[key] is not None]:
            found = zip(_PERCENTILES, np.percentile(known, _PERCENTILES).tolist(), strict=True)
            bands[key] = {"n": len(known), **{f"p{rank:02d}": value for rank, value in found}}
    return bands


def fit_thresholds(bands: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    return {
        limit.key: bands.get(limit.feature, {}).get("p95") or limit.default
        for limit in _EXCESS_SCORES.values()
    }


def _sigma(value: float | None, band: Mapping[str, float] | None) -> float | None:
    if value is None or band is None:
        return None
    low, high = band["p10"], band["p90"]
    return (value - min(max(value, low), high)) / max((high - low) / 2, 1e-9)


def band_scores(figures: Figures, course: CourseLimits) -> Figures:
    """Return every calibrated score."""
    scores: Figures = {}
    for name, feature in BAND_FEATURES.items():
        sigma = _sigma(figures[feature], course["bands"].get(feature))
        scores[f"{name}_adequacy_score"] = None if sigma is None else 1 / (1 + sigma**2)
        scores[f"{name}_adequacy_band_sigma"] = sigma
    for name, (feature, excess, key, _, scale) in _EXCESS_SCORES.items():
        value = figures[feature]
        scores[excess] = None if value is None else max(0.0, value - course["thresholds"][key])
        scores[name] = None if value is None else math.exp(-scores[excess] / scale)
    for name, (feature, scale) in _RATE_SCORES.items():
        scores[name] = None if figures[feature] is None else math.exp(-figures[feature] / scale)
    return scores
