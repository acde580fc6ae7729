"""How usual the patterns of a chart are among human charts of its course."""

from __future__ import annotations

from music_eval.kinds.charts.metrics.base import (
    CONFIRMED,
    CalibratedChartMetric,
    band_score,
    declare,
)


class ChartGrammar(CalibratedChartMetric):
    """How usual the patterns of a chart are among human charts of its course."""

    name = "chart_grammar"
    measures = (
        declare(
            "pattern_nll",
            "mean surprisal of a hit after the two before it, by the human charts' patterns",
            title="Pattern surprisal",
            unit="nats",
        ),
        declare(
            "pattern_ngram_perplexity",
            "the exponential of the mean surprisal of a hit",
            title="Pattern perplexity",
            alias_of="chart_grammar.pattern_nll",
        ),
        declare(
            "pattern_window_nll_p95",
            "95th percentile of the surprisal over stretches of 12 hits",
            title="Peak surprisal",
            unit="nats",
        ),
        declare(
            "invalid_transition_rate",
            "share of 3-hit patterns that no human chart has",
            title="Unseen patterns",
            direction="lower",
            caveat="it is high for human charts too when the calibration is small",
        ),
        declare(
            "rare_ngram_rate",
            "share of 3-hit patterns with a chance under 1 in 10,000",
            title="Rare patterns",
            direction="lower",
        ),
        band_score("pattern_ic"),
        declare(
            "pattern_chaos_score",
            "1 unless the most surprising stretches pass those of human charts",
            title="Peak surprisal score",
            direction="higher",
        ),
        declare(
            "transition_validity_score",
            "1 when human charts have all its patterns: exp(−invalid_transition_rate / 0.08)",
            title="Unseen pattern score",
            direction="higher",
            level=CONFIRMED,
            headline=True,
        ),
        declare(
            "rare_ngram_score",
            "1 when no pattern is rare: exp(−rare_ngram_rate / 0.08)",
            title="Rare pattern score",
            direction="higher",
        ),
    )
