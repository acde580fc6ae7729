"""Finding the stretches of a corpus that resemble a moment of a take, without reading them all.

A shingle is 1.5 s of a picture at the resolution of a semitone. Each of its halves is nearest to
one of a few learned words, and that pair of words is its cell. A search reads a fixed number of
rows from the likeliest cells, and ranks them by the signs that they share with the shingle.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from music_eval.core.arrays import IntArray
from music_eval.kinds.audio.copies.prints import (
    BINS_PER_SEMITONE,
    Picture,
    Print,
    unit_rows,
    unpacked,
)

_SEMITONES, _BLOCKS, _BLOCK_FRAMES = 64, 3, 4
HALF_FRAMES = _BLOCKS * _BLOCK_FRAMES
# Two semitones either way, which is also what a tenth more or less speed does.
MOST_BINS = 2 * BINS_PER_SEMITONE
STEP_FRAMES = 2
CODE_WORDS = 2 * _BLOCKS

_ROWS_A_CELL, _MOST_WORDS = 48, 2048
_SAMPLES_A_WORD, _TRAINING_ROUNDS = 100, 8
_CHUNK_FRAMES = 4096
_PAIRS_AT_ONCE = 1 << 14
_NO_MATCH = 64 * CODE_WORDS


@dataclass(frozen=True)
class Lookup:
    """The shingles of a corpus, ordered by cell.

    Attributes
    ----------
    words : shape (words, dimensions)
    cells : the first row of each cell, and the end of the last
    codes : shape (`CODE_WORDS`, rows): the signs of each shingle
    places : per row, the frame of the corpus at which it starts, over `STEP_FRAMES`
    """

    words: Picture
    cells: IntArray
    codes: NDArray[np.uint64]
    places: NDArray[np.uint32]


def _halves(picture: Picture, starts: IntArray, bins: int = 0) -> Picture:
    """Return the half shingles at these frames of a picture that sounds `bins` too high."""
    kept = picture[:, MOST_BINS + bins :][:, : _SEMITONES * BINS_PER_SEMITONE]
    pooled = sum(kept[:, offset::BINS_PER_SEMITONE] for offset in range(BINS_PER_SEMITONE))
    count = len(picture) - _BLOCK_FRAMES + 1
    blocks = np.add.reduce([np.asarray(pooled)[at:][:count] for at in range(_BLOCK_FRAMES)])
    return blocks[starts[:, None] + _BLOCK_FRAMES * np.arange(_BLOCKS)].reshape(len(starts), -1)


def _shingles(
    picture: Picture, step: int, words: Picture, bins: int = 0
) -> tuple[IntArray, Picture, Picture, NDArray[np.uint64]]:
    """Return the sounding shingles' starts, each half's likeness to the words, and their codes."""
    starts = np.arange(0, len(picture) - HALF_FRAMES + 1, step)
    later = HALF_FRAMES // step
    if len(starts) <= later:
        nothing = np.zeros((0, len(words)), np.float32)
        return starts[:0], nothing, nothing, np.zeros((0, CODE_WORDS), np.uint64)
    halves = _halves(picture, starts, bins)
    sounds = np.count_nonzero(halves, axis=1) > 0
    kept = np.flatnonzero(sounds[:-later] & sounds[later:])
    likeness = unit_rows(halves) @ words.T
    # Sums of equal weights are often zero, and rounding must not decide their sign.
    signs = np.packbits(halves > 1e-4, axis=1).view("<u8")
    codes = np.hstack([signs[kept], signs[kept + later]])
    return starts[kept], likeness[kept], likeness[kept + later], codes


def learn_words(prints: Print) -> Picture:
    """Return the centres of spherical k-means over half shingles from all over a corpus."""
    count = int(np.clip(np.sqrt(len(prints) / STEP_FRAMES / _ROWS_A_CELL), 1, _MOST_WORDS))
    generator = np.random.default_rng(0)
    places = max(0, len(prints) - HALF_FRAMES)
    starts = np.sort(generator.choice(places, min(places, count * _SAMPLES_A_WORD), replace=False))
    parts = [np.zeros((0, _BLOCKS * _SEMITONES), np.float32)]
    for first in range(0, len(starts), 256):
        frames = (starts[first : first + 256, None] + np.arange(HALF_FRAMES)).ravel()
        parts.append(_halves(unpacked(prints[frames]), np.arange(0, len(frames), HALF_FRAMES)))
    samples = unit_rows(np.concatenate(parts))
    samples = generator.permutation(samples[samples.any(axis=1)])
    if not len(samples):
        return np.zeros((1, samples.shape[1]), np.float32)
    words = samples[:count].copy()
    for _ in range(_TRAINING_ROUNDS):
        sums = words * np.float32(1e-3)  # a word that nothing chose stays where it is
        for part in np.array_split(samples, len(samples) // _CHUNK_FRAMES + 1):
            nearest = (part @ words.T).argmax(axis=1)
            sums += (nearest == np.arange(len(words))[:, None]).astype(np.float32) @ part
        words = unit_rows(sums)
    return words


def corpus_shingles(
    prints: Print, words: Picture
) -> Iterator[tuple[IntArray, IntArray, NDArray[np.uint64]]]:
    """Yield the places, cells and codes of a corpus's shingles, a few minutes at a time."""
    for first in range(0, len(prints), _CHUNK_FRAMES):
        picture = unpacked(prints[first : first + _CHUNK_FRAMES + 2 * HALF_FRAMES - 1])
        starts, early, late, codes = _shingles(picture, STEP_FRAMES, words)
        cells = early.argmax(axis=1) * len(words) + late.argmax(axis=1)
        yield (first + starts) // STEP_FRAMES, cells, codes


@cache
def _rank_pairs(count: int, words: int) -> tuple[IntArray, IntArray]:
    """Return the ranks of two words whose pair can be among the best `count`."""
    ranks = np.arange(1, min(count, words) + 1)
    first, second = np.nonzero(ranks[:, None] * ranks <= count)
    return first, second


def _likeliest_cells(early: Picture, late: Picture, count: int) -> IntArray:
    words = early.shape[1]
    first, second = _rank_pairs(count, words)
    one, other = np.argsort(-early, axis=1)[:, first], np.argsort(-late, axis=1)[:, second]
    likeness = np.take_along_axis(early, one, 1) + np.take_along_axis(late, other, 1)
    return np.take_along_axis(one * words + other, np.argsort(-likeness, axis=1)[:, :count], 1)


def _rows_of(lookup: Lookup, cells: IntArray, rows: int) -> IntArray:
    """Return `rows` rows for each list of cells. The table's first rows fill up a short list."""
    starts = np.pad(lookup.cells[cells], ((0, 0), (0, 1)))
    sizes = np.pad(lookup.cells[cells + 1] - starts[:, :-1], ((0, 0), (0, 1)), constant_values=rows)
    ends = np.minimum(np.cumsum(sizes, axis=1), rows)
    sizes = np.diff(ends, axis=1, prepend=0)
    chosen = np.repeat((starts - ends + sizes).ravel(), sizes.ravel()).reshape(len(cells), rows)
    chosen += np.arange(rows)
    return chosen


def _distances(lookup: Lookup, rows: IntArray, codes: NDArray[np.uint64]) -> NDArray[np.uint16]:
    """Return how many signs differ. numpy 1 cannot count bits, so they are summed in parallel."""
    pairs, nibbles, octets = (np.uint64(0x0101010101010101 * byte) for byte in (0x55, 0x33, 0x0F))
    total = np.zeros(rows.shape, np.uint64)
    for half in (range(_BLOCKS), range(_BLOCKS, CODE_WORDS)):
        counts = np.zeros(rows.shape, np.uint64)
        for word in half:
            bits = lookup.codes[word].take(rows, mode="clip")
            bits ^= codes[:, word, None]
            bits -= (bits >> np.uint64(1)) & pairs
            counts += bits & nibbles
            counts += (bits >> np.uint64(2)) & nibbles
        total += counts & octets
        total += (counts >> np.uint64(4)) & octets
    total = (total + (total >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
    return ((total * np.uint64(0x0001000100010001)) >> np.uint64(48)).astype(np.uint16)


def neighbours(
    lookup: Lookup,
    picture: Picture,
    bins: int,
    step: int,
    count: int,
    rows_each: int,
    before: int | None,
) -> tuple[IntArray, IntArray, Picture]:
    """Return pairs of like moments, as frames of the picture and of the corpus, and their likeness.

    Parameters
    ----------
    picture : at a print's rate, and `bins` higher than what is sought
    step : frames from one shingle to the next
    count, rows_each : how many neighbours a shingle gets, and how many rows are read for each
    before : the frame of the corpus from which on nothing counts, if there is one
    """
    starts, early, late, codes = _shingles(picture, step, lookup.words, bins)
    each = min(rows_each, -(-len(lookup.places) // count))
    if not (len(starts) and each):
        return starts[:0], starts[:0], np.zeros(0, np.float32)
    cells = _likeliest_cells(early, late, count * each // _ROWS_A_CELL + 4)
    places, distances = [], []
    at_once = max(1, _PAIRS_AT_ONCE // (count * each))
    for first in range(0, len(starts), at_once):
        rows = _rows_of(lookup, cells[first : first + at_once], count * each)
        apart = _distances(lookup, rows, codes[first : first + at_once])
        if before is not None:
            apart[lookup.places.take(rows, mode="clip") >= before // STEP_FRAMES] = _NO_MATCH
        best = apart.reshape(-1, each).argmin(axis=1) + np.arange(0, apart.size, each)
        places.append(lookup.places.take(rows.ravel()[best], mode="clip"))
        distances.append(apart.ravel()[best])
    theirs = STEP_FRAMES * np.concatenate(places).astype(np.int64) + HALF_FRAMES
    likeness = 1 - np.concatenate(distances).astype(np.float32) * np.float32(2 / _NO_MATCH)
    kept = likeness > 0
    return (np.repeat(starts, count) + HALF_FRAMES)[kept], theirs[kept], likeness[kept]
