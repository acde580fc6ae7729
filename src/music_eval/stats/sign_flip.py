"""Paired permutation tests, adjusted for many comparisons by the maximum statistic.

Each source's deltas change sign together, in every comparison at once, so measures that move
together cost no more than one. Method: Westfall and Young (1993).
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.bootstrap import SEED

FLIPS = 4095
ALPHA = 0.05
_CELLS_PER_BATCH = 1 << 21
_TIE = 1e-9
_HEADROOM = 0.01


@dataclass(frozen=True)
class Tested:
    """Two-sided p values. `reachable` is False when no pattern of signs could be significant."""

    p_value: float
    p_adjusted: float
    reachable: bool


def _signs(sources: int) -> Iterator[FloatArray]:
    """Yield sign patterns, the observed one first: all of them if they are few, else a sample."""
    if 2 ** (sources - 1) <= FLIPS + 1:
        yield 1.0 - 2 * (np.arange(2 ** (sources - 1))[:, None] >> np.arange(sources) & 1)
        return
    yield np.ones((1, sources))
    generator = np.random.default_rng(SEED)
    batch = max(1, _CELLS_PER_BATCH // sources)
    for done in range(0, FLIPS, batch):
        shape = (min(batch, FLIPS - done), sources)
        yield 1.0 - 2.0 * generator.integers(0, 2, shape, dtype=np.int8)


class _Block:
    """Comparisons over the same sources, each scaled so that its squares sum to one."""

    def __init__(self, sources: IntArray, totals: FloatArray) -> None:
        self.sources = sources
        largest = np.abs(totals).max(axis=0, initial=0.0)
        scaled = totals / np.where(largest > 0, largest, 1.0)
        self.totals = scaled / np.maximum(np.linalg.norm(scaled, axis=0), 1.0)
        self.moved = np.maximum(np.count_nonzero(totals, axis=0), 1)
        self.smallest_p = 2 * 0.5 ** np.minimum(self.moved, 1000)
        self.ceiling = -np.array([NormalDist().inv_cdf(p / 2) for p in self.smallest_p.tolist()])

    def score(self, sums: FloatArray) -> FloatArray:
        """Return Student's t as a normal score (Wallace, 1959), so that group sizes compare.

        A score all but stops at what its number of sign patterns can show, or a tiny group's
        lucky pattern would hide every other effect. It keeps its order there, as ties cost power.
        """
        degrees = self.moved - 1
        unexplained = np.maximum(1 - sums**2 / self.moved, 1e-9)
        score = np.sqrt(-degrees * np.log(unexplained)) * (8 * degrees + 1) / (8 * degrees + 3)
        excess = np.maximum(score - self.ceiling, 0.0)
        return score - excess + _HEADROOM * excess / (1 + excess)


def sign_flip_tests(blocks: Sequence[tuple[IntArray, FloatArray]]) -> list[list[Tested]]:
    """Test, as one family, that each column's deltas are symmetric about zero.

    Parameters
    ----------
    blocks : (source codes, each source's summed deltas of shape (sources, comparisons))
    """
    family = [_Block(*block) for block in blocks]
    count = 1 + max((int(block.sources.max(initial=0)) for block in family), default=0)
    observed = [np.abs(block.totals.sum(axis=0)) for block in family]
    as_extreme = [np.zeros(len(sums)) for sums in observed]
    batches = []
    for signs in _signs(count):
        largest = np.zeros(len(signs))
        for block, seen, tally in zip(family, observed, as_extreme, strict=True):
            flips = signs if len(block.sources) == count else signs.take(block.sources, axis=1)
            sums = np.abs(flips @ block.totals)
            tally += (sums >= seen - _TIE).sum(axis=0)
            largest = np.maximum(largest, block.score(sums).max(axis=1, initial=0.0))
        batches.append(largest)
    maxima = np.sort(np.concatenate(batches))

    def adjusted(scores: FloatArray) -> FloatArray:
        return 1 - np.searchsorted(maxima, scores - _TIE) / len(maxima)

    results = []
    for block, seen, tally in zip(family, observed, as_extreme, strict=True):
        plain = tally / len(maxima)
        corrected = np.maximum(adjusted(block.score(seen)), plain)
        best = np.maximum(adjusted(block.score(np.sqrt(block.moved))), block.smallest_p)
        results.append(
            list(map(Tested, plain.tolist(), corrected.tolist(), (best <= ALPHA).tolist()))
        )
    return results
