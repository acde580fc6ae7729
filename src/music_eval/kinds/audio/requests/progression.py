"""Where the chords of a progression without times lie: the best walk through them, in order."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.io.pcm import Samples

# Keeps the record of the walks' steps to this many bytes.
_CELLS_AT_ONCE = 1 << 24


def _walks(scores: Samples, orders: IntArray, shortest: int) -> IntArray:
    steps, (count, length) = len(scores), orders.shape
    sums = np.concatenate([np.zeros((1, scores.shape[1])), np.cumsum(scores, 0, np.float64)])
    # The best total of a walk that has held each chord for long enough, less that chord's sum.
    lead = np.zeros((shortest, count, length))
    entered = np.zeros((steps + 1, count, length), bool)
    before = np.roll(np.arange(length), 1)
    for first in range(shortest, steps + 1, shortest):
        size = min(shortest, steps + 1 - first)
        then = sums[first - shortest :][:size, orders]
        entering = (lead[:size] + then)[..., before] - then
        if first == shortest:  # the first chord is held as long as any other
            entering[:] = -np.inf
        best = np.maximum.accumulate(np.concatenate([lead[-1:], entering]))
        entered[first : first + size] = best[1:] > best[:-1]
        lead = best[1:]
    every = np.arange(count)
    place, held = (lead[-1] + sums[-1, orders]).argmax(axis=1), np.zeros(count, np.intp)
    walks = np.empty((count, steps), np.int64)
    for step in range(steps, 0, -1):
        walks[:, step - 1] = place
        held = np.where(held > 0, held - 1, entered[step, every, place] * shortest)
        place = np.where(held == 1, before[place], place)
        held[held == 1] = 0
    return walks


def best_walks(scores: Samples, orders: IntArray, shortest: int) -> IntArray:
    """Return for each order its place at each step, on the walk that scores most.

    A walk starts anywhere, goes round as often as it likes, and skips no chord.

    Parameters
    ----------
    scores : of shape (steps, chords)
    orders : of shape (orders, places); each row lists columns of `scores`
    shortest : the fewest steps for which a chord is held, at least 2
    """
    at_once = max(1, _CELLS_AT_ONCE // (len(scores) * orders.shape[1]))
    parts = range(0, len(orders), at_once)
    return np.concatenate([_walks(scores, orders[at : at + at_once], shortest) for at in parts])


def walk_fit(scores: Samples, order: IntArray, walk: IntArray) -> float:
    """Return the lower of a walk's mean over time and its mean over its places.

    So it gains nothing by lingering on one chord, nor by spending its wrong moments on one. A place
    that it never reaches scores what its chord does over the whole audio.
    """
    held = np.bincount(walk, minlength=len(order))
    sums = np.bincount(walk, scores[np.arange(len(walk)), order[walk]], len(order))
    places = np.where(held, sums / np.maximum(held, 1), scores[:, order].mean(axis=0))
    return float(min(places.mean(), sums.sum() / len(walk)))
