"""Damage for estimated notes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator

from music_eval.core.case import Case
from music_eval.core.files import write_text
from music_eval.core.probe import Probe
from music_eval.io.rows import Column
from music_eval.kinds.notes.readers.notes import Notes, open_notes

_READING_OPTIONS = ("pitch_unit", "pedal", "overlap", "drums")
_LAYOUT_OPTIONS = ("time_unit", "columns", "select")
_HEADINGS = ("onset_s", "offset_s", "midi", "velocity", "program", "is_drum")
_ONSET, _OFFSET, _PITCH = range(3)


def _estimate(case: Case, options: Mapping[str, Any], **fixed: bool) -> Notes:
    reading = {name: options[name] for name in _READING_OPTIONS if name in options}
    for name in (name for name in _LAYOUT_OPTIONS if f"estimate_{name}" in options):
        reading[name] = options[f"estimate_{name}"]
    return case.load("notes", open_notes, **{**reading, **fixed})


class NoteProbe(Probe):
    """A probe for notes: `damage` gets rows of (onset, offset, MIDI pitch, velocity or NaN).

    The rows name no instruments, so the damaged notes have none.
    """

    field = "notes"

    def load(self, case: Case, options: Mapping[str, Any]) -> Column:
        return _estimate(case, options).table()

    def length(self, subject: Column) -> float:
        return len(subject)

    def is_same(self, subject: Column, damaged: Column) -> bool:
        return np.array_equal(subject, damaged, equal_nan=True)

    def save(self, subject: Column, stem: Path) -> dict[str, Any]:
        # Under a comment as its header, no row is dropped as a repeat of another.
        header = "# " + ",".join(_HEADINGS[: subject.shape[1]])
        rows = (",".join(map(repr, row)) for row in subject.tolist())
        write_text(stem.with_suffix(".csv"), "\n".join([header, *rows, ""]))
        return {"notes": stem.with_suffix(".csv")}


class _InstrumentProbe(NoteProbe):
    """Its rows go on with (program or NaN, 1 for a drum), so that damage changes no instrument."""

    def load(self, case: Case, options: Mapping[str, Any]) -> Column:
        notes = _estimate(case, options, drums=True)
        return np.column_stack([notes.table(), notes.program, notes.is_drum])


def _added(notes: Column, columns: Sequence[int], amounts: Column) -> Column:
    changed = notes.copy()
    changed[:, columns] += amounts[:, None]
    return changed


def _moved(notes: Column, seconds: Any) -> Column:
    return _added(notes, [_ONSET, _OFFSET], np.maximum(seconds, -notes[:, _ONSET]))


def _some(notes: Column, share: float, random: Generator) -> Any:
    return random.permutation(len(notes)) < round(share * len(notes))


class OnsetJitter(_InstrumentProbe):
    name, doses = "onset_jitter", (0.02, 0.05, 0.1)
    meaning = "each note moves by up to this many seconds"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        return _moved(subject, random.uniform(-dose, dose, len(subject)))


class GlobalShift(_InstrumentProbe):
    name, doses = "global_shift", (0.02, 0.05, 0.1)
    meaning = "all notes come this many seconds late"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        return _moved(subject, dose)


class OctaveErrors(_InstrumentProbe):
    name, doses = "octave_errors", (0.05, 0.15, 0.4)
    meaning = "this share of notes is an octave off"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        steps = _some(subject, dose, random) * random.choice([-12, 12], len(subject))
        return _added(subject, [_PITCH], steps)


class Deletions(_InstrumentProbe):
    name, doses, meaning = "deletions", (0.05, 0.15, 0.4), "this share of notes is removed"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        return subject[~_some(subject, dose, random)]


class Insertions(_InstrumentProbe):
    name, doses = "insertions", (0.05, 0.15, 0.4)
    meaning = "this share of notes is copied to random times"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        copies = subject[_some(subject, dose, random)]
        onsets = random.uniform(0, subject[:, _ONSET].max(initial=0), len(copies))
        return np.vstack([subject, _moved(copies, onsets - copies[:, _ONSET])])


class LengthErrors(_InstrumentProbe):
    name, doses = "length_errors", (0.1, 0.3, 0.8)
    meaning = "this share of notes is half or twice as long"

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        changes = _some(subject, dose, random) * random.choice([-0.5, 1.0], len(subject))
        return _added(subject, [_OFFSET], changes * (subject[:, _OFFSET] - subject[:, _ONSET]))


class RowOrder(_InstrumentProbe):
    name, doses, meaning, is_control = "row_order", (1,), "the rows are shuffled", True
    exempt = ("*.dropped.estimate.*",)  # a row that was dropped is not saved again

    def damage(self, subject: Column, dose: float, random: Generator) -> Column:
        return random.permutation(subject)
