"""The scores of ``mir_eval.chord.evaluate``, with each distinct pair of chords compared once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray

Chords = tuple[FloatArray, Sequence[str]]

_COMPARISONS = (
    *("thirds", "thirds_inv", "triads", "triads_inv", "tetrads", "tetrads_inv", "root", "mirex"),
    *("majmin", "majmin_inv", "sevenths", "sevenths_inv"),
)


def _seconds_by_pair(reference: Chords, estimate: Chords) -> dict[tuple[str, str], float]:
    """Return for how long each chord of the reference stands against each estimated one."""
    edges = np.unique(np.concatenate([reference[0], estimate[0]]))
    truth, guess = (
        [labels[row] for row in (spans[:, 0].searchsorted(edges[:-1], "right") - 1).tolist()]
        for spans, labels in (reference, estimate)
    )
    seconds: dict[tuple[str, str], float] = defaultdict(float)
    for pair, length in zip(zip(truth, guess, strict=True), np.diff(edges).tolist(), strict=True):
        seconds[pair] += length
    return seconds


def _uncut_share(spans: FloatArray, others: FloatArray) -> float:
    """Return 1 minus the time of each span that lies outside its longest piece between `others`."""
    cuts = np.unique(np.concatenate([spans, others]))
    owners = spans[:, 0].searchsorted(cuts[:-1], "right") - 1
    is_inside = cuts[1:] <= spans[owners, 1]
    longest = np.zeros(len(spans))
    np.maximum.at(longest, owners[is_inside], np.diff(cuts)[is_inside])
    return 1 - float((np.diff(spans)[:, 0] - longest).sum() / (spans[-1, 1] - spans[0, 0]))


def chord_scores(mir_eval: Any, reference: Chords, estimate: Chords) -> dict[str, float]:
    """Return the scores by mir_eval's keys, or raise `ValueError` for intervals that it refuses."""
    chord, util = mir_eval.chord, mir_eval.util
    ends = reference[0].min(), reference[0].max()
    estimate = util.adjust_intervals(*estimate, *ends, chord.NO_CHORD, chord.NO_CHORD)
    truth, guess = (chord.merge_chord_intervals(*side) for side in (reference, estimate))
    for spans in (truth, guess):
        util.validate_intervals(spans)
        if (spans[:-1, 1] > spans[1:, 0]).any():
            raise ValueError("Chord Intervals must not overlap")
    seconds = _seconds_by_pair(reference, estimate)
    sides, weights = list(zip(*seconds, strict=True)), np.array(list(seconds.values()))
    found = {
        name: chord.weighted_accuracy(getattr(chord, name)(*sides), weights)
        for name in _COMPARISONS
    }
    under, over = _uncut_share(guess, truth), _uncut_share(truth, guess)
    return {**found, "underseg": under, "overseg": over, "seg": min(under, over)}
