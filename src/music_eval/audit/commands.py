"""The commands that test metrics."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.extras import check_installed
from music_eval.core.late import late
from music_eval.core.terminal import say
from music_eval.core.wording import counted
from music_eval.run.parameters import (
    EXECUTION,
    METRIC_OPTIONS,
    output_folder,
)


class AuditMetrics(Command):
    """Damage cases on purpose, at three doses, and see which measures notice.

    examples:
      music-eval audit-metrics songs/ --output audit
      music-eval audit-metrics manifest.jsonl --metrics integrity --probes clipping \\
          --expect clipping:integrity.clipped_sample_ratio
    """

    name, group = "audit-metrics", "Test the metrics"
    summary = "damage cases on purpose and see which measures notice"
    function = late(".auditing:audit_metrics")
    parameters = (
        Parameter("source", "INPUT", "a manifest, or files and folders", nargs="+"),
        Parameter("--reference", "DIR", "as for evaluate", is_path=True),
        Parameter(
            "--metrics",
            "A,B",
            "default: as for evaluate",
            nargs="+",
            repeats=True,
            collect=",".join,
        ),
        Parameter(
            "--probes",
            "A,B",
            "by name or as MODULE:CLASS (default: every built-in one that fits)",
            nargs="+",
            repeats=True,
            collect=",".join,
        ),
        Parameter(
            "--expect",
            "PROBE:PATH",
            "exit 1 unless this measure responds",
            repeats=True,
            adds_up=True,
        ),
        Parameter(
            "--keep", "", "keep the damaged files, in damaged/ of the output", in_python=False
        ),
        Parameter(
            "--figures",
            "",
            "also write figures; needs [plots]",
            choices=("svg", "pdf"),
            nargs="?",
            value="svg",
            in_python=False,
        ),
        output_folder("music-eval-audit"),
        *METRIC_OPTIONS,
        *EXECUTION,
    )

    def run(self, given: Keywords) -> Any:
        from music_eval.audit.figures import write_figures

        if figures := given.pop("figures", None):
            check_installed("matplotlib", "plots", "--figures")
        keep = Path(given["output"], "damaged") if given.pop("keep", False) else None
        audit = self.function(**given, keep=keep)
        if figures:
            folder = Path(given["output"], "figures")
            say(
                f"wrote {counted(len(write_figures(audit.data, folder, figures)), 'figure')} "
                f"to {folder}"
            )
        return audit


class AnalyzeMetricOrdering(Command):
    """Check that scores follow levels of damage.

    examples:
      music-eval analyze-metric-ordering ladder-report
      music-eval analyze-metric-ordering scores.jsonl --output ordering
    """

    name, group = "analyze-metric-ordering", "Test the metrics"
    summary = "check that scores follow levels of damage"
    function = late(".ordering:analyze_metric_ordering")
    parameters = (
        Parameter("source", "manifest", "rows of scores, or an evaluate report"),
        Parameter(
            "--level-label",
            "LABEL",
            "in a report, the label that holds the level (default: noise_sigma)",
        ),
        output_folder("metric-ordering-report"),
    )


COMMANDS = (
    AuditMetrics,
    AnalyzeMetricOrdering,
)
