"""Whether audio plays the chords that were asked for."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, LeftOut, Value
from music_eval.core.measure import Measure
from music_eval.core.views import Lanes, Mark, Spans
from music_eval.dsp.hearing import FRAMES_PER_SECOND, Hearing
from music_eval.io.keys import PITCH_CLASSES
from music_eval.io.pcm import Samples
from music_eval.kinds.audio.requests import matching
from music_eval.kinds.audio.requests.chord_symbols import Chord, parse_chord
from music_eval.kinds.audio.requests.matching import PitchFits, directions
from music_eval.kinds.audio.requests.progression import best_walks, walk_fit
from music_eval.kinds.audio.requests.request import (
    Abstention,
    RequestMetric,
    beyond_the_end,
    fit_measures,
    frame_at,
    hearing_of,
    pitched,
)

_BASS_SHARE, _EXTENSION_WEIGHT = 0.3, 0.6
# Averaging over a third of a second gathers the notes of a broken chord.
_REACH = 3
# A progression is walked in steps of four frames, and holds each chord for 0.74 s or more.
_STEP, _FEWEST_STEPS = 4, 4
_MOST_SWAPS = 8
_TRIAD_NAMES = [root + kind for kind in ("", "m") for root in PITCH_CLASSES]
_TRIADS = [parse_chord(name) for name in _TRIAD_NAMES]


def _templates(chords: Sequence[Chord]) -> Samples:
    """Return the notes and the bass of each chord, of shape (chords, 2, 12)."""
    notes, bass = np.zeros((2, len(chords), 12))
    for row, chord in enumerate(chords):
        notes[row, list(chord.notes)] = _EXTENSION_WEIGHT
        notes[row, list(chord.core)] = 1
        bass[row, chord.bass] = bool(chord.notes)
    return _parts(directions(notes), directions(bass))


def _parts(notes: Samples, bass: Samples) -> Samples:
    return np.stack([notes * (1 - _BASS_SHARE) ** 0.5, bass * _BASS_SHARE**0.5], axis=1)


def _timed_places(rows: Sequence[tuple[float, float, str]]) -> IntArray:
    """Return the row that holds at each frame; -1 where no chord is asked for."""
    places = np.full(frame_at(max(end for _, end, _ in rows)) + 1, -1)
    for place, (start, end, symbol) in enumerate(rows):
        frames = slice(max(0, frame_at(start)), max(0, frame_at(end)))
        places[frames] = place if parse_chord(symbol).notes else -1
    return places


def _timed_fits(chords: Sequence[Chord], places: IntArray, played: Samples) -> PitchFits:
    asked = _templates(chords)[places]
    asked[places < 0] = 0
    products = matching.pitch_products(asked, played[: len(asked)], matching.wrong_shifts(asked))
    return PitchFits(products / (places >= 0).sum())


def _cycle(symbols: Sequence[str]) -> list[str]:
    """Return a progression's chords, without rests and without any that only goes on."""
    sounding = (symbol for symbol in symbols if parse_chord(symbol).notes)
    cycle = [next(same) for _, same in itertools.groupby(sounding, parse_chord)]
    if len(cycle) > 1 and parse_chord(cycle[0]) == parse_chord(cycle[-1]):
        cycle.pop()
    return cycle


def _wrong_orders(order: list[int]) -> list[list[int]]:
    """Return the cycle backwards and with neighbours swapped, where that is another cycle."""
    swapped = [
        [*order[:at], order[at + 1], order[at], *order[at + 2 :]] for at in range(len(order) - 1)
    ]
    # In a long progression, one swap changes too little to be heard.
    orders = [order[::-1], *(swapped if len(order) <= _MOST_SWAPS else ())]
    return [other for other in orders if _changes(other) != _changes(order)]


def _changes(order: list[int]) -> set[tuple[int, int]]:
    return {pair for pair in itertools.pairwise([*order, order[0]]) if pair[0] != pair[1]}


def _walked_fits(chords: Sequence[Chord], played: Samples) -> tuple[PitchFits, IntArray]:
    """Return the fits of a progression, and its place at each frame in the key that is played."""
    distinct = list(dict.fromkeys(chords))
    order, templates = [distinct.index(chord) for chord in chords], _templates(distinct)
    in_each_key = np.stack([np.roll(templates, up, axis=2) for up in range(12)], axis=1)
    scores = played[::_STEP].reshape(-1, 24) @ in_each_key.reshape(-1, 24).T

    def fits_of(orders: IntArray) -> tuple[list[float], IntArray]:
        walks = best_walks(scores, orders, _FEWEST_STEPS)
        return [walk_fit(scores, *pair) for pair in zip(orders, walks, strict=True)], walks

    wrong = 12 * np.array(_wrong_orders(order), np.intp).reshape(-1, len(order))
    table = np.full((1 + len(wrong), 12), -1.0)
    table[0], walks = fits_of(12 * np.array(order) + np.arange(12)[:, None])
    for up in {0, int(table[0].argmax())} if len(wrong) else ():
        table[1:, up] = fits_of(wrong + up)[0]
    fits = PitchFits(table)
    return fits, np.repeat(walks[fits.semitones], _STEP)[_STEP // 2 :][: len(played)]


def _agrees(triad: Chord, chord: Chord) -> bool:
    """Return whether a triad is a chord's own. Any that shares two notes stands for sus or dim."""
    if any(chord.core == other.core for other in _TRIADS):
        return triad.core == chord.core
    return len(triad.core & chord.core) >= min(2, len(chord.core))


def _as_played(
    symbols: Sequence[str], places: IntArray, heard: Hearing, *, is_walk: bool
) -> Iterator[Evidence]:
    """Yield how often the triad and the bass are right, and draw the chords over what is heard."""
    starts = np.flatnonzero(np.diff(places, prepend=-2))
    lengths, asked = np.diff(starts, append=len(places)), places[starts] >= 0

    def summed(chroma: Any) -> Samples:
        sums: Samples = np.add.reduceat(directions(chroma[: len(places)]), starts)
        return sums[asked]

    notes, bass = summed(heard.chroma), summed(heard.bass)
    names = [symbols[place] for place in places[starts][asked]]
    chords, lengths = [parse_chord(name) for name in names], lengths[asked]
    best = (notes @ _templates(_TRIADS)[:, 0].T).argmax(axis=1)
    sounds = np.count_nonzero(notes, axis=1) > 0
    right = sounds & np.array(
        [_agrees(_TRIADS[at], chord) for at, chord in zip(best, chords, strict=True)]
    )
    on_root = bass.any(axis=1) & (bass.argmax(axis=1) == [chord.bass for chord in chords])
    for path, is_right in (("triad_share", right), ("bass_share", on_root)):
        share = float(np.average(is_right, weights=lengths))
        if is_walk:  # a walk must not gain by lingering on the one chord that is played
            held, hits = (
                np.bincount(places[starts], weights, len(symbols))
                for weights in (lengths, lengths * is_right)
            )
            share = min(share, float(np.mean(hits / np.maximum(held, 1))))
        yield Value(path, share)
    begins, ends = starts[asked] / FRAMES_PER_SECOND, (starts[asked] + lengths) / FRAMES_PER_SECOND
    triads = [_TRIAD_NAMES[at] if has else "N.C." for at, has in zip(best, sounds, strict=True)]
    yield Lanes(
        "Chords",
        [
            Spans("heard", begins, ends, np.ones(len(names)), labels=triads),
            Spans("requested", begins, ends, np.zeros(len(names)), labels=names, style="outline"),
        ],
        ["requested", "heard"],
        timeline=True,
        marks=[
            Mark(begins[at], ends[at], f"{triads[at]} fits better than {names[at]}")
            for at in np.flatnonzero(~right)
        ],
    )


class ChordAdherence(RequestMetric):
    """The pitch classes and the bass against ``chords``, with or without times."""

    name = "chord_adherence"
    needs = ("chords", "audio")
    codes = (*RequestMetric.codes, "other_key")
    measures = (
        *fit_measures(
            "Chord",
            "correlation of the pitch classes and the bass with the requested chords",
            "transposed, shifted in time, or in another order",
        ),
        Measure(
            "triad_share",
            "share of the time in chords whose triad fits best of the 24 major and minor ones",
            direction="higher",
            caveat="real recordings miss some of their own chords",
            title="Right triads",
        ),
        Measure(
            "bass_share",
            "share of the time in chords whose root, or written bass note, leads the bass",
            direction="higher",
            title="Right bass notes",
        ),
        *matching.TRANSPOSITION,
    )

    def verify(self, case: Case) -> Iterator[Evidence]:
        items = case.load("chords").items
        heard = pitched(hearing_of(case))
        played = _parts(directions(heard.chroma, _REACH), directions(heard.bass, _REACH))
        if is_walk := isinstance(items[0], str):
            symbols = _cycle(items)
            room = len(played) // (_STEP * _FEWEST_STEPS)
            reason = (
                f"{heard.seconds:.1f} s is too short for a progression of {len(symbols)} chords"
            )
            yield LeftOut(max(0.0, 1 - room / len(symbols)), reason)
            fits, places = _walked_fits([parse_chord(symbol) for symbol in symbols], played)
        else:
            symbols, places = [row[2] for row in items], _timed_places(items)
            if (places[: len(played)] < 0).all():
                raise Abstention("no chord is requested within the length of the audio")
            yield beyond_the_end(places >= 0, FRAMES_PER_SECOND, heard)
            places = places[: len(played)]
            fits = _timed_fits([parse_chord(symbol) for symbol in symbols], places, played)
        yield from fits.evidence("progression", heard.seconds)
        yield from _as_played(symbols, places, heard, is_walk=is_walk)
