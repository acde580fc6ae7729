"""How each measure answers to a probe, within each case."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from music_eval.audit.shapes import ControlResponse, Response
from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.measure import Measure
from music_eval.core.probe import Probe
from music_eval.stats.bootstrap import bounded_mean_intervals, known_mean, mean_intervals
from music_eval.stats.ranks import tau_of_counts

BLIND_SOURCES, BLIND_CORRELATION = 8, 0.3
# Differences this small are rounding: samples are stored in single precision.
_TIE, _CONTROL_TIE = 1e-6, 1e-4


def _signs(values: FloatArray, tie: float, floor: float = 1e-3) -> FloatArray:
    """Return sign(value at dose j − value at dose i), of shape (cases, i, j, measures)."""
    gaps = values[:, None] - values[:, :, None]
    size = np.maximum(np.abs(values[:, None]), np.abs(values[:, :, None]))
    return np.where(np.abs(gaps) <= tie * (size + floor), 0.0, np.sign(gaps))


def _correlation(first: FloatArray, second: FloatArray, axes: Any) -> FloatArray:
    """Return a cosine, which is 0 where either side is constant."""
    size = np.sqrt((first**2).sum(axis=axes) * (second**2).sum(axis=axes))
    return (first * second).sum(axis=axes) / np.where(size > 0, size, np.inf)


def _source_means(values: FloatArray, sources: IntArray) -> FloatArray:
    totals, counts = np.zeros((2, sources.max() + 1, values.shape[1]))
    np.add.at(totals, sources, np.nan_to_num(values))
    np.add.at(counts, sources, ~np.isnan(values))
    return totals / np.where(counts > 0, counts, np.nan)


def _verdict(interval: Sequence[float] | None, sources: int, direction: str) -> str:
    if interval is None:
        return "inconclusive"
    low, high = interval
    if low > 0 or high < 0:
        return "reversed" if direction == ("higher" if low > 0 else "lower") else "responds"
    narrow = low > -BLIND_CORRELATION and high < BLIND_CORRELATION
    return "blind" if narrow and sources >= BLIND_SOURCES else "inconclusive"


def probe_responses(
    probe: Probe, values: FloatArray, lost: Any, sources: IntArray, measures: Mapping[str, Measure]
) -> dict[str, Response]:
    """Return a cell per measure. Figures are averaged within a source, then across sources.

    Parameters
    ----------
    values : shape (cases, doses 0 to 3, measures); NaN where a dose changed nothing, or the
        measure has no value
    lost : shape (measures,), how many values went missing only under damage
    """
    signs = _signs(values, _TIE)
    severity = np.array([0, *probe.severity], np.float64)
    order = np.sign(severity - severity[:, None])[None, :, :, None] * ~np.isnan(signs)
    signs, usable = np.nan_to_num(signs), np.where(order.any(axis=(1, 2)), 1.0, np.nan)
    ordered = np.maximum(np.abs(order).sum(axis=(1, 2)), 1)
    counts = (own.sum(axis=(1, 2)) for own in (signs * order, signs**2, order**2))
    # A row sum of signs is a centred rank, so their cosine is Spearman's rho.
    per_case = {
        "rho": _correlation(signs.sum(axis=1), order.sum(axis=1), 1) * usable,
        "tau": np.nan_to_num(tau_of_counts(*counts)) * usable,
        "rising": (signs * order > 0).sum(axis=(1, 2)) / ordered * usable,
        "falling": (signs * order < 0).sum(axis=(1, 2)) / ordered * usable,
        "effect": values[:, -1] - values[:, 0],
        **{f"dose{dose}": values[:, dose] * usable for dose in range(values.shape[1])},
    }
    means = {name: _source_means(own, sources) for name, own in per_case.items()}
    rho_intervals = bounded_mean_intervals(means["rho"])
    effect_intervals = mean_intervals(means["effect"], np.arange(sources.max() + 1))
    cells: dict[str, Response] = {}
    for at, (path, measure) in enumerate(measures.items()):
        count, rho = int((~np.isnan(means["rho"][:, at])).sum()), known_mean(means["rho"][:, at])
        if rho is None and not lost[at]:
            continue
        around, effect = rho_intervals[at], effect_intervals[at]
        interval = list(around) if around else None
        worse_is_up = measure.direction == "lower" or (
            measure.direction == "neither" and (rho or 0) > 0
        )
        cells[path] = {
            "verdict": _verdict(interval, count, measure.direction),
            "spearman": rho,
            "ci95": interval,
            "kendall_tau_b": known_mean(means["tau"][:, at]),
            "ordered_pair_accuracy": known_mean(
                means["rising" if worse_is_up else "falling"][:, at]
            ),
            "top_dose_effect": known_mean(means["effect"][:, at]),
            "top_dose_effect_ci95": [effect.low, effect.high] if effect else None,
            "dose_means": [
                known_mean(means[f"dose{dose}"][:, at]) for dose in range(values.shape[1])
            ],
            "sources": count,
            "lost_values": int(lost[at]),
        }
    return cells


def control_responses(
    probe: Probe, values: FloatArray, lost: Any, measures: Mapping[str, Measure]
) -> dict[str, ControlResponse]:
    """Return, per measure, in how many cases a control changed it."""
    signs = _signs(values[:, :2], _CONTROL_TIE, floor=0.1)[:, 0, 1]
    cells: dict[str, ControlResponse] = {}
    for at, path in enumerate(measures):
        known = ~np.isnan(signs[:, at])
        if known.any():
            changed = int(np.count_nonzero(signs[known, at]) + lost[at])
            cells[path] = {
                "verdict": "exempt"
                if probe.is_exempt(path)
                else "changed"
                if changed
                else "unchanged",
                "cases": int(known.sum()),
                "changed": changed,
                "largest_change": float(np.abs(values[known, 1, at] - values[known, 0, at]).max()),
            }
    return cells
