"""Jumps between neighbouring samples that stand out against the whole file."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

STEP_FLOOR = 0.5
MAD_MULTIPLIER = 30.0
_MAD_TO_SIGMA = 1.4826
_MOST_LISTED = 20
_BINS_PER_UNIT = 1 << 15
# The MAD of sizes is at most their median, so a median below this leaves the floor in force.
_SMALL_MEDIAN = STEP_FLOOR / (1 + MAD_MULTIPLIER * _MAD_TO_SIGMA) * (1 - 1e-6)


@dataclass(frozen=True)
class Steps:
    """A step is the largest change of any channel from frame i to frame i + 1."""

    threshold: float
    largest: float
    count: int
    first_frames: list[int]


def _starts(audio: Audio) -> range:
    return range(0, audio.frames - 1, audio.block_frames)


def _sizes_from(audio: Audio, start: int) -> Samples:
    block = audio.read(start, start + audio.block_frames + 1)
    changes = block[:, 1:] - block[:, :-1]
    sizes: Samples = np.abs(changes, out=changes).max(axis=0)
    return sizes


def _step_sizes(audio: Audio) -> Iterator[Samples]:
    return (_sizes_from(audio, start) for start in _starts(audio))


def _middles(values: FloatArray, counts: IntArray) -> FloatArray:
    """Return the two middle values (the same one twice for an odd total) of a tally."""
    order = np.argsort(values)
    running = np.cumsum(counts[order])
    return values[order][running.searchsorted([(running[-1] + 1) // 2, running[-1] // 2 + 1])]


def _median_and_mad(audio: Audio, largest: float) -> tuple[float, float]:
    """Return both exactly, in bounded memory: a histogram, then the bins that decide them."""
    scale = _BINS_PER_UNIT / 2.0 ** max(0, math.ceil(math.log2(largest / 2)))
    counts = np.zeros(int(largest * scale) + 1, np.int64)
    for sizes in _step_sizes(audio):
        tally = np.bincount((sizes * scale).astype(np.intp))
        counts[: len(tally)] += tally
    values = np.arange(len(counts)) / scale
    if audio.encoding.step * scale < 1:
        middles = _middles(values, counts)
        deviations = _middles(np.abs(values - middles.mean()), counts)
        targets = np.concatenate(
            [middles, middles.mean() - deviations, middles.mean() + deviations]
        )
        decisive = np.abs(values - targets[:, None]).min(axis=0) <= 3 / scale
        tallies = [(values[~decisive], counts[~decisive])]
        for sizes in _step_sizes(audio):
            chosen = sizes[decisive.take((sizes * scale).astype(np.intp))]
            tallies.append(np.unique(chosen, return_counts=True))
        values, counts = (np.concatenate(parts) for parts in zip(*tallies, strict=True))
    median = float(_middles(values, counts).mean())
    return median, float(_middles(np.abs(values - median), counts).mean())


def find_steps(audio: Audio) -> Steps:
    """Return the steps of at least max(0.5, median + 30 robust standard deviations).

    The floor hides clicks in quiet music and one impulse counts twice; `find_clicks` does neither.
    """
    tops, small = [], 0
    for sizes in _step_sizes(audio):
        tops.append(float(sizes.max()))
        small += int(np.count_nonzero(sizes < _SMALL_MEDIAN))
    largest, threshold = max(tops, default=0.0), STEP_FLOOR
    if largest and 2 * small <= audio.frames - 1:
        median, mad = _median_and_mad(audio, largest)
        threshold = max(STEP_FLOOR, median + MAD_MULTIPLIER * _MAD_TO_SIGMA * mad)
    count = 0
    first_frames: list[int] = []
    for start, top in zip(_starts(audio), tops, strict=True):
        if top >= threshold:
            frames = np.flatnonzero(_sizes_from(audio, start).astype(np.float64) >= threshold)
            count += len(frames)
            first_frames += (start + frames[: _MOST_LISTED - len(first_frames)]).tolist()
    return Steps(threshold, largest, count, first_frames)
