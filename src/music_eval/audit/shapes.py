"""The shape of an audit's report.json, as types."""

from __future__ import annotations

from typing import TypedDict

from music_eval.reports.shapes import SkippedFile


class Response(TypedDict):
    """How one measure follows one probe's doses. Figures are means over sources."""

    verdict: str  # responds, reversed, blind or inconclusive
    spearman: float | None
    ci95: list[float] | None
    kendall_tau_b: float | None
    ordered_pair_accuracy: float | None
    top_dose_effect: float | None  # the value at the last dose less the clean one
    top_dose_effect_ci95: list[float] | None
    dose_means: list[float | None]  # the clean value first
    sources: int
    lost_values: int  # those that went missing only under damage


class ControlResponse(TypedDict):
    """Whether a control, which should change nothing, changed one measure."""

    verdict: str  # unchanged, changed or exempt
    cases: int
    changed: int
    largest_change: float


class ProbeEntry(TypedDict):
    """One probe, and how often it did anything."""

    meaning: str
    doses: list[float]
    control: bool
    applied: int
    no_ops: int
    remarks: dict[str, int]


class Expectation(TypedDict):
    """What came of one ``--expect``."""

    expect: str
    verdict: str
    passed: bool


class AuditData(TypedDict):
    """All of an audit's report.json."""

    schema_version: int
    kind: str
    cases: int
    sources: int
    signatures: dict[str, str]
    probes: dict[str, ProbeEntry]
    expectations: list[Expectation]
    errors: dict[str, str]  # the cases that could not be damaged or measured
    warnings: list[str]
    skipped: list[SkippedFile]
    headline_measures: list[str]
    matrix: dict[str, dict[str, Response]]  # probe → measure
    controls: dict[str, dict[str, ControlResponse]]
    duplicates: list[list[str]]  # measures that say the same as another
    tables: dict[str, list[dict[str, object]]]  # the rows of each table, by its name
