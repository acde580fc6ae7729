"""Why notes were missed, and whether one shift in time would mend much of it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.kinds.notes.matching import Matcher, Pairs, near_pairs
from music_eval.kinds.notes.readers.notes import Notes

MISTIMED_SECONDS = 0.25
LARGEST_SHIFT_SECONDS = 2.0


def _keyed_times(notes: Notes, times: FloatArray, stretch: float) -> FloatArray:
    """Lay each semitone's times on a stretch of its own along one line."""
    return np.rint(notes.pitch) * stretch + times


def _stretch(matcher: Matcher) -> float:
    last = max(notes.offset.max(initial=0) for notes in (matcher.reference, matcher.estimate))
    return float(last) + 4 * LARGEST_SHIFT_SECONDS


def _starting_inside(inner: Notes, outer: Notes, stretch: float) -> int:
    """Count the inner notes that start while an outer note of their semitone sounds."""
    starts, stops = (np.sort(_keyed_times(outer, t, stretch)) for t in (outer.onset, outer.offset))
    moments = _keyed_times(inner, inner.onset, stretch)
    return int((starts.searchsorted(moments) > stops.searchsorted(moments + 0.01, "right")).sum())


def _without(matcher: Matcher, pairs: Pairs) -> Matcher:
    truth, guess = matcher.reference, matcher.estimate
    return replace(
        matcher,
        reference=truth.take(np.delete(np.arange(len(truth)), pairs.reference)),
        estimate=guess.take(np.delete(np.arange(len(guess)), pairs.estimate)),
    )


def _octaves_apart(rest: Matcher) -> Pairs:
    def keep(pairs: Pairs) -> Any:
        cents = rest.cents(pairs)
        return np.abs(cents - 1200 * np.rint(cents / 1200)) <= rest.pitch_cents

    return near_pairs(rest.reference.onset, rest.estimate.onset, rest.onset_seconds, keep)


def explain_errors(matcher: Matcher, matched: Pairs) -> dict[str, int]:
    """Give each note outside the onset-only matching one cause, the first that fits."""
    rest = _without(matcher, matched)
    octave = rest.best(_octaves_apart(rest))
    rest = _without(rest, octave)
    semitone = rest.best(replace(rest, pitch_cents=rest.pitch_cents + 100).candidates())
    rest = _without(rest, semitone)
    mistimed = rest.best(
        replace(rest, onset_seconds=rest.onset_seconds + MISTIMED_SECONDS).candidates()
    )
    late = int((mistimed.errors(rest.reference.onset, rest.estimate.onset) > 0).sum())
    rest, stretch = _without(rest, mistimed), _stretch(matcher)
    merged = _starting_inside(rest.reference, matcher.estimate.take(matched.estimate), stretch)
    split = _starting_inside(rest.estimate, matcher.reference.take(matched.reference), stretch)
    return {
        "octave": len(octave),
        "semitone": len(semitone),
        "late": late,
        "early": len(mistimed) - late,
        "merged": merged,
        "undetected": len(rest.reference) - merged,
        "split": split,
        "spurious": len(rest.estimate) - split,
    }


def best_time_shift(matcher: Matcher, matched: int) -> tuple[float, int]:
    """Return how late the estimate runs, and the onset-only matches once that is taken off.

    The shift is 0 unless it would win back a quarter of the notes that could still match, and
    a twentieth of all.
    """
    truth, guess, stretch = matcher.reference, matcher.estimate, _stretch(matcher)
    possible = min(len(truth), len(guess))
    needed = matched + max(2, (possible - matched) / 4, possible / 20)
    times = [_keyed_times(notes, notes.onset, stretch) for notes in (truth, guess)]
    if needed > possible:
        return 0.0, matched
    pairs = near_pairs(times[0], times[1], LARGEST_SHIFT_SECONDS, lambda _: slice(None))
    gaps = np.sort(pairs.errors(truth.onset, guess.onset))
    within = gaps.searchsorted(gaps + 2 * matcher.onset_seconds, "right") - np.arange(len(gaps))
    if within.max(initial=0) < needed:
        return 0.0, matched
    first = int(within.argmax())
    shift = float(np.median(gaps[first : first + within[first]]))
    moved = replace(
        matcher, estimate=replace(guess, onset=guess.onset - shift, offset=guess.offset - shift)
    )
    after = len(moved.best(moved.candidates()))
    return (shift, after) if after >= needed else (0.0, matched)
