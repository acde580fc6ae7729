"""The public API. This is its one list: `music_eval` imports each name on first use."""

from music_eval.asking.collecting import Collected as Collected
from music_eval.asking.collecting import collect_qa_audio as collect_qa_audio
from music_eval.asking.endpoint import Endpoint as Endpoint
from music_eval.asking.local_model import LocalModel as LocalModel
from music_eval.asking.prompts import prepare_qa as prepare_qa
from music_eval.asking.running import QaRun as QaRun
from music_eval.asking.running import run_qa as run_qa
from music_eval.audio.dropout import Dropout as Dropout
from music_eval.audit.auditing import audit_metrics as audit_metrics
from music_eval.audit.ladder import (
    prepare_fidelity_perturbations as prepare_fidelity_perturbations,
)
from music_eval.audit.ordering import analyze_metric_ordering as analyze_metric_ordering
from music_eval.audit.tables import baseline_reversal as baseline_reversal
from music_eval.audit.tables import coupling_matrix as coupling_matrix
from music_eval.audit.tables import dose_response as dose_response
from music_eval.audit.tables import length_orthogonality as length_orthogonality
from music_eval.audit.tables import separation_auc as separation_auc
from music_eval.charts.calibration import Calibration as Calibration
from music_eval.charts.calibration import fit_calibration as fit_calibration
from music_eval.charts.calibration import load_calibration as load_calibration
from music_eval.charts.corruptions import Corrupted as Corrupted
from music_eval.charts.corruptions import corrupt as corrupt
from music_eval.charts.corruptions import corrupt_chart as corrupt_chart
from music_eval.charts.probes import ChartProbe as ChartProbe
from music_eval.charts.profile import compute_chart_features as compute_chart_features
from music_eval.charts.profile import evaluate_profile as evaluate_profile
from music_eval.charts.profile import profile_chart as profile_chart
from music_eval.compare.comparison import Comparison as Comparison
from music_eval.compare.runs import compare_runs as compare_runs
from music_eval.compat.plugin import MetricOutput as MetricOutput
from music_eval.core.case import Case as Case
from music_eval.core.errors import InputError as InputError
from music_eval.core.errors import MissingExtraError as MissingExtraError
from music_eval.core.errors import MusicEvalError as MusicEvalError
from music_eval.core.errors import MusicEvalWarning as MusicEvalWarning
from music_eval.core.errors import Unmeasurable as Unmeasurable
from music_eval.core.errors import UsageError as UsageError
from music_eval.core.evidence import Evidence as Evidence
from music_eval.core.evidence import Finding as Finding
from music_eval.core.evidence import Missing as Missing
from music_eval.core.evidence import Table as Table
from music_eval.core.evidence import Value as Value
from music_eval.core.extras import require as require
from music_eval.core.fields import Field as Field
from music_eval.core.kind import FoundFile as FoundFile
from music_eval.core.kind import Kind as Kind
from music_eval.core.kind import References as References
from music_eval.core.kind import Skipped as Skipped
from music_eval.core.manifest import make_case as make_case
from music_eval.core.measure import Measure as Measure
from music_eval.core.metric import Metric as Metric
from music_eval.core.options import Option as Option
from music_eval.core.set_metric import Features as Features
from music_eval.core.set_metric import SetMetric as SetMetric
from music_eval.core.set_metric import SetValue as SetValue
from music_eval.core.shared_model import SharedModel as SharedModel
from music_eval.core.views import AlignedLine as AlignedLine
from music_eval.core.views import Alignment as Alignment
from music_eval.core.views import Cell as Cell
from music_eval.core.views import Curve as Curve
from music_eval.core.views import Estimate as Estimate
from music_eval.core.views import Estimates as Estimates
from music_eval.core.views import HeatMap as HeatMap
from music_eval.core.views import Image as Image
from music_eval.core.views import Lanes as Lanes
from music_eval.core.views import Series as Series
from music_eval.core.views import Spans as Spans
from music_eval.core.views import Switch as Switch
from music_eval.core.views import Take as Take
from music_eval.distributions.comparing import (
    compare_distributions as compare_distributions,
)
from music_eval.distributions.embedding import Embedded as Embedded
from music_eval.distributions.embedding import embed as embed
from music_eval.distributions.recipe_check import RecipeCheck as RecipeCheck
from music_eval.distributions.recipe_check import check_recipe as check_recipe
from music_eval.dsp.probes import AudioProbe as AudioProbe
from music_eval.dsp.resample import read_resampled as read_resampled
from music_eval.formats.audio import Audio as Audio
from music_eval.formats.audio import open_audio as open_audio
from music_eval.formats.charts.chart import Chart as Chart
from music_eval.formats.charts.grid import Grid as Grid
from music_eval.formats.charts.reading import open_chart as open_chart
from music_eval.formats.notes import Notes as Notes
from music_eval.formats.notes import open_notes as open_notes
from music_eval.listening.analysis.analyze import (
    analyze_listening_study as analyze_listening_study,
)
from music_eval.listening.building.build import init_listening_study as init_listening_study
from music_eval.listening.server import serve_listening_study as serve_listening_study
from music_eval.manifests.builder import build_manifest as build_manifest
from music_eval.manifests.suite_rows import longform_manifest as longform_manifest
from music_eval.manifests.suite_rows import suite_manifest as suite_manifest
from music_eval.manifests.suites import Suite as Suite
from music_eval.manifests.suites import list_suites as list_suites
from music_eval.manifests.suites import load_suite as load_suite
from music_eval.metrics._audio import measurable_audio as measurable_audio
from music_eval.metrics._learned import LearnedMetric as LearnedMetric
from music_eval.metrics.encoders import Encoder as Encoder
from music_eval.models.checkpoints import Checkpoint as Checkpoint
from music_eval.models.checkpoints import find_checkpoint as find_checkpoint
from music_eval.models.runtime import TorchModel as TorchModel
from music_eval.models.runtime import choose_device as choose_device
from music_eval.models.runtime import inference as inference
from music_eval.models.windows import Windows as Windows
from music_eval.models.windows import run_on_windows as run_on_windows
from music_eval.qa.asking import Request as Request
from music_eval.reports.document import Document as Document
from music_eval.reports.loading import load_report as load_report
from music_eval.reports.report import Report as Report
from music_eval.reports.schema import report_schema as report_schema
from music_eval.reports.sections import Point as Point
from music_eval.reports.sections import Verdict as Verdict
from music_eval.reports.shapes import CaseResult as CaseResult
from music_eval.reports.shapes import GateOutcome as GateOutcome
from music_eval.reports.shapes import MeasureSummary as MeasureSummary
from music_eval.reports.shapes import SetSummary as SetSummary
from music_eval.reports.sound_files import keep_audio as keep_audio
from music_eval.run.evaluation import evaluate as evaluate
from music_eval.run.shards import merge_reports as merge_reports
from music_eval.run.sources import load_manifest as load_manifest
from music_eval.scoring.chart_calibration import calibrate_charts as calibrate_charts
from music_eval.scoring.qa.scoring import score_qa as score_qa
from music_eval.scoring.separation.scoring import score_separation as score_separation
from music_eval.scoring.transcription.scoring import score_transcription as score_transcription
from music_eval.start.doctor import Diagnosis as Diagnosis
from music_eval.start.doctor import diagnose as diagnose
from music_eval.start.metric_reference import describe_metrics as describe_metrics
from music_eval.start.proposed_gates import ProposedGates as ProposedGates
from music_eval.start.proposed_gates import init_gates as init_gates
from music_eval.tabulate.table import tabulate_runs as tabulate_runs
from music_eval.transcription.probes import NoteProbe as NoteProbe

__version__: str
