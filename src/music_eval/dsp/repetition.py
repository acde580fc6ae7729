"""Likeness between windows far apart in time, without a window × window matrix."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.dsp.summaries import STATISTICS
from music_eval.dsp.temporal import NEAR_DUPLICATE, NONLOCAL_SECONDS, Timeline

_CELLS_PER_BLOCK = 1 << 19
_BINS = 1 << 16


@dataclass(frozen=True)
class Repetition:
    """A chorus that returns and a model stuck in a loop both raise these."""

    pair_count: int
    similarity: dict[str, float | None]
    comparable_window_count: int
    near_duplicate_window_ratio: float | None


def _pair_blocks(profiles: FloatArray, starts: FloatArray) -> Iterator[tuple[int, FloatArray]]:
    """Yield (first row, similarities to that and all later windows); -inf for near pairs."""
    rows = max(1, _CELLS_PER_BLOCK // max(len(starts), 1))
    for first in range(0, len(starts), rows):
        block = np.clip(profiles[first : first + rows] @ profiles[first:].T, -1, 1)
        earliest = starts[first : first + rows, None] + NONLOCAL_SECONDS - 1e-9
        block[starts[first:] < earliest] = -np.inf
        yield first, block


def _bins(similarities: FloatArray) -> IntArray:
    return ((similarities + 1) * (_BINS / 2)).astype(np.intp)


def _ranked(
    profiles: FloatArray, starts: FloatArray, counts: IntArray, ranks: FloatArray
) -> FloatArray:
    """Return the similarities at these ranks, by revisiting only the bins that hold them."""
    wanted = np.zeros(len(counts), bool)
    wanted[np.cumsum(counts).searchsorted(ranks, "right")] = True
    skipped = np.flatnonzero(~wanted & (counts > 0))
    tallies = [((skipped + 0.5) / (_BINS / 2) - 1, counts[skipped])]
    for _, block in _pair_blocks(profiles, starts):
        pairs = block[block > -np.inf]
        # Rounding keeps the tally small when millions of pairs are all but equal, as in a loop.
        tallies.append(np.unique(pairs[wanted[_bins(pairs)]].round(9), return_counts=True))
    values, weights = (np.concatenate(parts) for parts in zip(*tallies, strict=True))
    order = np.argsort(values)
    ranked: FloatArray = values[order][np.cumsum(weights[order]).searchsorted(ranks, "right")]
    return ranked


def measure_repetition(timeline: Timeline) -> Repetition:
    """Compare all sounding windows that start at least 8 s apart."""
    sounding = timeline.profiles.any(axis=1)
    profiles, starts = timeline.profiles[sounding], timeline.start_seconds[sounding]
    best = np.full(len(starts), -np.inf)
    counts = np.zeros(_BINS + 1, np.int64)
    total, least = 0.0, 1.0
    for first, block in _pair_blocks(profiles, starts):
        rows = slice(first, first + len(block))
        best[rows] = np.maximum(best[rows], block.max(axis=1))
        best[first:] = np.maximum(best[first:], block.max(axis=0))
        pairs = block[block > -np.inf]
        counts += np.bincount(_bins(pairs), minlength=len(counts))
        total, least = total + float(pairs.sum()), float(pairs.min(initial=least))
    pair_count = int(counts.sum())
    if not pair_count:
        return Repetition(0, dict.fromkeys(STATISTICS), 0, None)
    positions = np.array([0.05, 0.95]) * (pair_count - 1)
    ranks = np.stack([np.floor(positions), np.ceil(positions)])
    below, above = _ranked(profiles, starts, counts, ranks)
    p05, p95 = np.clip(below + (above - below) * (positions % 1), least, best.max()).tolist()
    figures = (total / pair_count, p05, p95, least, float(best.max()))
    comparable = best[best > -np.inf]
    ratio = float((comparable >= NEAR_DUPLICATE).mean())
    return Repetition(
        pair_count, dict(zip(STATISTICS, figures, strict=True)), len(comparable), ratio
    )
