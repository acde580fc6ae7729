"""How usual the patterns of a chart are among human charts of its course."""

from __future__ import annotations

from music_eval.metrics._chart import (
    CONFIRMED,
    CalibratedChartMetric,
    band_score,
    declare,
)


class ChartGrammar(CalibratedChartMetric):
    """How usual the patterns of a chart are among human charts of its course."""

    name = "chart_grammar"
    measures = (
        declare("pattern_nll", "mean surprisal of a hit after the two before it", "nats"),
        declare("pattern_ngram_perplexity", "exp of that", alias_of="chart_grammar.pattern_nll"),
        declare("pattern_window_nll_p95", "95th percentile of the surprisal of 12 hits", "nats"),
        declare(
            "invalid_transition_rate",
            "share of trigrams that no human chart has",
            "",
            "lower",
            caveat="it is high for human charts too when the calibration is small",
        ),
        declare(
            "rare_ngram_rate", "share of trigrams with a chance under 1 in 10,000", "", "lower"
        ),
        band_score("pattern_ic", "pattern_nll"),
        declare(
            "pattern_chaos_score",
            "1 unless the most surprising stretches pass human ones",
            "",
            "higher",
        ),
        declare(
            "transition_validity_score",
            "exp(−invalid_transition_rate / 0.08)",
            "",
            "higher",
            CONFIRMED,
            headline=True,
        ),
        declare("rare_ngram_score", "exp(−rare_ngram_rate / 0.08)", "", "higher"),
    )
