"""How each automatic measure goes with the ratings: over clips, and over systems."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.listening.analysis.measured_clips import MeasuredClips
from music_eval.listening.analysis.numbers import rounded, rounded_interval
from music_eval.listening.analysis.scores import Scores
from music_eval.listening.study import Data
from music_eval.stats.bootstrap import MINIMUM_SOURCES, resample_counts, source_codes
from music_eval.stats.ranks import average_ranks, spearman
from music_eval.stats.two_way import NORMAL_95

# Two points always lie on a line.
_FEWEST_POINTS = 3
# Fieller, Hartley and Pearson's variance of Fisher's z for ranks, times n - 3.
_RANK_VARIANCE = 1.06


def _rank_interval(
    x: FloatArray, y: FloatArray, sources: IntArray, draws: int, seed: int
) -> list[float] | None:
    """Return the percentile interval of the ranks' correlation, resampling whole items.

    It is widened to Fisher's interval, because a measure that is equal on nearly all clips moves
    too little between resamples.
    """
    codes = np.unique(sources, return_inverse=True)[1]
    if codes.max() + 1 < MINIMUM_SOURCES or not draws:
        return None
    a, b = (average_ranks(side) - (len(side) + 1) / 2 for side in (x, y))
    terms = (np.ones(len(a)), a, b, a * a, b * b, a * b)
    moments = np.column_stack([np.bincount(codes, term) for term in terms])
    sums = np.vstack([counts @ moments for counts in resample_counts(len(moments), draws, seed)])
    n, sum_a, sum_b, squares_a, squares_b, products = sums.T
    spread = (n * squares_a - sum_a**2) * (n * squares_b - sum_b**2)
    found = (n * products - sum_a * sum_b)[spread > 0] / np.sqrt(spread[spread > 0])
    rho = float(a @ b / np.sqrt((a @ a) * (b @ b)))
    if abs(rho) > 1 - 1e-12 or not len(found):
        return None
    low, high = np.percentile(found, [2.5, 97.5])
    margin = NORMAL_95 * np.sqrt(_RANK_VARIANCE / (len(a) - 3))
    lowest, highest = np.tanh(np.arctanh(rho) + np.array([-margin, margin]))
    return rounded_interval((min(low, lowest), max(high, highest)))


def _correlation(x: FloatArray, y: FloatArray) -> Data:
    rho = spearman(x, y) if len(x) >= _FEWEST_POINTS else None
    pearson = None if rho is None else np.corrcoef(x, y)[0, 1]
    return {"n": len(x), "spearman": rounded(rho), "pearson": rounded(pearson)}


def _means(codes: IntArray, values: FloatArray) -> FloatArray:
    """Return the mean of each code that occurs, in rising order of the codes."""
    groups = np.unique(codes, return_inverse=True)[1]
    return np.bincount(groups, values) / np.bincount(groups)


def metric_correlations(scores: Scores, measured: MeasuredClips, draws: int, seed: int) -> Data:
    """Return criterion → measure → its correlation with the mean ratings of clips and systems."""
    table = measured.values(scores.clips)
    systems = source_codes(clip.system for clip in scores.clips)
    sources = source_codes(clip.source for clip in scores.clips)
    found: Data = {}
    for name, part in scores.by_criterion():
        rated, ratings = np.unique(part.clip), _means(part.clip, part.value)
        found[name] = {}
        for path, values in zip(measured.paths, table[rated].T, strict=True):
            known = ~np.isnan(values)
            x, y, clips = values[known], ratings[known], rated[known]
            per_clip = _correlation(x, y)
            if per_clip["spearman"] is None:
                continue
            per_clip["spearman_ci95"] = _rank_interval(x, y, sources[clips], draws, seed)
            found[name][path] = {
                "direction": measured.declarations[path].direction,
                "per_clip": per_clip,
                "per_system": _correlation(_means(systems[clips], x), _means(systems[clips], y)),
            }
    return found
