"""Call and response between phrases, and bars that stagnate or stand alone."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.kinds.charts.features import Figures
from music_eval.kinds.charts.placement import EDGE_SECONDS, Placed
from music_eval.stats.assignment import spread_ranges
from music_eval.stats.bootstrap import known_mean

PHRASE_KEYS = (
    "n_phrases",
    "mean_rhythm_similarity",
    "mean_color_contrast",
    "call_response_rate",
    "reciprocity",
    "reciprocity_hash",
)
_BAR_KEYS = ("n_bars_active", "stagnation_frac", "alienation_frac", "boredom_v2_raw")
_EMPTY = -1
_NEIGHBOUR_BARS = 32


def _slot_colours(
    rows: IntArray, slots: IntArray, colours: IntArray, shape: tuple[int, int]
) -> Any:
    """Return each slot's majority colour (don on ties), or `_EMPTY`."""
    cells, size = rows * shape[1] + slots, shape[0] * shape[1]
    hits, kas = np.bincount(cells, minlength=size), np.bincount(cells, colours, size)
    return np.where(hits > 0, 2 * kas > hits, _EMPTY).astype(np.int8).reshape(shape)


@lru_cache(maxsize=64)
def _near_by_chance(slots: int) -> FloatArray:
    """Return, per count of random slots, the chance that one lies within ±1 of a given slot."""
    return np.array(
        [
            1 - math.comb(slots - 3, k) / math.comb(slots, k) if k <= slots - 3 else 1.0
            for k in range(slots + 2)
        ]
    )


def _shifted(table: Any, way: int) -> Any:
    padded = np.pad(table, ((0, 0), (1, 1)), constant_values=_EMPTY)
    return padded[:, 1 + way : 1 + way + table.shape[1]]


def _nearest_colours(table: Any) -> Any:
    """Return for each slot the colour in it, else just below it, else just above it."""
    below, above = _shifted(table, -1), _shifted(table, 1)
    return np.where(table != _EMPTY, table, np.where(below != _EMPTY, below, above))


def _rhythm_match(table: Any, first: IntArray, second: IntArray, slots: int) -> FloatArray:
    """Return how far two rows' slots lie within ±1 of each other beyond chance, from 0 to 1."""
    filled, near = table != _EMPTY, _nearest_colours(table) != _EMPTY
    counts, chance = filled.sum(axis=1), _near_by_chance(slots)
    one, other = counts[first], counts[second]
    total = np.maximum(one + other, 1)
    ways = ((first, second), (second, first))
    seen = sum((filled[here] & near[there]).sum(axis=1) for here, there in ways) / total
    expected = (one * chance[other] + other * chance[one]) / total
    return np.maximum(0, seen - expected) / np.where(expected < 1, 1 - expected, np.inf)


def _similarity(table: Any, first: IntArray, second: IntArray, slots: int) -> FloatArray:
    """Return the rhythm match times Cohen's kappa of the colours."""
    ours, theirs = table[first], _nearest_colours(table)[second]
    paired = (ours != _EMPTY) & (theirs != _EMPTY)
    count = np.maximum(paired.sum(axis=1), 1)
    agreed, our_ka, their_ka = (
        (paired & part).sum(axis=1) / count for part in (ours == theirs, ours == 1, theirs == 1)
    )
    chance = our_ka * their_ka + (1 - our_ka) * (1 - their_ka)
    kappa = np.maximum(0, agreed - chance) / np.where(chance < 1, 1 - chance, np.inf)
    return _rhythm_match(table, first, second, slots) * kappa


def _spans(lines: FloatArray, times: FloatArray, slots: int) -> tuple[Any, IntArray, IntArray]:
    """Return which hits lie between the lines, and for those their span and slot."""
    span = lines.searchsorted(times + EDGE_SECONDS, "right") - 1
    inside = (span >= 0) & (span < len(lines) - 1)
    span = span[inside]
    fraction = (times[inside] + EDGE_SECONDS - lines[span]) / np.diff(lines)[span]
    return inside, span, np.rint(fraction * slots).astype(np.intp)


def phrase_figures(chart: Placed) -> Figures:
    """Compare two-bar phrases; None without a grid, 4 hits and 4 phrases."""
    if chart.grid is None or len(chart) < 4 or len(lines := chart.grid.downbeats[::2]) < 5:
        return dict.fromkeys(PHRASE_KEYS)
    slots, count = 8 * chart.grid.beats_per_bar(chart.bpm), len(lines) - 1
    inside, phrase, slot = _spans(lines, chart.times, slots)
    colours = chart.codes[inside] & 1
    table = _slot_colours(phrase, slot, colours, (count, slots + 1))
    filled = table != _EMPTY
    both = filled[:-1] & filled[1:]
    common, either = both.sum(axis=1), (filled[:-1] | filled[1:]).sum(axis=1)
    jaccard = common / np.maximum(either, 1)
    contrast = (both & (table[:-1] != table[1:])).sum(axis=1) / np.maximum(common, 1)
    answers = (jaccard > 0.6) & (contrast >= 0.3) & (contrast <= 0.9)
    calls = np.flatnonzero(sliding_window_view(filled.any(axis=1), 3).all(axis=1))
    echo, reply = (_similarity(table, calls, calls + step, slots) for step in (2, 1))
    labels = np.column_stack(
        [filled, 2 * np.bincount(phrase, colours, count) > np.bincount(phrase, minlength=count)]
    )
    returns = (labels[:-2] == labels[2:]).all(axis=1) & (labels[:-2] != labels[1:-1]).any(axis=1)
    found = (
        jaccard[either > 0],
        contrast[common > 0],
        answers[either > 0],
        echo * (1 - reply),
        returns,
    )
    return dict(zip(PHRASE_KEYS, [count, *map(known_mean, found)], strict=True))


def _bar_positions(chart: Placed) -> FloatArray | None:
    """Return each hit's place in bars from the first bar line; negative before it."""
    times, grid = chart.times + EDGE_SECONDS, chart.grid
    if grid is None:
        beats = chart.beats(times)
        return None if beats is None else beats / 4
    steady = (times - grid.downbeats[0]) / grid.bar_seconds
    if not chart.follows_map or len(grid.downbeats) < 2:
        return steady
    beyond = np.maximum(0, times - grid.downbeats[-1]) / grid.bar_seconds
    mapped = np.interp(times, grid.downbeats, np.arange(len(grid.downbeats))) + beyond
    return np.where(steady < 0, steady, mapped)


def _loops(colours: IntArray) -> Any:
    """Return, from the 16th hit on, whether its last 16 colours repeat with a period up to 4."""
    if len(colours) < 16:
        return np.zeros(0, bool)
    repeats = (
        sliding_window_view(colours[p:] == colours[:-p], 16 - p).all(axis=1) for p in range(1, 5)
    )
    return np.logical_or.reduce(list(repeats))


def bar_figures(chart: Placed) -> Figures:
    """Return the shares of stagnant and of alien bars; None under 8 occupied bars."""
    positions = _bar_positions(chart) if len(chart) >= 8 else None
    if positions is None:
        return dict.fromkeys(_BAR_KEYS)
    slots = 4 * (chart.grid.beats_per_bar(chart.bpm) if chart.grid else 4)
    bar, slot = np.divmod(np.rint(positions[positions >= 0] * slots).astype(np.intp), slots)
    bars, rows = np.unique(bar, return_inverse=True)
    if len(bars) < 8:
        return dict.fromkeys(_BAR_KEYS)
    table = _slot_colours(rows, slot, chart.codes[positions >= 0] & 1, (len(bars), slots))
    first, second = spread_ranges(
        np.arange(len(bars)) + 1, bars.searchsorted(bars + _NEIGHBOUR_BARS, "right")
    )
    both = (table[first] != _EMPTY) & (table[second] != _EMPTY)
    clashes = (both & (table[first] != table[second])).sum(axis=1)
    agreement = 1 - clashes / np.maximum(both.sum(axis=1), 1)
    alike, every = _rhythm_match(table, first, second, slots) * agreement, np.arange(len(bars))
    alien = ~np.isin(every, np.append(first[alike >= 0.75], second[alike >= 0.75]))
    repeats = np.isin(every, second[(alike >= 0.8) & (bars[second] == bars[first] + 1)])
    stagnant = np.append([False, False], sliding_window_view(repeats, 3).all(axis=1))
    own_bars, loops = np.floor(positions[15:]).astype(np.intp), _loops(chart.codes & 1)
    stagnant |= np.isin(bars, own_bars[loops]) & ~np.isin(bars, own_bars[~loops])
    shares = map(known_mean, (stagnant, alien, stagnant | alien))
    return dict(zip(_BAR_KEYS, [len(bars), *shares], strict=True))
