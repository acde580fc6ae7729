"""Which estimated note stands for which reference note, in near-linear time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core import limits
from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.errors import Unmeasurable
from music_eval.core.extras import require
from music_eval.kinds.notes.readers.notes import Notes
from music_eval.stats.assignment import least_cost_matching, range_matching_size

_PAIRS_PER_BATCH = 1 << 16
_MOST_PAIRS_TRIED = 100_000_000


@dataclass(frozen=True)
class Pairs:
    """Positions in the reference and in the estimate, side by side."""

    reference: IntArray
    estimate: IntArray

    def __len__(self) -> int:
        return len(self.reference)

    def take(self, rows: Any) -> Pairs:
        return Pairs(self.reference[rows], self.estimate[rows])

    def errors(self, truth: FloatArray, guess: FloatArray) -> FloatArray:
        """Return estimate minus reference for each pair."""
        return guess[self.estimate] - truth[self.reference]


def is_near(errors: FloatArray, tolerance: FloatArray | float) -> Any:
    """Return whether times agree. As in mir_eval, the distance is rounded to 0.1 ms first."""
    return np.abs(errors).round(4) <= tolerance


def _near_ranges(
    times: FloatArray, ordered: FloatArray, tolerance: FloatArray | float
) -> tuple[IntArray, IntArray]:
    """Return, per time, the [start, stop) of the sorted values that are near it."""
    starts = ordered.searchsorted(times - tolerance - 1e-4)
    stops = ordered.searchsorted(times + tolerance + 1e-4, "right")
    while len(ordered):  # step past the few values that only the margin let in
        first, last = ordered[np.minimum(starts, len(ordered) - 1)], ordered[stops - 1]
        early = (starts < stops) & ~is_near(first - times, tolerance)
        late = (starts < stops) & ~early & ~is_near(last - times, tolerance)
        if not (early.any() or late.any()):
            break
        starts[early] = ordered.searchsorted(first[early], "right")
        stops[late] = ordered.searchsorted(last[late])
    return starts, np.maximum(starts, stops)


def count_time_matches(times: FloatArray, others: FloatArray, tolerance: FloatArray | float) -> int:
    """Return the size of a maximum matching on one time alone, whatever the pitch."""
    return range_matching_size(*_near_ranges(times, np.sort(others), tolerance))


def near_pairs(
    times: FloatArray, others: FloatArray, tolerance: float, keep: Callable[[Pairs], Any]
) -> Pairs:
    """Return the pairs whose times are near and that `keep` lets through."""
    order = np.argsort(others, kind="stable")
    starts, stops = _near_ranges(times, others[order], tolerance)
    ends: IntArray = np.cumsum(stops - starts)
    total, kept, found = int(ends[-1]) if len(ends) else 0, 0, [(order[:0], order[:0])]
    for first in range(0, total, _PAIRS_PER_BATCH):
        flat: IntArray = np.arange(first, min(first + _PAIRS_PER_BATCH, total))
        rows = ends.searchsorted(flat, "right")
        batch = Pairs(rows, order[stops[rows] - (ends[rows] - flat)])
        batch = batch.take(keep(batch))
        found.append((batch.reference, batch.estimate))
        kept += len(batch)
        if kept > limits.NOTE_CANDIDATE_PAIRS or total > _MOST_PAIRS_TRIED:
            raise Unmeasurable(
                f"more than {limits.NOTE_CANDIDATE_PAIRS:,} pairs of notes could match, which is "
                "the limit; remove piled-up duplicates"
            )
    return Pairs(*map(np.concatenate, zip(*found, strict=True)))


@dataclass(frozen=True)
class Matcher:
    """The tests that two notes must pass, for one reference and one estimate."""

    reference: Notes
    estimate: Notes
    onset_seconds: float = 0.05
    pitch_cents: float = 50.0
    round_to_semitones: bool = False

    def cents(self, pairs: Pairs) -> FloatArray:
        """Return pitch errors as matching sees them, rounded so that a quarter tone is 50."""
        truth, guess = self.reference.pitch[pairs.reference], self.estimate.pitch[pairs.estimate]
        semitones = np.rint(guess) - np.rint(truth) if self.round_to_semitones else guess - truth
        return (100 * semitones).round(6)

    def candidates(self) -> Pairs:
        """Return every pair that passes the onset and pitch tests."""
        return near_pairs(
            self.reference.onset,
            self.estimate.onset,
            self.onset_seconds,
            lambda pairs: np.abs(self.cents(pairs)) <= self.pitch_cents,
        )

    def offset_tolerances(self, ratio: float, floor_seconds: float) -> FloatArray:
        return np.maximum(ratio * (self.reference.offset - self.reference.onset), floor_seconds)

    def with_offsets(self, pairs: Pairs, ratio: float, floor_seconds: float) -> Pairs:
        """Return those of the pairs that pass the offset test too."""
        tolerances = self.offset_tolerances(ratio, floor_seconds)[pairs.reference]
        return pairs.take(
            is_near(pairs.errors(self.reference.offset, self.estimate.offset), tolerances)
        )

    def best(self, pairs: Pairs) -> Pairs:
        """Return a maximum matching with the least Σ (Δonset² + Δoffset² + (Δcents/1000)²)."""
        truth, guess = self.reference, self.estimate
        costs = (
            pairs.errors(truth.onset, guess.onset) ** 2
            + pairs.errors(truth.offset, guess.offset) ** 2
            + (pairs.errors(truth.pitch, guess.pitch) / 10) ** 2
        )
        return pairs.take(least_cost_matching(pairs.reference, pairs.estimate, costs))

    def as_mir_eval(self, ratio: float | None, floor_seconds: float) -> Pairs:
        """Return mir_eval's own pairs, which follow row order and take quadratic memory."""
        transcription = require("mir_eval.transcription", "mir", "transcription.pairs=mir_eval")
        sides = []
        for notes in (self.reference, self.estimate):
            pitch = np.rint(notes.pitch) if self.round_to_semitones else notes.pitch
            sides += [notes.table()[:, :2], 440 * 2 ** ((pitch - 69) / 12)]
        found = transcription.match_notes(
            *sides, self.onset_seconds, self.pitch_cents, ratio, floor_seconds
        )
        return Pairs(*np.array(found, np.intp).reshape(-1, 2).T)
