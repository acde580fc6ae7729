"""Damage for estimated notes."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from music_eval.core.case import Case
from music_eval.core.files import write_text
from music_eval.core.probe import Probe
from music_eval.io.rows import Column
from music_eval.kinds.notes.readers.notes import open_notes

_READING_OPTIONS = ("pitch_unit", "pedal", "overlap", "drums")
_LAYOUT_OPTIONS = ("time_unit", "columns", "select")


class NoteProbe(Probe):
    """A probe for notes: `damage` gets rows of (onset, offset, MIDI pitch, velocity or NaN)."""

    field = "notes"

    def load(self, case: Case, options: Mapping[str, Any]) -> Column:
        reading = {name: options[name] for name in _READING_OPTIONS if name in options}
        for name in (name for name in _LAYOUT_OPTIONS if f"estimate_{name}" in options):
            reading[name] = options[f"estimate_{name}"]
        return case.load("notes", open_notes, **reading).table()

    def length(self, subject: Column) -> float:
        return len(subject)

    def is_same(self, subject: Column, damaged: Column) -> bool:
        return np.array_equal(subject, damaged, equal_nan=True)

    def save(self, subject: Column, stem: Path) -> dict[str, Any]:
        rows = (",".join(map(repr, row)) for row in subject.tolist())
        write_text(
            stem.with_suffix(".csv"), "\n".join(["onset_s,offset_s,midi,velocity", *rows, ""])
        )
        return {"notes": stem.with_suffix(".csv")}


def _moved(notes: Column, seconds: Any) -> Column:
    shifts = np.maximum(seconds, -notes[:, 0])
    return notes + shifts[:, None] * np.array([1, 1, 0, 0])


def _some(notes: Column, share: float, random: Generator) -> Any:
    return random.permutation(len(notes)) < round(share * len(notes))


class OnsetJitter(NoteProbe):
    name, doses = "onset_jitter", (0.02, 0.05, 0.1)
    meaning = "each note moves by up to this many seconds"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        return _moved(subject, random.uniform(-dose, dose, len(subject)))


class GlobalShift(NoteProbe):
    name, doses, meaning = (
        "global_shift",
        (0.02, 0.05, 0.1),
        "all notes come this many seconds late",
    )

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        return _moved(subject, dose)


class OctaveErrors(NoteProbe):
    name, doses, meaning = (
        "octave_errors",
        (0.05, 0.15, 0.4),
        "this share of notes is an octave off",
    )

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        steps = _some(subject, dose, random) * random.choice([-12, 12], len(subject))
        return subject + steps[:, None] * np.array([0, 0, 1, 0])


class Deletions(NoteProbe):
    name, doses, meaning = "deletions", (0.05, 0.15, 0.4), "this share of notes is removed"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        return subject[~_some(subject, dose, random)]


class Insertions(NoteProbe):
    name, doses = "insertions", (0.05, 0.15, 0.4)
    meaning = "this share of notes is copied to random times"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        copies = subject[_some(subject, dose, random)]
        onsets = random.uniform(0, subject[:, 0].max(initial=0), len(copies))
        return np.vstack([subject, _moved(copies, onsets - copies[:, 0])])


class LengthErrors(NoteProbe):
    name, doses = "length_errors", (0.1, 0.3, 0.8)
    meaning = "this share of notes is half or twice as long"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        changes = _some(subject, dose, random) * random.choice([-0.5, 1.0], len(subject))
        return subject + (changes * (subject[:, 1] - subject[:, 0]))[:, None] * np.array(
            [0, 1, 0, 0]
        )


class RowOrder(NoteProbe):
    name, doses, meaning, is_control = "row_order", (1,), "the rows are shuffled", True

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        return random.permutation(subject)
