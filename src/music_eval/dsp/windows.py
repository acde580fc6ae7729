"""The one windowing routine, and sums over windows that no block boundary disturbs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.io.pcm import Samples


def window_bounds(frames: int, length: int, hop: int | None = None) -> tuple[IntArray, IntArray]:
    """Return the (starts, stops) of windows that cover `frames`.

    Without `hop`, windows are consecutive and the last may be short. With it, all are full
    length and the last is moved back to end with the audio. Audio no longer than one window is
    one window.
    """
    length = min(length, max(frames, 1))
    if hop is None:
        starts = np.arange(0, frames, length, dtype=np.int64)
    else:
        starts = np.arange(0, frames - length + 1, hop, dtype=np.int64)
        if len(starts) and starts[-1] != frames - length:
            starts = np.append(starts, frames - length)
    return starts, np.minimum(starts + length, frames)


def periodic_hann(length: int) -> FloatArray:
    """Return the Hann window whose half-overlapping copies add up to 1."""
    return np.hanning(length + 1)[:-1]


def true_runs(mask: NDArray[np.bool_]) -> tuple[IntArray, IntArray]:
    """Return the (starts, stops) of the maximal runs of True."""
    changes = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return changes[::2], changes[1::2]


def runs_by_sampling(
    test: Callable[[int], bool], start: int, stop: int, shortest: int
) -> Iterator[tuple[int, int]]:
    """Yield the (start, stop) of runs of `shortest` or more positions that pass a costly test.

    Between runs only two positions in every `shortest` are tried. A run carries on over one
    failure if the two positions after it pass.
    """
    passes = cache(lambda position: start <= position < stop and test(position))

    def end_of_run(position: int, step: int) -> int:
        while passes(position + step) or all(passes(position + n * step) for n in (2, 3)):
            position += step
        return position

    last = start - 1
    for position in range(start, stop, max(1, shortest // 2)):
        if position > last and passes(position):
            first, last = end_of_run(position, -1), end_of_run(position, 1)
            if last + 1 - first >= shortest:
                yield first, last + 1


def cuts_within(starts: IntArray, start: int, frames: int) -> tuple[slice, IntArray]:
    """Return which consecutive windows a block touches, and where each begins within it."""
    own = slice(starts.searchsorted(start, "right") - 1, starts.searchsorted(start + frames))
    return own, np.maximum(starts[own] - start, 0)


def largest_between(sizes: Samples, cuts: IntArray) -> Samples:
    """Return the largest of (channels, frames) from each cut to the next. None may be negative."""
    # Such floats have the order of their bits, and integers need no check for NaN.
    bits = np.maximum.reduceat(sizes.view(f"i{sizes.itemsize}"), cuts, axis=1)
    return bits.view(sizes.dtype)


class SpanSums:
    """Running sums of a signal between given frame positions, fed block by block."""

    def __init__(self, channels: int, *edges: ArrayLike) -> None:
        ordered = np.sort(np.concatenate([[0], *edges]).astype(np.int64))
        self._edges = ordered[np.diff(ordered, prepend=-1) > 0]
        self._sums = np.zeros((channels, len(self._edges)))

    def add(self, start: int, block: Samples) -> None:
        """Add values of shape (channels, frames) that begin at frame `start`."""
        own, cuts = cuts_within(self._edges, start, block.shape[1])
        self._sums[:, own] += np.add.reduceat(block, cuts, axis=1)

    def over(self, starts: IntArray, stops: IntArray) -> FloatArray:
        """Return sums of shape (channels, windows). Every bound must be one of the edges."""
        if not len(starts):
            return np.zeros((len(self._sums), 0))
        # Each window is summed afresh: differences of a running total lose quiet passages.
        cuts = self._edges.searchsorted(np.column_stack([starts, stops]).ravel())
        return np.add.reduceat(self._sums, cuts, axis=1)[:, ::2]
