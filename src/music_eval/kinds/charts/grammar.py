"""A trigram model of hit patterns, with add-α smoothing."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.kinds.charts.features import Figures, ngram_codes
from music_eval.kinds.charts.placement import TOKEN_NAMES

ORDER, ALPHA = 3, 0.05
GRAMMAR_KEYS = (
    "pattern_nll",
    "pattern_ngram_perplexity",
    "invalid_transition_rate",
    "rare_ngram_rate",
    "pattern_window_nll_p95",
)
_SIZE = len(TOKEN_NAMES)
_TOKEN_CODES = {name: code for code, name in enumerate(TOKEN_NAMES)}


class _Counts:
    def __init__(self) -> None:
        self.trigrams = np.zeros(_SIZE**3, np.int32)
        self.contexts = np.zeros(_SIZE**2, np.int64)


class PatternModel:
    """Trigram counts per course. A course without any falls back on all courses together."""

    def __init__(self, charts: Iterable[tuple[str, IntArray]] = ()) -> None:
        self._courses: dict[str | None, _Counts] = {None: _Counts()}
        self._token_uses = np.zeros(_SIZE, np.int64)
        for course, tokens in charts:
            self.count(course, tokens)

    def count(self, course: str, tokens: IntArray, times: int = 1) -> None:
        """Add a chart's trigrams; -1 `times` takes them out again."""
        grams, counts = np.unique(ngram_codes(tokens, ORDER), return_counts=True)
        self._add(course, grams, times * counts)

    def _add(self, course: str, grams: IntArray, counts: IntArray) -> None:
        if course not in self._courses:
            self._courses[course] = _Counts()
        for table in (self._courses[course], self._courses[None]):
            table.trigrams[grams] += counts.astype(np.int32)
            np.add.at(table.contexts, grams // _SIZE, counts)
        for tokens in np.unravel_index(grams, (_SIZE,) * ORDER):
            np.add.at(self._token_uses, tokens, counts)

    def chances(self, course: str | None, grams: IntArray) -> FloatArray:
        """Return P(third token | first two) for trigram codes."""
        table = self._courses.get(course)
        table = table if table and table.contexts.any() else self._courses[None]
        vocabulary = max(1, int(np.count_nonzero(self._token_uses)))
        totals = table.contexts[grams // _SIZE] + ALPHA * vocabulary
        return (table.trigrams[grams] + ALPHA) / totals

    def figures(self, course: str | None, tokens: IntArray) -> Figures:
        grams = ngram_codes(tokens, ORDER)
        if not len(grams):
            return dict.fromkeys(GRAMMAR_KEYS)
        chances = self.chances(course, grams)
        surprisal = -np.log(np.maximum(chances, 1e-12))
        own = self._courses.get(course)
        peak = None
        if len(grams) >= 10:
            peak = float(np.percentile(sliding_window_view(surprisal, 10).mean(axis=1), 95))
        return {
            "pattern_nll": float(surprisal.mean()),
            "pattern_ngram_perplexity": float(np.exp(surprisal.mean())),
            "invalid_transition_rate": float((own.trigrams[grams] == 0).mean()) if own else 1.0,
            "rare_ngram_rate": float((chances < 1e-4).mean()),
            "pattern_window_nll_p95": peak,
        }

    def likeliest_code(self, course: str | None, before: IntArray, bin_: int) -> int:
        """Return the hit type that best follows two tokens, at a given gap."""
        first = (int(before[0]) * _SIZE + int(before[1])) * _SIZE + 4 * bin_
        return int(self.chances(course, first + np.arange(4)).argmax())

    def to_data(self) -> dict[str, dict[str, int]]:
        """Return course → "token token token" → count."""
        data: dict[str, dict[str, int]] = {}
        for course, table in self._courses.items():
            if course is not None:
                grams = np.flatnonzero(table.trigrams)
                tokens = np.column_stack(np.unravel_index(grams, (_SIZE,) * ORDER))
                names = map(" ".join, np.array(TOKEN_NAMES)[tokens].tolist())
                data[course] = dict(zip(names, table.trigrams[grams].tolist(), strict=True))
        return data

    @classmethod
    def from_data(cls, data: Mapping[str, Mapping[str, object]]) -> PatternModel:
        model = cls()
        for course, counts in data.items():
            tokens = np.array(
                [[_TOKEN_CODES[name] for name in gram.split()] for gram in counts], np.intp
            )
            grams = tokens.reshape(-1, ORDER) @ _SIZE ** np.arange(ORDER - 1, -1, -1)
            model._add(course, grams, np.array(list(counts.values()), np.intp))
        return model
