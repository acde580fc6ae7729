"""Scores by instrument as MT3 defines them, and by drum class as ADTOF does."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.kinds.notes.matching import Matcher, Pairs, count_time_matches
from music_eval.kinds.notes.readers.notes import Notes

# General MIDI's families of eight programs.
FAMILIES = (
    *("piano", "chromatic_percussion", "organ", "guitar", "bass", "strings", "ensemble", "brass"),
    *("reed", "pipe", "synth_lead", "synth_pad", "synth_effects", "ethnic", "percussive"),
    "sound_effects",
)
_PROGRAMS = 128
# Granularity → the names of its classes, which divide the programs evenly.
GRANULARITIES = {
    "flat": ("pitched",),
    "midi_class": FAMILIES,
    "full": tuple(f"program_{program}" for program in range(_PROGRAMS)),
}
_THREE_DRUMS = {"kick": (35, 36), "snare": (37, 38, 39, 40), "hi_hat": (42, 44, 46)}
DRUM_CLASSES = {
    "three_classes": _THREE_DRUMS,
    "five_classes": {
        **_THREE_DRUMS,
        "toms": (41, 43, 45, 47, 48, 50),
        "cymbals": (49, 51, 52, 53, 55, 57, 59),
    },
}
_FRAMES_PER_SECOND = 62.5
_SHORTEST_NOTE_SECONDS = 0.05
_QUIETEST_REFERENCE = 30


@dataclass(frozen=True)
class Counts:
    """Matches, and the notes or cells of each side."""

    matched: int = 0
    references: int = 0
    estimates: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(
            self.matched + other.matched,
            self.references + other.references,
            self.estimates + other.estimates,
        )


def _classes(notes: Notes, count: int) -> IntArray:
    return (np.nan_to_num(notes.program) // (_PROGRAMS // count)).astype(np.intp)


def pitched_counts(
    matcher: Matcher, candidates: Pairs, matched: Pairs, granularity: str
) -> dict[str, Counts]:
    """Return class → counts, for the classes that either side plays.

    `candidates` are the pairs that agree in onset, pitch and offset, and `matched` is their best
    matching regardless of instrument.
    """
    names = GRANULARITIES[granularity]
    truth, guess = (_classes(notes, len(names)) for notes in (matcher.reference, matcher.estimate))
    alike = truth[candidates.reference] == guess[candidates.estimate]
    if not alike.all():
        matched = matcher.best(candidates.take(alike))
    tallies = (
        np.bincount(x, minlength=len(names)) for x in (truth[matched.reference], truth, guess)
    )
    found = zip(names, *(tally.tolist() for tally in tallies), strict=True)
    return {name: Counts(*counts) for name, *counts in found if any(counts)}


def drum_counts(
    reference: Notes, estimate: Notes, classes: Mapping[str, tuple[int, ...]], tolerance: float
) -> dict[str, Counts]:
    """Return class → counts of hits matched by onset, for the classes that either side plays."""
    found = {}
    for name, keys in classes.items():
        truth, guess = (n.onset[np.isin(np.rint(n.pitch), keys)] for n in (reference, estimate))
        if len(truth) or len(guess):
            found[name] = Counts(
                count_time_matches(truth, guess, tolerance), len(truth), len(guess)
            )
    return found


def drum_key_counts(reference: Notes, estimate: Notes, tolerance: float) -> Counts:
    """Return the counts of drum hits that agree in onset and key."""
    keys = np.unique(np.rint(np.append(reference.pitch, estimate.pitch))).astype(int).tolist()
    classes = {str(key): (key,) for key in keys}
    return sum(drum_counts(reference, estimate, classes, tolerance).values(), Counts())


def _steps(notes: Notes) -> tuple[IntArray, IntArray]:
    """Return where the summed velocity changes, and by how much, on one line for all pitches."""
    notes = notes.take((np.rint(notes.pitch) >= 0) & (np.rint(notes.pitch) < _PROGRAMS))
    is_short = notes.offset - notes.onset < _SHORTEST_NOTE_SECONDS
    notes = replace(
        notes, offset=np.where(is_short, notes.onset + _SHORTEST_NOTE_SECONDS, notes.offset)
    )
    frames = (notes.table()[:, :2] * _FRAMES_PER_SECOND).astype(np.int64)
    places = frames + (np.rint(notes.pitch).astype(np.int64)[:, None] << 48)
    velocity = np.ceil(np.nan_to_num(notes.velocity, nan=127).clip(0, 127)).astype(np.int64)
    return places.T.ravel(), np.append(velocity, -velocity)


def frame_cell_counts(reference: Notes, estimate: Notes) -> Counts:
    """Return MT3's counts of (frame, pitch) cells. As in a piano roll, velocities add up."""
    sides = _steps(reference), _steps(estimate)
    places = np.unique(np.append(sides[0][0], sides[1][0]))
    truth, guess = (
        np.cumsum(np.bincount(places.searchsorted(own), changes, len(places)))[:-1] > floor
        for (own, changes), floor in zip(sides, (_QUIETEST_REFERENCE, 0), strict=True)
    )
    widths = np.diff(places)
    return Counts(*(int(widths[mask].sum()) for mask in (truth & guess, truth, guess)))
