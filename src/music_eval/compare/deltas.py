"""Paired differences: their means, intervals, effect sizes, p values and verdicts."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.compare.shapes import Delta
from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.measure import Measure
from music_eval.stats.bootstrap import mean_intervals
from music_eval.stats.sign_flip import ALPHA, Tested, sign_flip_tests

UNCHANGED, TOO_FEW, UNCLEAR = "unchanged", "too few cases", "no clear change"
SIGNIFICANT = ("worse", "better", "lower", "higher")
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Paired:
    """Both sides' values, of shape (cases, measures), with NaN where there is none.

    `unmeasured` marks values that the candidate should have and has not, and `unpaired`
    those that the baseline lacks.
    """

    measures: dict[str, Measure]
    before: FloatArray
    after: FloatArray
    unmeasured: NDArray[np.bool_]
    sources: IntArray
    unpaired: NDArray[np.bool_]

    def _part(self, measures: dict[str, Measure], at: Any, sources: IntArray) -> Paired:
        before, after = self.before[at], self.after[at]
        return Paired(measures, before, after, self.unmeasured[at], sources, self.unpaired[at])

    def take(self, rows: Sequence[int]) -> Paired:
        """Return these cases alone."""
        chosen = np.asarray(rows, np.intp)
        return self._part(self.measures, chosen, self.sources[chosen])

    def only(self, paths: Collection[str]) -> Paired:
        """Return these measures alone."""
        kept = np.array([path in paths for path in self.measures], bool)
        measures = {path: measure for path, measure in self.measures.items() if path in paths}
        return self._part(measures, np.s_[:, kept], self.sources)

    def deltas(self) -> FloatArray:
        """Return candidate minus baseline. A difference in the last few bits is none."""
        deltas = self.after - self.before
        return np.where(np.abs(deltas) <= _ROUNDING * np.abs(self.before), 0.0, deltas)


def _by_source(deltas: FloatArray, sources: IntArray) -> tuple[IntArray, FloatArray, FloatArray]:
    order = np.argsort(sources, kind="stable")
    codes, starts = np.unique(sources[order], return_index=True)
    known = ~np.isnan(deltas[order])
    totals = np.add.reduceat(np.where(known, deltas[order], 0.0), starts, axis=0)
    return codes, totals, np.add.reduceat(known.astype(np.float64), starts, axis=0)


def _effect_size(totals: FloatArray, sizes: FloatArray) -> float | None:
    """Return Cohen's d for pairs: the mean of the source means over their deviation."""
    means = totals[sizes > 0] / sizes[sizes > 0]
    spread = float(means.std(ddof=1)) if len(means) > 1 else 0.0
    return float(means.mean()) / spread if spread > 1e-9 * np.abs(means).max(initial=0) else None


def significant_verdict(mean_delta: float, measure: Measure) -> str:
    """Return what a change that is no chance is called."""
    moved = "higher" if mean_delta > 0 else "lower"
    if measure.direction == "neither":
        return moved
    return "better" if moved == measure.direction else "worse"


def _verdict(deltas: FloatArray, test: Tested, measure: Measure) -> str:
    if not deltas.any():
        return UNCHANGED if len(deltas) else TOO_FEW
    if test.p_adjusted > ALPHA:
        return UNCLEAR if test.reachable else TOO_FEW
    return significant_verdict(deltas.mean(), measure)


def _describe(
    part: Paired, totals: FloatArray, sizes: FloatArray, tests: Sequence[Tested] | None
) -> dict[str, Delta]:
    deltas = part.deltas()
    intervals = mean_intervals(deltas, part.sources)
    described = {}
    for column, (path, measure) in enumerate(part.measures.items()):
        known = ~np.isnan(deltas[:, column])
        steps, interval = deltas[known, column], intervals[column]
        unmeasured, had_value = part.unmeasured[:, column], ~np.isnan(part.before[:, column])
        entry: Delta = {
            "pairs": len(steps),
            "sources": int(np.count_nonzero(sizes[:, column])),
            "lost": int((unmeasured & had_value).sum()),
            "missing_in_both": int((unmeasured & ~had_value).sum()),
            "baseline_lacks": int(part.unpaired[:, column].sum()),
            "baseline_mean": float(part.before[known, column].mean()) if len(steps) else None,
            "candidate_mean": float(part.after[known, column].mean()) if len(steps) else None,
            "mean_delta": float(steps.mean()) if len(steps) else None,
            "ci95": [interval.low, interval.high] if interval else None,
            "ci95_method": interval.method if interval else None,
            "effect_size": _effect_size(totals[:, column], sizes[:, column]),
        }
        if tests:
            entry["p_value"] = tests[column].p_value if len(steps) else None
            entry["p_adjusted"] = tests[column].p_adjusted if len(steps) else None
            entry["verdict"] = _verdict(steps, tests[column], measure)
        if entry["pairs"] or unmeasured.any() or entry["baseline_lacks"]:
            described[path] = entry
    return described


def describe_deltas(parts: Sequence[Paired], *, test: bool = True) -> list[dict[str, Delta]]:
    """Return each part's entry per measure. All parts are tested as one family."""
    summed = [_by_source(part.deltas(), part.sources) for part in parts]
    tests: Sequence[Sequence[Tested] | None] = (
        sign_flip_tests([block[:2] for block in summed]) if test else [None] * len(parts)
    )
    return [
        _describe(part, totals, sizes, tested)
        for part, (_, totals, sizes), tested in zip(parts, summed, tests, strict=True)
    ]
