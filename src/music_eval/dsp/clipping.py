"""Clipping at full scale, and the flat tops that it leaves after the level was turned down."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.dsp.units import IntArray
from music_eval.dsp.windows import window_bounds
from music_eval.formats.audio import Audio
from music_eval.formats.pcm import Samples

_SHORTEST_FLAT_TOP = 3
_QUIETEST_FLAT_TOP = 0.01
# Rounding also flattens the crest of a slow wave, but that crest is entered in tiny steps.
_CORNER_STEPS = 8


@dataclass(frozen=True)
class Occurrences:
    """How many samples are affected, and the frames between which they lie."""

    samples: int = 0
    runs: int = 0
    first_frame: int | None = None
    last_frame: int | None = None

    def extended(self, samples: int, runs: int, first: int, last: int) -> Occurrences:
        if self.first_frame is not None and self.last_frame is not None:
            first, last = min(first, self.first_frame), max(last, self.last_frame)
        return Occurrences(self.samples + samples, self.runs + runs, first, last)


def clipped_samples(audio: Audio, threshold: float = 0.999) -> Occurrences:
    """Count samples at or beyond `threshold`, or at the format's largest value if that is less."""
    level = audio.dtype.type(wanted := min(threshold, audio.encoding.largest))
    if float(level) < wanted:
        level = np.nextafter(level, audio.dtype.type(2))
    found = Occurrences()
    for start, block in audio.blocks():
        if block.max() >= level or block.min() <= -level:
            clipped = np.abs(block) >= level
            frames = start + np.flatnonzero(clipped.any(axis=0))
            found = found.extended(
                int(np.count_nonzero(clipped)), 0, int(frames[0]), int(frames[-1])
            )
    return found


def _flat_runs(samples: Samples, level: float, corner: float) -> tuple[IntArray, IntArray]:
    """Return the (first, last) positions of runs at `level` that have a sharp corner."""
    at_level = np.flatnonzero(samples == level)
    if len(at_level) < _SHORTEST_FLAT_TOP:
        return at_level[:0], at_level[:0]
    breaks = np.flatnonzero(np.diff(at_level) > 1)
    first, last = at_level[np.append(0, breaks + 1)], at_level[np.append(breaks, -1)]
    neighbours = samples[np.clip([first - 1, last + 1], 0, len(samples) - 1)]
    steps = np.abs(neighbours - level)
    # A jump from silence or from the other rail is a square wave, not a wave cut short.
    cornered = ((steps > corner) & (steps < abs(level))).any(axis=0)
    keep = cornered & (last - first + 1 >= _SHORTEST_FLAT_TOP)
    return first[keep], last[keep]


def flat_tops(audio: Audio) -> Occurrences:
    """Count runs of three or more equal samples at the extreme of their second and channel.

    Dither, resampling or lossy coding after the clipping hides them.
    """
    corner = _CORNER_STEPS * max(audio.encoding.step, 2.0**-15)
    found = Occurrences()
    starts, stops = window_bounds(audio.frames, audio.sample_rate)
    for start, stop in zip(starts.tolist(), stops.tolist(), strict=True):
        for samples in audio.read(start, stop):
            for level in {max(float(samples.max()), 0.0), min(float(samples.min()), 0.0)}:
                if abs(level) >= _QUIETEST_FLAT_TOP:
                    first, last = _flat_runs(samples, level, corner)
                    if len(first):
                        total = int((last - first + 1).sum())
                        span = start + int(first[0]), start + int(last[-1])
                        found = found.extended(total, len(first), *span)
    return found
