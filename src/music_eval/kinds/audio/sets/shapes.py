"""The shape of the report.json of `compare_distributions`, as types."""

from __future__ import annotations

from typing import Any, TypedDict

from music_eval.reports.shapes import GateOutcome


class Distances(TypedDict, total=False):
    """One system against the reference. A family that was not asked for has no key."""

    candidate_samples: int
    reference_samples: int | None  # None where only the reference's statistics are known
    frechet_embedding_distance: float
    frechet_embedding_distance_ci95: list[float] | None
    fad_infinity: float | None
    fad_infinity_r_squared: float | None
    kernel_audio_distance: float
    kernel_audio_distance_ci95: list[float] | None
    kernel_audio_distance_bandwidth: float
    prdc: Any  # precision, recall, density and coverage; None with too few vectors
    manifold: Any  # the same by cosine distance
    candidate_diversity_mean_cosine_distance: float
    reference_diversity_mean_cosine_distance: float
    candidate_to_reference_nearest: dict[str, float]  # mean and p95 of the cosine distance
    reference_to_candidate_nearest: dict[str, float]
    outliers: list[dict[str, str | float]]
    n_suspected_copies: int
    suspected_copies: list[dict[str, str | float]]
    reference_floor: dict[str, float] | None  # what a perfect system scores at this size


class DistributionData(TypedDict, total=False):
    """All of such a report.json."""

    schema_version: int
    kind: str
    embedding_model: str | None
    checkpoint: str | None
    encoder_signature: str | None
    embedding_dimension: int
    reference_system: str
    neighbors: int
    comparisons: dict[str, Distances]  # by system
    strata: dict[str, dict[str, dict[str, Distances]]]  # label → value → system
    gates: list[GateOutcome]
    skipped: dict[str, str]  # what was not compared → why
    failures: list[str]
    warnings: list[str]
    notes: dict[str, str]
    tabulation: dict[str, object]  # what `tabulate_runs` reads
