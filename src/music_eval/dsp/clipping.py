"""Clipping at full scale, the flat tops that it leaves at any level, and where it is heard."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.dsp.windows import window_bounds
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

_SHORTEST_FLAT_TOP = 3
_QUIETEST_FLAT_TOP = 0.01
# Rounding also flattens the crest of a slow wave, but that crest is entered in tiny steps.
_CORNER_STEPS = 8
# The loudest released masters reach a few per cent of either kind.
_AUDIBLE_FLAT_SHARE, _AUDIBLE_OVER_SHARE = 0.05, 0.15
_PILE_STRIDE, _PILE_BINS = 7, 40
# The share of samples in an eighth of the range, over that in the eighth below it.
_LEAST_PILE = 0.07
_LEAST_PILES = 2 * _LEAST_PILE
_FEWEST_FOR_A_PILE = 8000
_ZERO_RANGE = (0.8, 3.2)
_LEAST_TONE_CORRELATION = 0.995
# A clipped bass keeps this share of its samples within 4 % of the ceiling, even after lossy coding.
_LEAST_NOTE_SHARE, _LEAST_SHARP_PILE = 0.7, 0.1
_BRIDGE_SECONDS = 3

Runs = tuple[IntArray, IntArray]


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


@dataclass(frozen=True)
class Clipping:
    """`audible_span` is (first frame, frame after the last) of the longest audible stretch."""

    flat_tops: Occurrences
    audible_frames: int
    audible_span: tuple[int, int] | None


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


def _flat_runs(samples: Samples, level: float, corner: float) -> Runs:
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


def _pile(samples: Samples, peak: float) -> float:
    """Return the excess share of sizes that crowd at a ceiling, as they do after lossy coding too.

    Clipped music is about as common near zero as just under the ceiling. A sine or a square wave
    is rarer there and a limited drum far commoner, so they give 0.
    """
    sizes = np.abs(samples[:, ::_PILE_STRIDE]).ravel()
    if np.count_nonzero(sizes > peak / 2) < 2 * _LEAST_PILE * len(sizes):
        return 0.0
    bins = (sizes * ((_PILE_BINS - 0.5) / peak)).astype(np.intp)
    shares = np.convolve(np.bincount(bins, minlength=_PILE_BINS), np.ones(5), "valid") / len(bins)
    piles, shoulders = shares[_PILE_BINS // 2 :], shares[_PILE_BINS // 2 - 6 : -6]
    best = int((piles - shoulders).argmax())
    pile, shoulder = piles[best], shoulders[best]
    is_even = _ZERO_RANGE[0] * shoulder < shares[0] < _ZERO_RANGE[1] * shoulder
    return float(pile - shoulder) if is_even else 0.0


def _is_one_tone(block: Samples, peak: float) -> bool:
    """Return whether one cycle, or one bass note with round crests, fills the block.

    Its crests pile up as a ceiling would.
    """
    samples = block[int(np.abs(block).max(axis=1).argmax())]
    count = len(samples)
    power = np.abs(np.fft.rfft(samples, 2 * count)) ** 2
    note = int(power.argmax())
    if power[int(0.7 * note) : int(1.4 * note) + 1].sum() >= _LEAST_NOTE_SHARE * power.sum():
        sizes, _ = np.histogram(np.abs(block), _PILE_BINS, (peak / 2, peak))
        if np.convolve(sizes, np.ones(3)).max() < _LEAST_SHARP_PILE * block.size:
            return True
    lagged = np.fft.irfft(power)[: count // 10]
    fits = lagged / lagged[0] * count / (count - np.arange(len(lagged)))
    return bool(fits[fits.argmin() :].max() >= _LEAST_TONE_CORRELATION)


def _is_stepped(block: Samples, flat: int) -> bool:
    """Return whether most samples outside the flat tops are flat too, as in chip music."""
    level = np.count_nonzero((block[:, 1:] == block[:, :-1]) & (block[:, 1:] != 0))
    return bool(2 * (level - flat) > block.size - flat)


def _flat_tops(block: Samples, extremes: list[list[float]], corner: float) -> Iterator[Runs]:
    """Yield the runs at each channel's own highest and lowest value."""
    for samples, (low, high) in zip(block, extremes, strict=True):
        for level in (min(low, 0.0), max(high, 0.0)):
            if abs(level) >= _QUIETEST_FLAT_TOP:
                first, last = _flat_runs(samples, level, corner)
                if len(first):
                    yield first, last


def find_clipping(audio: Audio) -> Clipping:
    """Count flat tops, and find the longest stretch of clipping that a listener would hear.

    A flat top is three or more equal samples at the extreme of their second and channel. Dither,
    resampling or lossy coding after the clipping hides them. A second is heard as clipped when
    5 % of it is in flat tops or 15 % is beyond full scale, or when 7 % is piled up at a ceiling
    and such piles add up to twice that.
    """
    corner = _CORNER_STEPS * max(audio.encoding.step, 2.0**-15)
    found = Occurrences()
    starts, stops = window_bounds(audio.frames, audio.sample_rate)
    plain, piled, piles = np.zeros(len(starts), bool), np.zeros(len(starts), bool), 0.0
    for second, (start, stop) in enumerate(zip(starts.tolist(), stops.tolist(), strict=True)):
        block, before = audio.read(start, stop), found.samples
        extremes = np.column_stack([block.min(axis=1), block.max(axis=1)])
        for first, last in _flat_tops(block, extremes.tolist(), corner):
            span = start + int(first[0]), start + int(last[-1])
            found = found.extended(int((last - first + 1).sum()), len(first), *span)
        peak = float(np.abs(extremes).max())
        # A short last piece counts as a whole second, or a few samples would fill it.
        size = audio.channels * int(stops[0])
        flat = found.samples - before
        plain[second] = (flat >= _AUDIBLE_FLAT_SHARE * size and not _is_stepped(block, flat)) or (
            peak > 1 and np.count_nonzero(np.abs(block) > 1) >= _AUDIBLE_OVER_SHARE * size
        )
        if plain[second] and piles >= _LEAST_PILES:
            continue  # the costly search for a pile could add nothing
        if block.size == size and size >= _FEWEST_FOR_A_PILE and peak >= _QUIETEST_FLAT_TOP:
            pile = _pile(block, peak)
            if pile >= _LEAST_PILE and not _is_one_tone(block, peak):
                piled[second], piles = True, piles + pile
    heard = np.flatnonzero(plain | piled if piles >= _LEAST_PILES else plain)
    if not len(heard):
        return Clipping(found, 0, None)
    longest = max(np.split(heard, 1 + np.flatnonzero(np.diff(heard) > _BRIDGE_SECONDS)), key=len)
    frames = int((stops - starts)[heard].sum())
    return Clipping(found, frames, (int(starts[longest[0]]), int(stops[longest[-1]])))
