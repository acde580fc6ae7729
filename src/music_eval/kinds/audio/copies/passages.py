"""Holding a take against one recording: from a like moment to a passage with both its ends."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.kinds.audio.copies.prints import (
    BINS_PER_SEMITONE,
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
# Whitening smears a passage's ends, which lie where the cosine has fallen to a share of its usual
# value. In a faint copy it comes and goes, so the share is lower there.
_END_SHARES = (0.3, 0.7), (0.25, 0.5)
_LOOP_SECONDS = (0.25, 3.0)
# How far a second's mean cosine strays from 0 at wrong places. Up to two steps is usual.
_SPREAD_STEP, _SPREAD_QUANTILE = 0.045, 0.95
_SECOND_FRAMES = round(1 / FRAME_SECONDS)
# A note lasts about this long. Those near a passage are looked for this far around its source.
_NOTE_FRAMES, _NOTES_NEAR, _NOTES_REACH = 4, 10 * _SECOND_FRAMES, 60 * _SECOND_FRAMES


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
    """The picture of a take beside the print of one recording. `kinship` divides each cosine."""

    def __init__(self, take: Picture, source: Print, kinship: float = 1.0) -> None:
        self.take, self.source, self._kinship = take, source, np.float32(kinship)

    def _moved(self, frames: IntArray, bins: float) -> Picture:
        """Return a run of the recording's frames, made `bins` higher."""
        picture = unpacked(self.source[frames[0] : frames[-1] + 1])
        return transposed(picture, -bins) if bins else picture

    def _cosines(
        self, frames: IntArray, origins: FloatArray, slopes: FloatArray, bins: float
    ) -> Picture:
        """Return each line's cosines, of shape (frames, lines). They are 0 outside the take."""
        parts = []
        for first in range(0, len(frames), _BLOCK_FRAMES):
            block = frames[first : first + _BLOCK_FRAMES]
            ours = (block[:, None] * slopes + (origins + 0.5)).astype(np.intp)
            low, high = np.clip([ours.min(), ours.max() + 1], 0, len(self.take))
            table = np.zeros((len(block), high - low + 2), np.float32)
            table[:, 1:-1] = self._moved(block, bins) @ self.take[low:high].T
            columns = np.clip(ours - (low - 1), 0, high - low + 1)
            parts.append(table.take(columns + table.shape[1] * np.arange(len(block))[:, None]))
        return np.concatenate(parts) / self._kinship

    def _along(self, passage: Passage, frames: IntArray) -> Picture:
        """Return the cosines of a passage's own line, for which no table of all pairs is needed."""
        ours = (frames * passage.slope + (passage.origin + 0.5)).astype(np.intp)
        take = self.take.take(ours, axis=0, mode="clip")
        cosines: Picture = np.einsum("ij,ij->i", self._moved(frames, passage.bins), take)
        cosines[(ours < 0) | (ours >= len(self.take))] = 0
        return cosines / self._kinship

    def _around(self, passage: Passage, reach: int) -> IntArray:
        """Return the frames within `reach` of a passage that both sides have."""
        first = max(0, passage.first - reach, int(-passage.origin / passage.slope))
        last = int((len(self.take) - passage.origin) / passage.slope) + 1
        stop = min(len(self.source), passage.stop + reach, last)
        return np.arange(min(first, passage.first), max(stop, passage.stop))

    def _gains(self, cosines: Picture, frames: IntArray, floor: float) -> Picture:
        """Return the cosines above `floor`. A rest tells nothing, so it costs only a little."""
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
        """Climb to the best transposition, and place it between two bins by a parabola."""
        frames = np.arange(passage.first, passage.stop)[:_BLOCK_FRAMES]
        bins = round(passage.bins)

        @cache
        def agreement(bins: int) -> float:
            return float(self._along(replace(passage, bins=bins), frames).sum())

        for _ in range(BINS_PER_SEMITONE + 1):
            low, middle, high = map(agreement, (bins - 1, bins, bins + 1))
            if middle > max(low, high):
                between = (low - high) / (2 * (low - 2 * middle + high))
                return replace(passage, bins=bins + round(4 * between) / 4)
            bins += 1 if high > low else -1
        return passage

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
        return self.trimmed(longer)

    def trimmed(self, passage: Passage) -> Passage:
        """Return a passage with its ends placed by how well its own middle agrees."""
        frames = self._around(passage, _BREAK_FRAMES)
        cosines = self._along(passage, frames)
        usual = float(np.median(cosines[passage.first - frames[0] : passage.stop - frames[0]]))
        floor = usual * np.interp(usual * self._kinship, *_END_SHARES)
        return self._best_run(passage, frames, cosines, max(CHANCE_COSINE, float(floor)))

    def kinship(self, passage: Passage) -> float:
        """Return how many times better than unrelated music the two agree at the wrong places.

        Two pieces for one instrument share single notes, so they line up by chance far more often.
        """
        spreads = []
        starts = np.arange(passage.first, max(passage.first + 1, passage.stop - _BLOCK_FRAMES // 2))
        for first in starts[:: max(_BLOCK_FRAMES, len(starts) // 4)]:
            frames = np.arange(first, min(first + _BLOCK_FRAMES, passage.stop))
            ours = np.rint(passage.origin + passage.slope * frames).astype(np.intp)
            table = self._moved(frames, passage.bins) @ self.take.take(ours, axis=0, mode="clip").T
            rows = np.arange(len(frames) // _SECOND_FRAMES * _SECOND_FRAMES)[:, None]
            lags = np.arange(_SECOND_FRAMES // 2, len(frames) - _SECOND_FRAMES // 2)
            shifted = table[rows, (rows + lags) % len(frames)]
            if shifted.size:
                spreads.append(shifted.reshape(-1, _SECOND_FRAMES, len(lags)).mean(axis=1).ravel())
        spread = np.quantile(np.abs(np.concatenate(spreads)), _SPREAD_QUANTILE) if spreads else 0
        return max(1.0, float(spread) / _SPREAD_STEP - 1)

    def stray_notes(self, passage: Passage, *, near: bool) -> float:
        """Return by how much the take's notes in a passage, and `near` it, fit better off its line.

        It is high if both are played on the same samples, so that any note has its twin somewhere.
        """
        middle = (passage.first + passage.stop) // 2
        reach = min((passage.stop - passage.first) // 2, _NOTES_NEAR) + near * _NOTES_NEAR
        frames = np.arange(middle - reach, middle + reach)
        ours = np.rint(passage.origin + passage.slope * frames).astype(np.intp)
        inside = (ours >= 0) & (ours < len(self.take))
        low = max(0, middle - _NOTES_REACH)
        theirs = transposed(unpacked(self.source[low : middle + _NOTES_REACH]), -passage.bins)
        table = self.take[ours[inside]] @ theirs.T
        rows, columns = (size - _NOTE_FRAMES + 1 for size in table.shape)
        notes = np.mean([table[n : n + rows, n : n + columns] for n in range(_NOTE_FRAMES)], axis=0)
        line = frames[inside][:rows] - low
        is_held = (line >= 0) & (line < columns)
        on_line = np.where(is_held, notes[np.arange(rows), line % columns], 0)
        leads = (notes.max(axis=1) - on_line)[notes.any(axis=1)]
        return float(np.quantile(leads, 0.75)) if len(leads) else 0.0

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
        return float(means[1:].max(initial=0) / max(means[0], 1e-3))
