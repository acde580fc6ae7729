"""The test runner for music models. Names are imported on first use, so this import is instant."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from music_eval.core.version import VERSION

if TYPE_CHECKING:
    from music_eval.charts.calibration import fit_calibration, load_calibration
    from music_eval.charts.corruptions import corrupt
    from music_eval.charts.probes import ChartProbe
    from music_eval.charts.profile import compute_chart_features, evaluate_profile
    from music_eval.compat.plugin import MetricOutput
    from music_eval.core.case import Case
    from music_eval.core.errors import (
        InputError,
        MissingExtraError,
        MusicEvalError,
        MusicEvalWarning,
        Unmeasurable,
        UsageError,
    )
    from music_eval.core.evidence import Dropout, Evidence, Finding, Missing, Table, Value
    from music_eval.core.manifest import make_case
    from music_eval.core.measure import Measure
    from music_eval.core.metric import Metric
    from music_eval.core.options import Option
    from music_eval.core.views import (
        Cell,
        Curve,
        Estimate,
        Estimates,
        HeatMap,
        Image,
        Lanes,
        Series,
        Spans,
    )
    from music_eval.dsp.probes import AudioProbe
    from music_eval.formats.audio import Audio, open_audio
    from music_eval.formats.charts.reading import open_chart
    from music_eval.formats.notes import open_notes
    from music_eval.metrics.encoders import Encoder
    from music_eval.qa.asking import Request
    from music_eval.reports.document import Document
    from music_eval.reports.loading import load_report
    from music_eval.reports.report import Report
    from music_eval.reports.schema import report_schema
    from music_eval.run.evaluation import evaluate
    from music_eval.run.shards import merge_reports
    from music_eval.run.sources import load_manifest
    from music_eval.transcription.probes import NoteProbe
    from music_eval.workflows.audit.auditing import audit_metrics
    from music_eval.workflows.audit.ladder import prepare_fidelity_perturbations
    from music_eval.workflows.audit.ordering import analyze_metric_ordering
    from music_eval.workflows.audit.tables import (
        baseline_reversal,
        coupling_matrix,
        dose_response,
        length_orthogonality,
        separation_auc,
    )
    from music_eval.workflows.chart_calibration import calibrate_charts
    from music_eval.workflows.compare.runs import compare_runs
    from music_eval.workflows.compare.table import tabulate_runs
    from music_eval.workflows.distributions.comparing import compare_distributions
    from music_eval.workflows.distributions.embedding import embed
    from music_eval.workflows.doctor import diagnose
    from music_eval.workflows.listening.analysis import analyze_listening_study
    from music_eval.workflows.listening.building import init_listening_study
    from music_eval.workflows.listening.server import serve_listening_study
    from music_eval.workflows.manifest_builder import build_manifest
    from music_eval.workflows.metric_reference import describe_metrics
    from music_eval.workflows.qa_runs.collecting import collect_qa_audio
    from music_eval.workflows.qa_runs.endpoint import Endpoint
    from music_eval.workflows.qa_runs.local_model import LocalModel
    from music_eval.workflows.qa_runs.prompts import prepare_qa
    from music_eval.workflows.qa_runs.running import run_qa
    from music_eval.workflows.qa_runs.scoring import score_qa
    from music_eval.workflows.suites.definition import list_suites, load_suite
    from music_eval.workflows.suites.manifests import longform_manifest, suite_manifest
    from music_eval.workflows.transcription.scoring import score_transcription

__version__ = VERSION

_EXPORTS = {
    "charts.calibration": ("fit_calibration", "load_calibration"),
    "charts.corruptions": ("corrupt",),
    "charts.probes": ("ChartProbe",),
    "charts.profile": ("compute_chart_features", "evaluate_profile"),
    "compat.plugin": ("MetricOutput",),
    "core.case": ("Case",),
    "core.errors": (
        "InputError",
        "MissingExtraError",
        "MusicEvalError",
        "MusicEvalWarning",
        "Unmeasurable",
        "UsageError",
    ),
    "core.evidence": ("Dropout", "Evidence", "Finding", "Missing", "Table", "Value"),
    "core.manifest": ("make_case",),
    "core.measure": ("Measure",),
    "core.metric": ("Metric",),
    "core.options": ("Option",),
    "core.views": (
        "Cell",
        "Curve",
        "Estimate",
        "Estimates",
        "HeatMap",
        "Image",
        "Lanes",
        "Series",
        "Spans",
    ),
    "dsp.probes": ("AudioProbe",),
    "formats.audio": ("Audio", "open_audio"),
    "formats.charts.reading": ("open_chart",),
    "formats.notes": ("open_notes",),
    "metrics.encoders": ("Encoder",),
    "qa.asking": ("Request",),
    "reports.document": ("Document",),
    "reports.loading": ("load_report",),
    "reports.report": ("Report",),
    "reports.schema": ("report_schema",),
    "run.evaluation": ("evaluate",),
    "run.shards": ("merge_reports",),
    "run.sources": ("load_manifest",),
    "transcription.probes": ("NoteProbe",),
    "workflows.audit.auditing": ("audit_metrics",),
    "workflows.audit.ladder": ("prepare_fidelity_perturbations",),
    "workflows.audit.ordering": ("analyze_metric_ordering",),
    "workflows.audit.tables": (
        "baseline_reversal",
        "coupling_matrix",
        "dose_response",
        "length_orthogonality",
        "separation_auc",
    ),
    "workflows.chart_calibration": ("calibrate_charts",),
    "workflows.compare.runs": ("compare_runs",),
    "workflows.compare.table": ("tabulate_runs",),
    "workflows.distributions.comparing": ("compare_distributions",),
    "workflows.distributions.embedding": ("embed",),
    "workflows.doctor": ("diagnose",),
    "workflows.listening.analysis": ("analyze_listening_study",),
    "workflows.listening.building": ("init_listening_study",),
    "workflows.listening.server": ("serve_listening_study",),
    "workflows.manifest_builder": ("build_manifest",),
    "workflows.metric_reference": ("describe_metrics",),
    "workflows.qa_runs.collecting": ("collect_qa_audio",),
    "workflows.qa_runs.endpoint": ("Endpoint",),
    "workflows.qa_runs.local_model": ("LocalModel",),
    "workflows.qa_runs.prompts": ("prepare_qa",),
    "workflows.qa_runs.running": ("run_qa",),
    "workflows.qa_runs.scoring": ("score_qa",),
    "workflows.suites.definition": ("list_suites", "load_suite"),
    "workflows.suites.manifests": ("longform_manifest", "suite_manifest"),
    "workflows.transcription.scoring": ("score_transcription",),
}
__all__ = [
    "Audio",
    "AudioProbe",
    "Case",
    "Cell",
    "ChartProbe",
    "Curve",
    "Document",
    "Dropout",
    "Encoder",
    "Endpoint",
    "Estimate",
    "Estimates",
    "Evidence",
    "Finding",
    "HeatMap",
    "Image",
    "InputError",
    "Lanes",
    "LocalModel",
    "Measure",
    "Metric",
    "MetricOutput",
    "Missing",
    "MissingExtraError",
    "MusicEvalError",
    "MusicEvalWarning",
    "NoteProbe",
    "Option",
    "Report",
    "Request",
    "Series",
    "Spans",
    "Table",
    "Unmeasurable",
    "UsageError",
    "Value",
    "analyze_listening_study",
    "analyze_metric_ordering",
    "audit_metrics",
    "baseline_reversal",
    "build_manifest",
    "calibrate_charts",
    "collect_qa_audio",
    "compare_distributions",
    "compare_runs",
    "compute_chart_features",
    "corrupt",
    "coupling_matrix",
    "describe_metrics",
    "diagnose",
    "dose_response",
    "embed",
    "evaluate",
    "evaluate_profile",
    "fit_calibration",
    "init_listening_study",
    "length_orthogonality",
    "list_suites",
    "load_calibration",
    "load_manifest",
    "load_report",
    "load_suite",
    "longform_manifest",
    "make_case",
    "merge_reports",
    "open_audio",
    "open_chart",
    "open_notes",
    "prepare_fidelity_perturbations",
    "prepare_qa",
    "report_schema",
    "run_qa",
    "score_qa",
    "score_transcription",
    "separation_auc",
    "serve_listening_study",
    "suite_manifest",
    "tabulate_runs",
]


def __getattr__(name: str) -> Any:
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(importlib.import_module(f"music_eval.{module}"), name)
    raise AttributeError(f"module 'music_eval' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
