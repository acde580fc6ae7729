"""The shape of report.json, as types. report.schema.json says the same to other programs."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

from music_eval.core.gates import LabelValue as LabelValue
from music_eval.core.measure import MeasureData
from music_eval.core.outcome import FindingData

Status = Literal["pass", "warning", "fail"]
STATUSES = ("fail", "warning", "pass")  # the gravest first
CaseGateOutcome = Literal["pass", "fail", "inapplicable"]


class _DecodedFile(TypedDict, total=False):
    decoder: str  # of compressed audio, such as "ffmpeg 5.1.6"


class InputFile(_DecodedFile):
    """One input of a case."""

    path: str | None  # as written; None for data given from Python
    sha256: str | None  # None if it could not be read, or no metric reads it


class CheckedGate(TypedDict):
    """What one gate made of one case."""

    gate: str
    outcome: CaseGateOutcome


class _CaseResult(TypedDict):
    id: str
    status: Status
    metrics: dict[str, dict[str, Any]]  # metric → its values, nested by path
    findings: list[FindingData]  # failures and warnings
    prompt: str | None
    negative_prompts: list[str]
    seed: int | None
    labels: dict[str, list[str]]
    source: str  # the unit that intervals resample
    missing: dict[str, str]  # full path → why it has no value
    counts: dict[str, list[float]]  # full path → [numerator, denominator]
    gates: list[CheckedGate]  # from its expectations
    run_gates: list[CheckedGate]  # from the command line
    inputs: dict[str, InputFile]


class CaseResult(_CaseResult, total=False):
    """One entry of a report's ``results``."""

    repeats: str  # the id of the earliest case that it is a duplicate of
    notices: list[FindingData]  # release 1.0.0 wrote none
    # The audio kind gives these to every result.
    audio: str | None
    reference: str | None
    dropouts: list[dict[str, float]]


class _MeasureSummary(TypedDict):
    n: int  # cases with a value
    missing: int  # cases to which it applies, and which have none
    mean: float | None
    ci95: list[float] | None
    ci95_method: str | None
    min: float | None
    median: float | None
    max: float | None


class MeasureSummary(_MeasureSummary, total=False):
    """One measure over a run or a group. A ratio also has its pooled value and counts."""

    pooled: float | None
    counts: list[float]


class _SetSummary(TypedDict):
    value: float | None
    ci95: list[float] | None
    n: int  # cases in the set
    missing: int  # cases that belong in it, and could not be measured


class SetSummary(_SetSummary, total=False):
    """One measure of a whole set of cases, such as FAD."""

    reason: str  # why it has no value


class StatusCounts(TypedDict):
    """How many cases pass, warn and fail."""

    total: int
    passed: int
    warnings: int
    failed: int
    pass_rate: float


class _GroupSummary(StatusCounts):
    finding_counts: dict[str, int]  # by ``source:code``
    measures: dict[str, MeasureSummary]


class GroupSummary(_GroupSummary, total=False):
    """The cases with one label value. Kinds of case add ``mean_…`` keys."""

    set_measures: dict[str, SetSummary]  # only if a set metric ran


class GateVerdict(TypedDict):
    """What any gate of a run or a comparison came to."""

    gate: str
    group: LabelValue | None  # None for the whole run
    passed: bool
    value: float | None
    message: str


class _GateOutcome(GateVerdict):
    scope: str  # "cases", "set", "warnings", or the function, such as "mean"
    n: int
    inapplicable: int


class GateOutcome(_GateOutcome, total=False):
    """One entry of a report's ``gates``."""

    failed: int
    missing: int
    systems: dict[str, int]  # how many cases of each system a gate on single cases judged


class _MetricEntry(TypedDict):
    signature: str
    version: str | None
    options: dict[str, Any]
    provenance: dict[str, Any]
    open_ended: bool
    measures: dict[str, MeasureData]  # by path


class MetricEntry(_MetricEntry, total=False):
    """One entry of a report's ``metrics``."""

    of_set: bool  # its measures stand in ``set_measures``


class _RunFacts(TypedDict):
    tool: str
    version: str
    started_at: str
    seconds: float
    command: list[str] | None
    platform: str


class RunFacts(_RunFacts, total=False):
    """A report's ``run``: the only part that differs between equal runs."""

    outcomes: dict[str, int]  # how many were ``cached`` and ``measured``
    input_folders: list[str]  # what the relative paths of the cases started from
    playable_fields: list[str]  # the fields whose files a page can play


class _ShardFacts(TypedDict):
    index: int
    count: int
    total_cases: int
    cases_sha256: str | None
    gates: list[dict[str, Any]]  # they await the merge
    gate_by: list[str]


class ShardFacts(_ShardFacts, total=False):
    """A shard's place in its run."""

    run_id: str | None
    warn: list[str]  # these two are for the findings of set metrics, which the merge makes
    ignore: list[str]


class SkippedFile(TypedDict):
    """A file in an input folder that no case holds."""

    path: str
    reason: str


class _ReportHead(TypedDict):
    schema_version: int
    run: RunFacts
    summary: StatusCounts
    gates: list[GateOutcome]
    findings: list[FindingData]  # about the whole run
    skipped: list[SkippedFile]
    metrics: dict[str, MetricEntry]
    measures: dict[str, MeasureSummary]  # by full path
    groups: dict[str, dict[str, GroupSummary]]  # label → value → summary


class ReportHead(_ReportHead, total=False):
    """All of report.json but its ``results``. A kind of case adds its own as a `ReportKey`."""

    shard: ShardFacts
    set_measures: dict[str, SetSummary]  # by full path; only if a set metric ran
    set_features_sha256: str  # of the content of report.sets.npz
    label_spellings: dict[str, dict[str, str]]  # label → folded value → as the user wrote it
    levels: dict[str, list[str]]  # the codes that were given to ``warn`` and to ``ignore``
    kept_apart_by: str  # the label whose values no summary pools
