"""Holding a take against one recording: from a like moment to a passage with both its ends."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.kinds.audio.copies.prints import (
    FINE,
    FRAME_SECONDS,
    Picture,
    Print,
    transposed,
    unpacked,
)

# Unrelated music seldom keeps up this cosine, and a passage scores what it has above it.
CHANCE_COSINE = 0.08
TEMPO_RATIOS = 1 + np.arange(-12, 13) / 100

_FIRST_REACH = round(5 / FRAME_SECONDS)
_BLOCK_FRAMES = 160
# A stretch this long in which the two have nothing in common ends a passage.
_BREAK_FRAMES, _BREAK_COSINE = round(3 / FRAME_SECONDS), 0.04
# Whitening smears a passage's ends, which lie where the cosine has fallen to this share.
_END_SHARE = 0.35
_LOOP_SECONDS = (0.25, 3.0)


@dataclass(frozen=True)
class Passage:
    """Frames [first, stop) of a recording's print, and the straight line that maps them to a take.

    Attributes
    ----------
    origin, slope : frame `n` of the print is frame ``origin + slope * n`` of the take's picture
    bins : how much higher the take sounds
    score : the cosine above chance, summed over the passage's seconds
    """

    first: int
    stop: int
    origin: float
    slope: float
    bins: float
    score: float = 0.0

    def in_take(self, frame: float) -> float:
        """Return the second of the take at which a frame of the print sounds."""
        return (self.origin + self.slope * frame) * FRAME_SECONDS / FINE

    @property
    def start_seconds(self) -> float:
        return max(0.0, self.in_take(self.first - 0.5))

    @property
    def end_seconds(self) -> float:
        return self.in_take(self.stop - 0.5)

    @property
    def seconds(self) -> float:
        return self.end_seconds - self.start_seconds


class Comparison:
    """The picture of a take beside the print of one recording."""

    def __init__(self, take: Picture, source: Print) -> None:
        self.take, self.source = take, source

    def _cosines(
        self, frames: IntArray, origins: FloatArray, slopes: FloatArray, bins: float
    ) -> Picture:
        """Return each line's cosines, of shape (frames, lines). They are 0 outside the take."""
        parts = []
        for first in range(0, len(frames), _BLOCK_FRAMES):
            block = frames[first : first + _BLOCK_FRAMES]
            ours = (block[:, None] * slopes + (origins + 0.5)).astype(np.intp)
            low, high = np.clip([ours.min(), ours.max() + 1], 0, len(self.take))
            theirs = unpacked(self.source[block[0] : block[-1] + 1])
            table = np.zeros((len(block), high - low + 2), np.float32)
            table[:, 1:-1] = (transposed(theirs, -bins) if bins else theirs) @ self.take[low:high].T
            columns = np.clip(ours - (low - 1), 0, high - low + 1)
            parts.append(table.take(columns + table.shape[1] * np.arange(len(block))[:, None]))
        return np.concatenate(parts)

    def _along(self, passage: Passage, frames: IntArray) -> Picture:
        line = np.array([passage.origin]), np.array([passage.slope])
        return self._cosines(frames, *line, passage.bins)[:, 0]

    def _around(self, passage: Passage, reach: int) -> IntArray:
        """Return the frames within `reach` of a passage that both sides have."""
        first = max(0, passage.first - reach, int(-passage.origin / passage.slope))
        last = int((len(self.take) - passage.origin) / passage.slope) + 1
        stop = min(len(self.source), passage.stop + reach, last)
        return np.arange(min(first, passage.first), max(stop, passage.stop))

    def _gains(self, cosines: Picture, frames: IntArray, floor: float) -> Picture:
        """A rest in the recording tells nothing either way, so it costs only a little."""
        sounds = self.source[frames[0] : frames[-1] + 1].any(axis=1)
        return (cosines.T - np.where(sounds, floor, CHANCE_COSINE / 8).astype(np.float32)).T

    def _best_line(
        self, passage: Passage, frames: IntArray, origins: FloatArray, slopes: FloatArray
    ) -> Passage:
        cosines = self._cosines(frames, origins, slopes, passage.bins)
        sums = np.cumsum(self._gains(cosines, frames, CHANCE_COSINE), axis=0)
        scores = (sums - np.minimum(np.minimum.accumulate(sums, axis=0), 0)).max(axis=0)
        # Neighbouring lines differ by rounding, which must not pass for a change of tempo.
        best = int(np.argmax(scores * np.where(slopes == FINE, 1.01, 1)))
        line = replace(passage, origin=float(origins[best]), slope=float(slopes[best]))
        return self._best_run(line, frames, cosines[:, best], CHANCE_COSINE)

    def _best_run(
        self, passage: Passage, frames: IntArray, cosines: Picture, floor: float
    ) -> Passage:
        """Return the best run of frames that no break parts from the middle of `passage`."""
        if len(frames) > _BREAK_FRAMES:
            box = np.ones(_BREAK_FRAMES, np.float32)
            flat = np.convolve(self._gains(cosines, frames, _BREAK_COSINE), box, "valid") < 0
            heard = np.convolve(cosines != 0, box, "valid") > _BREAK_FRAMES / 2
            breaks = np.flatnonzero(flat & heard) + _BREAK_FRAMES // 2
            middle = (passage.first + passage.stop) // 2 - frames[0]
            low = breaks[breaks < middle].max(initial=0)
            high = breaks[breaks > middle].min(initial=len(frames))
            frames, cosines = frames[low:high], cosines[low:high]
        sums = np.concatenate([[0], np.cumsum(self._gains(cosines, frames, floor))])
        stop = max(1, int(np.argmax(sums - np.minimum.accumulate(sums))))
        first = int(np.argmin(sums[:stop]))
        score = float(self._gains(cosines, frames, CHANCE_COSINE)[first:stop].sum()) * FRAME_SECONDS
        offset = int(frames[0])
        return replace(passage, first=offset + first, stop=offset + stop, score=score)

    def glance(self, ours: int, theirs: int, bins: int) -> Passage:
        """Return the best passage within a few seconds of two like frames, at any tempo."""
        slopes = np.repeat(FINE / TEMPO_RATIOS, 3)
        origins = FINE * ours + np.tile([-2, 0, 2], len(TEMPO_RATIOS)) - slopes * theirs
        frames = np.arange(max(0, theirs - _FIRST_REACH), len(self.source))[: 2 * _FIRST_REACH]
        return self._best_line(Passage(theirs, theirs + 1, 0, FINE, bins), frames, origins, slopes)

    def _retuned(self, passage: Passage) -> Passage:
        frames = np.arange(passage.first, passage.stop)[:_BLOCK_FRAMES]
        tried = passage.bins + np.arange(-1, 2)
        low, own, high = (self._along(replace(passage, bins=b), frames).sum() for b in tried)
        bend = low - 2 * own + high
        step = np.clip((low - high) / (2 * bend), -1, 1) if bend < 0 else np.sign(high - low)
        return replace(passage, bins=passage.bins + round(4 * float(step)) / 4)

    def _refitted(self, passage: Passage) -> Passage:
        """Move each end of the line a little, while looking as far again beyond both."""
        frames = self._around(passage, max(_FIRST_REACH, (passage.stop - passage.first) // 2))
        moves = np.arange(-3.0, 4.0)
        early, late = np.repeat(moves, len(moves)), np.tile(moves, len(moves))
        slopes = passage.slope + (late - early) / max(passage.stop - passage.first, _FIRST_REACH)
        origins = passage.origin + early + (passage.slope - slopes) * passage.first
        level = round(passage.origin + (passage.slope - FINE) * (passage.first + passage.stop) / 2)
        origins = np.concatenate([origins, level + moves])
        slopes = np.concatenate([slopes, np.full(len(moves), float(FINE))])
        return self._best_line(passage, frames, origins, slopes)

    def grown(self, passage: Passage) -> Passage:
        """Return the whole passage of which this is a part."""
        passage = self._retuned(passage)
        while (longer := self._refitted(passage)).score > 1.15 * max(passage.score, 0.01):
            passage = longer
        frames = self._around(longer, _BREAK_FRAMES)
        cosines = self._along(longer, frames)
        usual = float(np.median(cosines[longer.first - frames[0] : longer.stop - frames[0]]))
        return self._best_run(longer, frames, cosines, max(CHANCE_COSINE, _END_SHARE * usual))

    def looping(self, passage: Passage) -> float:
        """Return how well the two agree when one comes a beat or a bar late, as a share.

        It is near 1 if all that they have in common is a short loop.
        """
        frames = np.arange(passage.first, passage.stop)
        least, most = (round(FINE * seconds / FRAME_SECONDS) for seconds in _LOOP_SECONDS)
        lags = np.concatenate([[0], np.arange(least, min(most, FINE * len(frames) * 2 // 3) + 1)])
        slopes = np.full(len(lags), passage.slope)
        cosines = self._cosines(frames, passage.origin + lags, slopes, passage.bins)
        inside = np.arange(len(frames))[:, None] + lags / passage.slope < len(frames)
        means = (cosines * inside).sum(axis=0) / inside.sum(axis=0)
        return float(means[1:].max(initial=0) / max(means[0], CHANCE_COSINE))
