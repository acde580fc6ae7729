"""Report keys, finding codes and flags that predate measure paths."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# Each sets the option of that name on every metric that has one.
OPTION_FLAGS = ("silence_dbfs", "window_seconds", "minimum_dropout_seconds", "clip_threshold")

_GROUP_MEANS = {
    **{
        name: f"integrity.{name}"
        for name in (
            "duration_seconds",
            "rms_dbfs",
            "silent_window_ratio",
            "longest_dropout_seconds",
        )
    },
    **{
        f"audiobox_{axis.lower()}": f"audiobox_aesthetics.track_scores.{axis}"
        for axis in ("CE", "CU", "PC", "PQ")
    },
    "clap_positive_similarity": "clap_alignment.track.positive_similarity",
    "clap_margin": "clap_alignment.track.margin",
    "muq_mulan_positive_similarity": "muq_mulan_alignment.track.positive_similarity",
    "muq_mulan_margin": "muq_mulan_alignment.track.margin",
    "first_to_last_spectral_similarity": "temporal_consistency.first_to_last.spectral_similarity",
    "near_duplicate_window_ratio": (
        "temporal_consistency.nonlocal_repetition.near_duplicate_window_ratio"
    ),
    **{
        name: f"production_quality.loudness.{name}"
        for name in ("integrated_lufs", "loudness_range_lu", "estimated_true_peak_dbtp")
    },
}
_INPUT_CODES = {
    ("audio", "unreadable"): "wav_decode",
    ("reference", "unreadable"): "reference_wav_decode",
}


def group_means(measures: Mapping[str, Mapping[str, Any]]) -> dict[str, float]:
    """Return a group's ``mean_…`` keys from its measure summaries."""
    return {
        f"mean_{key}": measures[path]["mean"]
        for key, path in _GROUP_MEANS.items()
        if path in measures and measures[path]["n"]
    }


def input_finding_code(field: str, code: str) -> str:
    """Return the report's code for a finding about the input behind a field."""
    return _INPUT_CODES.get((field, code), code if field == "audio" else f"{field}_{code}")
