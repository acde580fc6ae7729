"""How closely hits sit on the anchors of a grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.kinds.charts.anchors import Anchors, build_anchors
from music_eval.kinds.charts.features import Figures
from music_eval.kinds.charts.phase import phase_figures
from music_eval.kinds.charts.readers.grid import Grid
from music_eval.stats.assignment import least_cost_matching, spread_ranges
from music_eval.stats.bootstrap import known_mean

TOLERANCE_MS = 6.0
_WIDEST_GATE = 0.050
_SALIENCE_BONUS, _UNSUPPORTED_COST = 0.08, 1.25
_MULTIPLES = {"": 1, "_2x": 2, "_3x": 3}


@dataclass(frozen=True)
class Timing:
    """The figures, and per hit whether it is within the tolerance of its anchor."""

    figures: Figures
    clean: NDArray[np.bool_]


def _match(times: FloatArray, anchors: Anchors) -> tuple[IntArray, IntArray]:
    """Return (hits, their anchors) of the cheapest one-to-one matching, in anchor order."""
    reach = (anchors.times.searchsorted(times + way * (_WIDEST_GATE + 1e-9)) for way in (-1, 1))
    hits, near = spread_ranges(*reach)
    distance = np.abs(times[hits] - anchors.times[near]) / anchors.gates[near]
    gated = distance <= 1
    hits, near, distance = hits[gated], near[gated], distance[gated]
    costs = distance + _SALIENCE_BONUS * (1 - anchors.salience[near])
    order = np.lexsort((costs, hits))
    favourites = order[np.diff(hits[order], prepend=-1) > 0]
    # Hits further apart than two gates cannot compete, so only clusters with a clash are solved.
    cluster = np.cumsum(np.diff(times, prepend=times[0]) > 2 * _WIDEST_GATE)[hits]
    clashing = favourites[np.bincount(near[favourites])[near[favourites]] > 1]
    contested = np.isin(cluster, cluster[clashing])
    edges = np.flatnonzero(contested)
    solved = least_cost_matching(
        hits[edges], near[edges], costs[edges], _UNSUPPORTED_COST + _SALIENCE_BONUS
    )
    chosen = np.concatenate([favourites[~contested[favourites]], edges[solved]])
    chosen = chosen[np.argsort(near[chosen])]
    return hits[chosen], near[chosen]


def _spread(name: str, values: FloatArray) -> Figures:
    found = np.percentile(values, [90, 95, 99]).tolist() if len(values) else [None] * 3
    keys = (f"{name}_{key}_ms" for key in ("mean", "p90", "p95", "p99"))
    return dict(zip(keys, [known_mean(values), *found], strict=True))


def _chance(anchors: FloatArray, last: float) -> float | None:
    """Return the share of the played time that lies within the tolerance of an anchor."""
    reach = np.minimum(np.diff(anchors, prepend=-np.inf, append=np.inf) / 2, TOLERANCE_MS / 1000)
    covered = (anchors + reach[1:]).clip(0, last) - (anchors - reach[:-1]).clip(0, last)
    return min(1.0, float(covered.sum() / last)) if last > 0 else None


def measure_timing(
    times: FloatArray,
    grid: Grid,
    *,
    coarse: bool = False,
    within: tuple[float, float] | None = None,
) -> Timing:
    """Match two or more hits, counted from the first, to anchors `within` the audio."""
    anchors = build_anchors(grid, coarse=coarse, within=within)
    hits, near = _match(times, anchors)
    errors = (1000 * (times[hits] - anchors.times[near])).round(7)
    sizes, steps = np.abs(errors), 1000 * np.diff(anchors.times[near])
    drift, allowed = np.abs(np.diff(errors)).round(7), np.maximum(TOLERANCE_MS, 0.025 * steps)
    clean = np.zeros(len(times), bool)
    clean[hits] = sizes <= TOLERANCE_MS
    figures: Figures = {
        "clean_rate": float(clean.mean()),
        "clean_rate_chance": _chance(anchors.times, float(times[-1])),
        "n_anchors": len(anchors.times),
        "n_matched": len(hits),
        "n_unsupported": len(times) - len(hits),
        "matched_rate": len(hits) / len(times),
        "unsupported_rate": 1 - len(hits) / len(times),
        "absolute_tolerance_ms": TOLERANCE_MS,
        **_spread("absolute_offset_abs", sizes),
        "absolute_offset_abs_max_ms": float(sizes.max()) if len(hits) else None,
        **_spread("absolute_error", np.maximum(0, sizes - TOLERANCE_MS)),
        **_spread("relative_interval_abs", drift),
        **_spread("relative_error", np.maximum(0, drift - allowed)),
        "n_relative_violation": int((drift > allowed).sum()),
        "signed_offset_mean_ms": known_mean(errors),
        "signed_offset_median_ms": float(np.median(errors)) if len(hits) else None,
        "early_rate": known_mean(errors < -TOLERANCE_MS),
        "late_rate": known_mean(errors > TOLERANCE_MS),
        "anchor_salience_mean": known_mean(anchors.salience[near]),
        **phase_figures(times, grid),
    }
    for ending, multiple in _MULTIPLES.items():
        figures[f"absolute_violation_rate{ending}"] = known_mean(sizes > multiple * TOLERANCE_MS)
        figures[f"n_absolute_violation{ending}"] = int((sizes > multiple * TOLERANCE_MS).sum())
        figures[f"relative_violation_rate{ending}"] = known_mean(drift > multiple * allowed)
    return Timing(figures, clean)
