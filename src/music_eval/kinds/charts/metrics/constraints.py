"""The four one-sided limits of playability, gathered in one place."""

from __future__ import annotations

from dataclasses import replace

from music_eval.kinds.charts.metrics.base import CalibratedChartMetric, declare
from music_eval.kinds.charts.metrics.coupling import ChartCoupling
from music_eval.kinds.charts.metrics.grammar import ChartGrammar
from music_eval.kinds.charts.metrics.structure import ChartStructure


class ChartConstraints(CalibratedChartMetric):
    """The four one-sided limits of playability, gathered in one place."""

    name = "chart_constraints"
    measures = (
        declare(
            "pattern_chaos_excess_nll",
            "how far pattern_window_nll_p95 lies above that of 95 % of human charts",
            title="Excess surprisal",
            unit="nats",
            direction="lower",
            headline=True,
        ),
        *(
            replace(measure, alias_of=f"{family.name}.{measure.path}")
            for family in (ChartCoupling, ChartGrammar, ChartStructure)
            for measure in family.measures
            if measure.path.startswith(
                ("overload", "density_spike", "pattern_chaos", "boredom_rate", "boredom_score")
            )
        ),
    )
