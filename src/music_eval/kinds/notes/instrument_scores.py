"""The part of the ``transcription`` metric that tells instruments and drums apart."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from music_eval.core.evidence import Evidence, Missing, Value
from music_eval.core.measure import Measure
from music_eval.kinds.notes.instruments import (
    DRUM_CLASSES,
    GRANULARITIES,
    Counts,
    drum_counts,
    drum_key_counts,
    frame_cell_counts,
    pitched_counts,
)
from music_eval.kinds.notes.matching import Matcher, Pairs
from music_eval.kinds.notes.readers.notes import Notes

_SAME = {
    "flat": ("Multi-instrument (flat)", "being pitched or a drum"),
    "midi_class": ("Multi-instrument (MIDI class)", "General MIDI family"),
    "full": ("Multi-instrument (full)", "MIDI program"),
}


def _ratios(path: str, title: str, things: str) -> Iterator[Measure]:
    meanings = {
        "precision": ("precision", f"share of the estimate's {things}"),
        "recall": ("recall", f"share of the reference's {things}"),
        "f1": ("F1", f"F1 of {things}"),
    }
    for key, (name, meaning) in meanings.items():
        yield Measure(
            f"{path}.{key}", meaning, title=f"{title} {name}", direction="higher", pooled=True
        )


def _class_f1(path: str, title: str, meaning: str) -> Measure:
    return Measure(f"{path}.f1", meaning, title=title, direction="higher", pooled=True)


def _measures() -> Iterator[Measure]:
    for name, (title, same) in _SAME.items():
        things = f"notes that agree in onset, pitch, offset and {same}; drums in onset and key"
        yield from _ratios(f"instruments.{name}", title, things)
        meaning = f"F1 of one class of notes, with classes by {same}; drums are one more class"
        yield _class_f1(f"instruments.{name}.{{instrument}}", "F1 of one instrument", meaning)
    cells = "cells of 16 ms and one pitch that both sides fill, by MT3's rules and without drums"
    yield from _ratios("instruments.frame", "MT3 frame", cells)
    for name, classes in DRUM_CLASSES.items():
        hits = f"drum hits that agree in onset and class, of {', '.join(classes)}"
        yield from _ratios(
            f"drums.{name}", f"Drum ({len(classes)} classes)", hits.replace("_", "-")
        )
        meaning = "F1 of the hits of one class of drum that agree in onset"
        yield _class_f1(f"drums.{name}.{{drum}}", "F1 of one drum", meaning)


INSTRUMENT_MEASURES = tuple(_measures())


def ratios(path: str, counts: Counts) -> list[Value]:
    """Return precision, recall and F1 with their counts; each is 0 without a match."""
    fractions = {
        "precision": (counts.matched, counts.estimates),
        "recall": (counts.matched, counts.references),
        "f1": (2 * counts.matched, counts.references + counts.estimates),
    }
    return [
        Value(f"{path}.{key}", part / whole if part else 0.0, (part, whole))
        for key, (part, whole) in fractions.items()
    ]


def _by_class(path: str, classes: Mapping[str, Counts]) -> Iterator[Evidence]:
    yield from ratios(path, sum(classes.values(), Counts()))
    yield from (ratios(f"{path}.{name}", counts)[-1] for name, counts in classes.items())


def instrument_scores(
    pitched: Matcher, candidates: Pairs, matched: Pairs, drums: tuple[Notes, Notes]
) -> Iterator[Evidence]:
    """Yield the scores that apply: those of drums if there are any, the rest by programs.

    `candidates` and `matched` are the pitched notes' pairs in the standard profile.
    """
    truth, guess, tolerance = pitched.reference, pitched.estimate, pitched.onset_seconds
    for name, classes in DRUM_CLASSES.items():
        if found := drum_counts(*drums, classes, tolerance):
            yield from _by_class(f"drums.{name}", found)
    if np.isnan(truth.program).any() or not len(truth) + len(drums[0]):
        return
    kit = {"drums": drum_key_counts(*drums, tolerance)} if any(map(len, drums)) else {}
    for name in GRANULARITIES:
        if name != "flat" and np.isnan(guess.program).any():
            paths = (value.path for value in ratios(f"instruments.{name}", Counts()))
            yield from (Missing(path, "the estimate gives no MIDI programs") for path in paths)
        else:
            found = pitched_counts(pitched, candidates, matched, name)
            yield from _by_class(f"instruments.{name}", {**found, **kit})
    if len(truth) or len(guess):
        yield from ratios("instruments.frame", frame_cell_counts(truth, guess))
