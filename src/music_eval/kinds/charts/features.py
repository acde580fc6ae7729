"""Density, rhythm and variety of a chart's hits. None means too few hits, or no tempo."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.kinds.charts.placement import TOKEN_NAMES, Placed

Figures = dict[str, Any]


def entropy_bits(labels: IntArray) -> float:
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return float(-(shares * np.log2(shares)).sum()) + 0.0


def ngram_codes(symbols: IntArray, order: int, alphabet: int = len(TOKEN_NAMES)) -> IntArray:
    """Return one number for each run of `order` symbols."""
    if len(symbols) < order:
        return symbols[:0]
    return sliding_window_view(symbols, order) @ alphabet ** np.arange(order - 1, -1, -1)


def distinct_share(grams: IntArray) -> float | None:
    return len(np.unique(grams)) / len(grams) if len(grams) else None


def local_density(chart: Placed) -> tuple[FloatArray, FloatArray]:
    """Return the starts of 2 s windows, every 0.5 s, and the hits per second in each."""
    clock = chart.microseconds
    length = int(clock[-1]) if len(clock) else 0
    starts = np.arange(0, max(0, length - 2_000_000) + 500_000 if length else 0, 500_000)
    return starts / 1e6, (clock.searchsorted(starts + 2_000_000) - clock.searchsorted(starts)) / 2


def _window_counts(windows: IntArray) -> IntArray:
    """Return, for each place in each window, how often its symbol occurs there."""
    return (windows[:, :, None] == windows[:, None, :]).sum(axis=2)


def _boredom_rate(chart: Placed) -> float:
    """Return the share of 8-hit stretches with two tokens at most, or with little entropy."""
    if len(chart) < 8:
        return 0.0
    tokens, colours, bins = (
        _window_counts(sliding_window_view(row, 8))
        for row in (chart.tokens, chart.codes & 1, chart.bins)
    )
    few_tokens = (1 / tokens).sum(axis=1) < 2.5
    colour_bits, gap_bits = (np.log2(8 / counts).mean(axis=1) for counts in (colours, bins))
    monotonous = (colour_bits <= 0.35) & (gap_bits <= 0.75)
    return float((few_tokens | monotonous).mean())


def _density(chart: Placed) -> Figures:
    local = local_density(chart)[1]
    if not len(local):
        return dict.fromkeys(
            f"local_nps_{key}" for key in ("mean", "p95", "max", "cv", "delta_p95")
        )
    steps = np.abs(np.diff(local))
    return {
        "local_nps_mean": float(local.mean()),
        "local_nps_p95": float(np.percentile(local, 95)),
        "local_nps_max": float(local.max()),
        "local_nps_cv": float(local.std() / local.mean()),
        "local_nps_delta_p95": float(np.percentile(steps, 95)) if len(steps) else 0.0,
    }


def chart_features(chart: Placed) -> Figures:
    count, gaps = len(chart), np.diff(chart.microseconds) / 1e6
    duration = max(int(chart.microseconds[-1]) / 1e6, 1e-9) if count > 1 else None
    beats = chart.gaps_in_beats if count > 1 else None
    unique = distinct_share(ngram_codes(chart.tokens, 4))
    return {
        "n_notes": count,
        "duration_active_s": duration,
        "density_nps": count / duration if duration and duration >= 1 else None,
        **_density(chart),
        "ioi_cv": float(gaps.std() / max(gaps.mean(), 1e-9)) if count > 1 else None,
        "ioi_entropy_bits": None if beats is None else entropy_bits(chart.bins[1:]),
        "short_ioi_rate": None if beats is None else float((beats < 0.125).mean()),
        "color_switch_rate": float((np.diff(chart.codes & 1) != 0).mean()) if count > 1 else None,
        "big_note_rate": float((chart.codes >= 2).mean()) if count else None,
        "unique_4gram_rate": unique,
        "repeat_4gram_rate": None if unique is None else 1 - unique,
        "boredom_rate": _boredom_rate(chart) if count else None,
    }
