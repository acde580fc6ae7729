"""The sections that hold automatic measures against the panel."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.views import Estimates
from music_eval.listening.report.parts import estimate, figure, heading, interval
from music_eval.listening.study import Data
from music_eval.reports.sections import DataTable, Section

_MOST_PLOTTED = 12
_SELECTION = "Among many measures, the best few look better than they are."
_DIRECTIONS = {"higher": "higher is better", "lower": "lower is better"}


def _agreement(measures: Data) -> list[Estimates | DataTable]:
    ranked = sorted(measures.items(), key=lambda item: -abs(item[1]["agreement"] - 0.5))
    plotted = [
        estimate(path, own["agreement"], own["ci95"], 2, own["reads"])
        for path, own in ranked[:_MOST_PLOTTED]
    ]
    rows = [
        [
            path,
            own["reads"],
            own["comparisons"],
            figure(own["agreement"], 2),
            interval(own["ci95"], 2),
        ]
        for path, own in ranked
    ]
    columns = ["Measure", "Read as", "Comparisons", "Agreement", "95 % interval"]
    return [
        Estimates("How often a measure prefers the panel's clip", plotted, reference=0.5),
        DataTable(columns, rows, f"0.5 is chance. {_SELECTION}"),
    ]


def _correlations(measures: Data) -> list[Estimates | DataTable]:
    ranked = sorted(measures.items(), key=lambda item: -abs(item[1]["per_clip"]["spearman"]))
    plotted, rows = [], []
    for path, own in ranked:
        clips, systems = own["per_clip"], own["per_system"]
        direction = _DIRECTIONS.get(own["direction"], "")
        plotted.append(estimate(path, clips["spearman"], clips["spearman_ci95"], 2, direction))
        rows.append(
            [
                path,
                clips["n"],
                figure(clips["spearman"], 2),
                interval(clips["spearman_ci95"], 2),
                figure(clips["pearson"], 2),
                systems["n"],
                figure(systems["spearman"], 2),
                figure(systems["pearson"], 2),
            ]
        )
    columns = ["Measure", "Clips", "Spearman, per clip", "95 % interval", "Pearson, per clip"]
    columns += ["Systems", "Spearman, per system", "Pearson, per system"]
    caption = (
        "A measure where lower is better should correlate negatively. A correlation per system "
        f"needs three systems. {_SELECTION}"
    )
    title = "Spearman's correlation with the clips' mean ratings"
    return [
        Estimates(title, plotted[:_MOST_PLOTTED], reference=0.0),
        DataTable(columns, rows, caption),
    ]


def measure_sections(data: Data) -> Iterator[Section]:
    for at, (criterion, correlated) in enumerate(data["metric_correlation"].items()):
        agreeing = data.get("metric_agreement", {}).get(criterion)
        blocks = [
            *(_agreement(agreeing) if agreeing else ()),
            *(_correlations(correlated) if correlated else ()),
        ]
        yield Section(
            f"Measures against the panel: {heading(criterion).lower()}",
            blocks or ["No correlation can be given: it needs three clips that differ."],
            collapsed=at > 0,
        )
