"""Scores that follow from a matching, and frame scores that need none."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.kinds.notes.matching import Pairs
from music_eval.kinds.notes.readers.notes import Notes

_LOWEST_KEY, _HIGHEST_KEY = 21, 108


def overlap_ratio(reference: Notes, estimate: Notes, pairs: Pairs) -> float:
    """Return the mean of each pair's shared time over its joint time; 0 without pairs."""
    if not len(pairs):
        return 0.0
    onsets = (reference.onset[pairs.reference], estimate.onset[pairs.estimate])
    offsets = (reference.offset[pairs.reference], estimate.offset[pairs.estimate])
    shared = np.minimum(*offsets) - np.maximum(*onsets)
    return float((shared / (np.maximum(*offsets) - np.minimum(*onsets))).mean())


def with_velocities(reference: Notes, estimate: Notes, pairs: Pairs, tolerance: float) -> Pairs:
    """Return the pairs whose velocity, after a linear fit to the reference's range, is close."""
    if not len(pairs):
        return pairs
    lowest, highest = reference.velocity.min(), reference.velocity.max()
    scaled = (reference.velocity[pairs.reference] - lowest) / max(1, highest - lowest)
    design = np.column_stack([estimate.velocity[pairs.estimate], np.ones(len(pairs))])
    fitted = design @ np.linalg.lstsq(design, scaled, rcond=None)[0]
    return pairs.take(np.abs(fitted - scaled) < tolerance)


def _covered(spans: IntArray) -> int:
    """Return the total length under spans, given as rows of [start, stop), overlaps once."""
    starts, stops = spans[np.argsort(spans[:, 0])].T
    reach = np.maximum.accumulate(np.concatenate([[0], stops]))
    return int((reach[1:] - np.maximum(starts, reach[:-1])).clip(0).sum())


def frame_counts(reference: Notes, estimate: Notes, hop_seconds: float) -> tuple[int, int, int]:
    """Return the (frame, piano key) cells filled by both, by the reference and by the estimate."""
    sides = []
    for notes in (reference, estimate):
        keys = np.rint(notes.pitch).astype(np.int64)
        frames = np.floor(notes.table()[:, :2] * (1 / hop_seconds) + 1e-6).astype(np.int64)
        # Each key gets a stretch of one long line, so that no piano roll is ever built.
        places = frames + (keys[:, None] << 48)
        sides.append(places[(keys >= _LOWEST_KEY) & (keys <= _HIGHEST_KEY)])
    truth, guess = map(_covered, sides)
    return truth + guess - _covered(np.vstack(sides)), truth, guess
