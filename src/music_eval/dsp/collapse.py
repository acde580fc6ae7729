"""Music that has turned into steady noise or a drone: no note changes, and there is no pulse."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray
from music_eval.dsp.spectrum import (
    analysed_signals,
    autocorrelation,
    power_of_two_near,
    short_spectra,
)
from music_eval.dsp.survey import Survey
from music_eval.dsp.temporal import Timeline
from music_eval.dsp.units import power_decibels
from music_eval.dsp.windows import runs_by_sampling, true_runs
from music_eval.io.audio import Audio

# Seven of the timeline's windows span 8 s. A shorter clip is judged whole, from 4 s up.
_WINDOWS, _FEWEST_WINDOWS = 7, 3
_QUIETEST_DB = -20.0  # against the typical level
_QUIETEST_DBFS = -60.0
_BAND_RANGE_DB = 45.0
# White noise wavers by 0.5 dB in the median note band, and swings by 0.75 dB.
_LARGEST_WAVER_DB, _LARGEST_SWING_DB = 1.0, 1.25
_PULSE_SECONDS = 0.046
_PULSE_EDGES_HZ = np.geomspace(60, 10_000, 21)
_ROUGHEST_NOISE_DB = 1.5
# In the survey's frames of 10 ms.
_THROB_FRAMES, _BEAT_FRAMES = 5, slice(25, 120)
_LEAST_THROB, _LEAST_THROB_DB = 0.5, 0.5
_STRETCHES_PER_CALL = 256


@dataclass(frozen=True)
class Collapse:
    """`is_noise` if the spectrum is smooth; a drone has peaks."""

    start_seconds: float
    end_seconds: float
    is_noise: bool

    @property
    def seconds(self) -> float:
        return self.end_seconds - self.start_seconds


def _strong(levels: FloatArray) -> NDArray[np.bool_]:
    return levels > levels.max(axis=-1, keepdims=True) - _BAND_RANGE_DB


def _steady_windows(timeline: Timeline, length: int) -> NDArray[np.bool_]:
    """Return which windows lie in a stretch over which half the strong bands keep their level."""
    stretches = sliding_window_view(timeline.note_dbfs, length, axis=0)
    steady = []
    for first in range(0, len(stretches), _STRETCHES_PER_CALL):
        batch = stretches[first : first + _STRETCHES_PER_CALL]
        strong = _strong(batch.mean(axis=2))
        kept = strong & (batch.std(axis=2) <= _LARGEST_WAVER_DB)
        steady.append(2 * kept.sum(axis=1) > strong.sum(axis=1))
    return np.convolve(np.concatenate(steady), np.ones(length)) > 0


def _swing_db(audio: Audio, start_seconds: float, end_seconds: float, downmix: bool) -> float:
    """Return how much the bands rise and fall together, as they do on every beat."""
    rate = audio.sample_rate
    length = power_of_two_near(_PULSE_SECONDS * rate)
    signals = analysed_signals(
        audio.read(round(start_seconds * rate), round(end_seconds * rate)), downmix
    )
    edges = sorted({min(int(hz * length / rate), length // 2) for hz in _PULSE_EDGES_HZ})
    bands = np.add.reduceat(short_spectra(signals, length, length), edges, axis=1)[:, :-1]
    levels = power_decibels(bands)
    return float(levels[:, _strong(power_decibels(bands.mean(axis=0)))].mean(axis=1).std())


def _is_smooth(spectrum: FloatArray) -> bool:
    roughness = np.abs(spectrum[1:-1] - (spectrum[:-2] + spectrum[2:]) / 2)
    return bool(roughness[_strong(spectrum[1:-1])].mean() <= _ROUGHEST_NOISE_DB)


def _throbs(survey: Survey, span: Collapse) -> bool:
    """Return whether the level keeps a beat, as that of a kick drum under limited noise does."""
    first, last = (
        round(at / survey.frame_seconds) for at in (span.start_seconds, span.end_seconds)
    )
    frames = survey.frame_variance[first:last]
    levels = power_decibels(np.convolve(frames, np.ones(_THROB_FRAMES) / _THROB_FRAMES, "valid"))
    levels -= levels.mean()
    lagged = autocorrelation(levels)[: _BEAT_FRAMES.stop]
    returns = (lagged - np.maximum(np.minimum.accumulate(lagged), 0))[_BEAT_FRAMES]
    return bool(levels.std() >= _LEAST_THROB_DB and returns.max() >= _LEAST_THROB * lagged[0])


def longest_collapse(audio: Audio, survey: Survey, timeline: Timeline) -> Collapse | None:
    """Return the longest stretch of 8 s or more that is loud, unchanging and without a pulse.

    Its ends are good to about a second. A held chord or a test tone is a drone too.
    """
    length = min(_WINDOWS, len(timeline.note_dbfs))
    if length < _FEWEST_WINDOWS or timeline.note_dbfs.shape[1] < 3 or survey.is_still:
        return None
    quietest = max(survey.typical_dbfs + _QUIETEST_DB, _QUIETEST_DBFS)
    steady = _steady_windows(timeline, length) & (timeline.features["rms_dbfs"] > quietest)

    def has_no_pulse(window: int) -> bool:
        span = timeline.start_seconds[window], timeline.end_seconds[window]
        return _swing_db(audio, *span, not survey.levels.downmix_cancels) <= _LARGEST_SWING_DB

    runs = [
        run
        for first, last in np.column_stack(true_runs(steady)).tolist()
        for run in runs_by_sampling(has_no_pulse, first, last, length)
    ]
    for first, last in sorted(runs, key=lambda run: run[0] - run[1]):
        start, end = float(timeline.start_seconds[first]), float(timeline.end_seconds[last - 1])
        found = Collapse(start, end, _is_smooth(timeline.note_dbfs[first:last].mean(axis=0)))
        # The tones of a drone beat against each other, so only in noise is a throb a drum.
        if not (found.is_noise and _throbs(survey, found)):
            return found
    return None
