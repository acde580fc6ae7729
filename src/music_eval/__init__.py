"""The test runner for music models. Names are imported on first use, so this import is instant."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from music_eval.core.version import VERSION

if TYPE_CHECKING:
    from music_eval.compat.plugin import MetricOutput
    from music_eval.core.case import Case
    from music_eval.core.errors import (
        InputError,
        MissingExtraError,
        MusicEvalError,
        Unmeasurable,
        UsageError,
    )
    from music_eval.core.evidence import Dropout, Evidence, Finding, Missing, Table, Value
    from music_eval.core.manifest import make_case
    from music_eval.core.measure import Measure
    from music_eval.core.metric import Metric
    from music_eval.core.options import Option
    from music_eval.core.views import Curve, Estimate, Estimates, Image, Lanes, Series, Spans
    from music_eval.formats.audio import Audio, open_audio
    from music_eval.reports.document import Document
    from music_eval.reports.loading import load_report
    from music_eval.reports.report import Report
    from music_eval.reports.schema import report_schema
    from music_eval.run.evaluation import evaluate
    from music_eval.run.sources import load_manifest
    from music_eval.workflows.manifest_builder import build_manifest
    from music_eval.workflows.metric_reference import describe_metrics

__version__ = VERSION

_EXPORTS = {
    "compat.plugin": ("MetricOutput",),
    "core.case": ("Case",),
    "core.errors": (
        "InputError",
        "MissingExtraError",
        "MusicEvalError",
        "Unmeasurable",
        "UsageError",
    ),
    "core.evidence": ("Dropout", "Evidence", "Finding", "Missing", "Table", "Value"),
    "core.manifest": ("make_case",),
    "core.measure": ("Measure",),
    "core.metric": ("Metric",),
    "core.options": ("Option",),
    "core.views": ("Curve", "Estimate", "Estimates", "Image", "Lanes", "Series", "Spans"),
    "formats.audio": ("Audio", "open_audio"),
    "reports.document": ("Document",),
    "reports.loading": ("load_report",),
    "reports.report": ("Report",),
    "reports.schema": ("report_schema",),
    "run.evaluation": ("evaluate",),
    "run.sources": ("load_manifest",),
    "workflows.manifest_builder": ("build_manifest",),
    "workflows.metric_reference": ("describe_metrics",),
}
__all__ = [
    "Audio",
    "Case",
    "Curve",
    "Document",
    "Dropout",
    "Estimate",
    "Estimates",
    "Evidence",
    "Finding",
    "Image",
    "InputError",
    "Lanes",
    "Measure",
    "Metric",
    "MetricOutput",
    "Missing",
    "MissingExtraError",
    "MusicEvalError",
    "Option",
    "Report",
    "Series",
    "Spans",
    "Table",
    "Unmeasurable",
    "UsageError",
    "Value",
    "build_manifest",
    "describe_metrics",
    "evaluate",
    "load_manifest",
    "load_report",
    "make_case",
    "open_audio",
    "report_schema",
]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(importlib.import_module(f"music_eval.{module}"), name)
    raise AttributeError(f"module 'music_eval' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
