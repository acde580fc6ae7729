"""The shape of a comparison's report.json, as types."""

from __future__ import annotations

from typing import Any, TypedDict

from music_eval.reports.shapes import GateVerdict


class Delta(TypedDict, total=False):
    """How one measure changed, over all pairs or over those of one label value."""

    pairs: int  # cases with a value on both sides
    sources: int
    lost: int  # values that only the candidate lacks
    missing_in_both: int
    baseline_lacks: int
    baseline_mean: float | None
    candidate_mean: float | None
    mean_delta: Any  # candidate minus baseline; None without a pair
    ci95: list[float] | None
    ci95_method: str | None
    effect_size: float | None  # Cohen's d for pairs
    p_value: float | None
    p_adjusted: float | None  # for all measures and groups together
    verdict: str
    of_set: bool  # it is a measure of the whole set
    reason: str | None  # why such a measure has no difference or no interval
    unit: str
    direction: str


class GroupDeltas(TypedDict):
    """The pairs with one label value."""

    cases: int
    measures: dict[str, Delta]


class ComparisonData(TypedDict, total=False):
    """All of a comparison's report.json."""

    schema_version: int
    kind: str
    runs: dict[str, Any]  # "baseline" and "candidate" → name, size and command
    pair_by: list[str]
    summary: dict[str, int]  # how many pairs there are, and how many of each list in ``cases``
    gates: list[GateVerdict]
    signatures: dict[str, dict[str, str]]  # side → metric → signature
    not_compared: dict[str, str]  # metric → why
    compared_across_versions: list[str]
    measures: dict[str, Delta]  # by full path
    groups: dict[str, dict[str, GroupDeltas]]  # label → value
    cases: dict[str, list[Any]]  # the ids of those that changed, by how; and ``moved_most``
    warnings: list[str]
    changes: list[dict[str, object]]  # the changes of measures that the verdict tells
    finding_changes: list[dict[str, object]]
