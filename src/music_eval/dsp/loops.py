"""A passage that repeats over and over with nothing new: how a generator sounds when it sticks.

The level's outline proposes a period and a stretch. Sequenced music passes that test too, so the
fine spectrum then has to repeat as well, which it does not while any part moves on.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray
from music_eval.dsp.spectrum import analysed_signals, power_of_two_near, short_spectra
from music_eval.dsp.survey import Survey
from music_eval.dsp.units import power_decibels
from music_eval.dsp.windows import runs_by_sampling, true_runs
from music_eval.io.audio import Audio

_FEWEST_PLAYS = 4
# These count the survey's frames of 10 ms. Every period up to 6 s has a multiple among the lags,
# and over so long a lag a filter sweep moves enough to be told from a loop.
_SHORTEST_LAG, _LONGEST_LAG = 299, 601
_SHORTEST_PERIOD = 10
_STRETCH = 200
_SPOT_HOP = 50
_FEWEST_MATCHING = 400
_SMOOTHING = np.hanning(9) / 4
_OUTLINE_RANGE_DB = 50.0
_LEAST_MOVEMENT_DB = 0.1
_LEAST_CORRELATION = 0.85
_STRETCHES_PER_CALL = 64
_SPOT_SECONDS = 0.09
_HIGHEST_HZ = 8000.0
# Hiss this far under the typical level is never the same twice, and fills most bins of dark music.
_HISS_DB = 40.0
# Two takes of noise of one colour differ by 0.07.
_LARGEST_DIFFERENCE = 0.007
# Music hardly ever reaches this correlation at a period that is chosen at random.
_METRE_FRAMES, _LEAST_METRE_CORRELATION = 800, 0.7


@dataclass(frozen=True)
class Loop:
    """From the start of the first play to the end of the last.

    `is_in_the_metre` if the music goes on after it, and its rhythm keeps the loop's period.
    """

    start_seconds: float
    end_seconds: float
    period_seconds: float
    is_in_the_metre: bool = False

    @property
    def seconds(self) -> float:
        return self.end_seconds - self.start_seconds


def _outline(survey: Survey) -> FloatArray:
    """Return the smoothed level of each frame in dB."""
    smooth = np.convolve(survey.frame_variance, _SMOOTHING, "same")
    return np.maximum(power_decibels(smooth), survey.typical_dbfs - _OUTLINE_RANGE_DB)


def _correlations(rows: FloatArray) -> FloatArray:
    """Return the correlation of each row's first `_STRETCH` values with those at every lag."""
    rows = rows - rows[:, :_STRETCH].mean(axis=1, keepdims=True)
    own, size = rows[:, :_STRETCH], 1 << rows.shape[1].bit_length()
    products = np.fft.irfft(np.fft.rfft(rows, size) * np.fft.rfft(own, size).conj())
    running = np.cumsum(np.pad(np.square(rows), ((0, 0), (1, 0))), axis=1)
    energies = running[:, _STRETCH:] - running[:, :-_STRETCH]
    still = 2 * _STRETCH * _LEAST_MOVEMENT_DB**2
    return 2 * products[:, : energies.shape[1]] / (energies + energies[:, :1] + still)


def _proposals(outline: FloatArray) -> list[tuple[int, int, int]]:
    """Return (first frame, frame after the last, lag) where the outline recurs, longest first.

    A lag counts only where it fits better than its neighbours do.
    """
    width = _STRETCH + _LONGEST_LAG + 1
    rows = sliding_window_view(np.pad(outline, (0, width), "edge"), width)
    rows = rows[: len(outline) : _STRETCH]
    fits = np.empty((_LONGEST_LAG + 2, len(rows) + 1), np.float32)
    fits[:, -1] = 0  # keeps a run from passing on to the next lag
    for first in range(0, len(rows), _STRETCHES_PER_CALL):
        batch = rows[first : first + _STRETCHES_PER_CALL]
        fits[:, first : first + len(batch)] = _correlations(batch).T
    starts, stops = true_runs(fits.ravel() >= _LEAST_CORRELATION)
    lags, firsts = np.divmod(starts, fits.shape[1])
    lasts = firsts + stops - starts
    keep = (lags >= _SHORTEST_LAG) & (lags <= _LONGEST_LAG) & (lasts - firsts > 1)
    found = [
        (max(0, first - 1) * _STRETCH, (last + 1) * _STRETCH, lag)
        for first, last, lag in np.column_stack([firsts, lasts, lags])[keep].tolist()
        if fits[lag - 1 : lag + 2, first:last].sum(axis=1).argmax() == 1
    ]
    return sorted(found, key=lambda proposal: (proposal[0] - proposal[1], proposal[2]))


class _Comparer:
    """Holds short spots of the audio against those one lag later."""

    def __init__(self, audio: Audio, survey: Survey) -> None:
        self._audio = audio
        self._downmix = not survey.levels.downmix_cancels
        self.frame = survey.frame_length
        self.length = power_of_two_near(_SPOT_SECONDS * audio.sample_rate)
        self._bins = 1 + round(_HIGHEST_HZ * self.length / audio.sample_rate)
        # Each bin of white noise that is too faint to count as new has this power.
        self._silence = self.length * 10 ** ((survey.typical_dbfs - _HISS_DB) / 10)

    def exact_lag(self, at: int, rough: int) -> int:
        """Return the lag within a frame of `rough` at which the waveform from `at` fits best."""
        first = at + rough - self.frame
        own = np.diff(self._audio.read_padded(at, at + self.length + 1))
        later = np.diff(self._audio.read_padded(first, first + 2 * self.frame + self.length + 1))
        size = 2 * self.length
        spectra = np.fft.rfft(later, size) * np.fft.rfft(own, size).conj()
        products = np.fft.irfft(spectra.sum(axis=0))[: 2 * self.frame + 1]
        return first - at + int(products.argmax())

    def recurs(self, spot: int, lag: int, unit: int = 1) -> bool:
        """Return whether the spectrum at frame `spot` × `unit` is there again `lag` frames on."""
        at = spot * unit
        if at + lag + self.length > self._audio.frames:
            return False
        spots = [self._audio.read(start, start + self.length) for start in (at, at + lag)]
        signals = analysed_signals(np.concatenate(spots, axis=1), self._downmix)
        power = short_spectra(signals, self.length, self.length)[:, 1 : self._bins]
        # The fourth root of power gives a quiet melody a say beside a loud bass.
        one, other = np.sqrt(np.sqrt(power + self._silence))
        difference = np.square(one - other).sum()
        return bool(difference <= _LARGEST_DIFFERENCE * (one @ one + other @ other))


def _period(comparer: _Comparer, start: int, stop: int, lag: int) -> float:
    """Return the shortest whole fraction of the lag after which three spots all recur."""
    spots = np.linspace(start, stop - lag - comparer.length, 5)[1:-1].astype(np.intp).tolist()
    for parts in range(lag // (_SHORTEST_PERIOD * comparer.frame), 1, -1):
        if all(comparer.recurs(spot, round(lag / parts)) for spot in spots):
            return lag / parts
    return lag


def _keeps_period(outline: FloatArray, period: int) -> bool:
    """Return whether the first 8 s of an outline rise and fall alike one period later."""
    moves = np.diff(outline[: _METRE_FRAMES + period + 1])
    if len(moves) < _METRE_FRAMES + period:
        return False
    one, other = moves[:-period], moves[period:]
    return bool(one @ other > _LEAST_METRE_CORRELATION * np.sqrt((one @ one) * (other @ other)))


def longest_loop(audio: Audio, survey: Survey) -> Loop | None:
    """Return the longest stretch in which a passage of up to 6 s plays four times or more.

    The shortest that is found lasts 7 s, and the ends are good to about half a second. A steady
    sound has no period, and is no loop.
    """
    if len(survey.frame_variance) < _SHORTEST_LAG + _FEWEST_MATCHING or survey.is_still:
        return None
    outline, comparer = _outline(survey), _Comparer(audio, survey)
    frame, rate = comparer.frame, audio.sample_rate
    hop, best, best_frames = _SPOT_HOP * frame, None, 0
    for first, last, rough in _proposals(outline):
        # Another multiple of the period would only find the same stretch again.
        needed = max(_FEWEST_MATCHING, best_frames // frame - rough + _STRETCH)
        if last - first < needed:
            continue
        middle = (first + last - _STRETCH) // 2
        loudest = middle + int(outline[middle : middle + _STRETCH].argmax())
        lag = comparer.exact_lag(loudest * frame - comparer.length // 2, rough * frame)
        recurs = partial(comparer.recurs, lag=lag, unit=hop)
        spots = first // _SPOT_HOP, last // _SPOT_HOP
        for begin, end in runs_by_sampling(recurs, *spots, needed // _SPOT_HOP):
            start, stop = begin * hop, (end - 1) * hop + comparer.length + lag
            period = _period(comparer, start, stop, lag)
            if stop - start >= max(_FEWEST_PLAYS * period, best_frames + 1):
                in_metre = _keeps_period(outline[stop // frame :], round(period / frame))
                best = Loop(start / rate, stop / rate, period / rate, in_metre)
                best_frames = stop - start
    return best
