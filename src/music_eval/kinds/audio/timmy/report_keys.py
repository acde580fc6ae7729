"""The keys and finding codes that TIMMY's reports have, and so ours."""

from collections.abc import Mapping

from music_eval.kinds.audio.dropout import Dropout

GROUP_MEANS = {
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
INPUT_CODES = {
    ("audio", "unreadable"): "wav_decode",
    ("reference", "unreadable"): "reference_wav_decode",
}


def finding_code(field: str, code: str) -> str | None:
    return INPUT_CODES.get((field, code), code if field == "audio" else None)


def result_keys(paths: Mapping[str, str | None]) -> Mapping[str, object]:
    return {"audio": paths.get("audio"), "reference": paths.get("reference"), Dropout.key: []}
