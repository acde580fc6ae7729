"""The scores of ``mir_eval.multipitch.evaluate``, with many frames matched at once."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.stats.assignment import spread_ranges

Frames = tuple[FloatArray, Sequence[FloatArray]]

_KEYS = (
    *("Precision", "Recall", "Accuracy"),
    *("Substitution Error", "Miss Error", "False Alarm Error", "Total Error"),
)
_FRAMES_AT_ONCE = 4096
_RESAMPLING = "Estimate times not equal to reference times. Resampling to common time base."


def _counts(frames: Sequence[FloatArray]) -> IntArray:
    return np.fromiter(map(len, frames), np.int64, len(frames))


def _midi(frames: Sequence[FloatArray]) -> FloatArray:
    return 69.0 + 12.0 * np.log2(np.concatenate([[], *frames]) / 440.0)


def _matches(truth: Sequence[FloatArray], guess: Sequence[FloatArray], window: float) -> FloatArray:
    """Return each frame's most matches of pitch, and in a second row those of pitch class."""
    from scipy.sparse import csgraph, csr_matrix

    frames, sizes = np.repeat(np.arange(len(guess)), _counts(guess)), _counts(truth)
    stops = np.cumsum(sizes)
    rows, columns = spread_ranges((stops - sizes)[frames], stops[frames])
    ours, theirs = _midi(guess)[rows], _midi(truth)[columns]
    apart = np.abs(theirs % 12 - ours % 12)
    found = []
    for is_near in (
        (ours - window <= theirs) & (theirs <= ours + window),
        np.minimum(apart, 12 - apart) <= window,
    ):
        edges = is_near[is_near], (rows[is_near], columns[is_near])
        graph = csr_matrix(edges, shape=(len(frames), stops[-1]))
        is_matched = csgraph.maximum_bipartite_matching(graph, "column") >= 0
        found.append(np.bincount(frames[is_matched], minlength=len(guess)))
    return np.array(found, np.float64)


def multipitch_scores(
    mir_eval: Any, reference: Frames, estimate: Frames, window: float
) -> dict[str, float]:
    """Return the scores by mir_eval's keys, or raise `ValueError` for frames that it refuses."""
    multipitch, util = mir_eval.multipitch, mir_eval.util
    for side, (times, frames) in (("Reference", reference), ("Estimated", estimate)):
        util.validate_events(times, multipitch.MAX_TIME)
        pitches = np.concatenate([[], *frames])
        util.validate_frequencies(pitches, multipitch.MAX_FREQ, multipitch.MIN_FREQ)
        if len(times) != len(frames):
            raise ValueError(f"{side} times and frequencies have unequal lengths.")
    (times, truth), (own_times, guess) = reference, estimate
    if len(own_times) != len(times) or not np.allclose(own_times, times):
        warnings.warn(_RESAMPLING, stacklevel=1)
        guess = multipitch.resample_multipitch(own_times, list(guess), times)
    matches = np.zeros((2, len(truth)))
    for first in range(0, len(truth), _FRAMES_AT_ONCE):
        block = slice(first, first + _FRAMES_AT_ONCE)
        matches[:, block] = _matches(truth[block], guess[block], window)
    counts, found = (_counts(truth), _counts(guess)), {}
    for prefix, own in zip(("", "Chroma "), matches, strict=True):
        scores = (
            *multipitch.compute_accuracy(own, *counts),
            *multipitch.compute_err_score(own, *counts),
        )
        found.update({prefix + key: score for key, score in zip(_KEYS, scores, strict=True)})
    return found
