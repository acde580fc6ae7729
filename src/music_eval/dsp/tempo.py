"""Tempo from the periodicity of onsets. What was requested plays no part in the estimate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.hearing import ONSETS_PER_SECOND, Hearing
from music_eval.dsp.moving import moving_mean
from music_eval.dsp.windows import window_bounds

_TEMPI = 40 * 1.001 ** np.arange(1800)
# Produced music lies between 70 and 200 bpm, and more of it is fast than slow.
_PRIOR = np.exp(-0.5 * (np.log2(_TEMPI / 145) / 0.8) ** 2)
# A beat recurs after one, two and four of its periods, and is usually divided in two.
_MULTIPLES, _WEIGHTS = np.array([0.5, 1, 2, 4, 8]), np.array([0.5, 1, 1, 1, 0]) / 3.5
# Which pulse it is, whatever the octave, is settled with less prejudice and over two bars.
_PULSE_PRIOR = np.exp(-0.5 * (np.log2(_TEMPI / 145) / 2) ** 2)
_PULSE_WEIGHTS, _SAME_OCTAVES = np.array([1, 1, 1, 1, 0.5]), 0.02
_LOCAL_SECONDS, _LOCAL_REACH = 12.0, 1.2
_LEAST_FLUX_DB, _LEAST_CLARITY = 0.08, 0.1
_EDGE = 4
FEWEST_SECONDS = 4.0


@dataclass(frozen=True)
class Tempo:
    """The two likeliest tempi.

    Attributes
    ----------
    bpm : the likeliest; None where no pulse is heard
    second_bpm : the likeliest that is at least a fifth faster or slower
    strength : the first's share of the two tempi's salience, from 0.5 to 1
    local : rows of (seconds, bpm)
    """

    bpm: float | None
    second_bpm: float
    strength: float
    clarity: float
    local: FloatArray


def _onset_strength(heard: Hearing) -> FloatArray:
    """Return the onsets less their mean over the second around them, without the audio's edges."""
    strength = heard.onsets[_EDGE : -2 * _EDGE].astype(np.float64)
    return strength - moving_mean(strength, round(ONSETS_PER_SECOND / 2))


def _recurrence(strength: FloatArray) -> FloatArray:
    """Return the autocorrelation at each multiple of each candidate's period, from -1 to 1."""
    spectrum = np.fft.rfft(strength, 2 * len(strength))
    lagged = np.fft.irfft(np.abs(spectrum) ** 2, 8 * len(strength))[: 4 * len(strength)]
    lags = 4 * ONSETS_PER_SECOND * 60 / _TEMPI[:, None] * _MULTIPLES
    return np.interp(lags, np.arange(len(lagged)), lagged / max(lagged[0], 1e-300), right=0)


def _peak(periodicity: FloatArray, preference: Any) -> int:
    """Return the preferred candidate, moved to the top of its own peak."""
    chosen = int((periodicity * preference).argmax())
    near = slice(max(0, chosen - 20), chosen + 21)
    return near.start + int(periodicity[near].argmax())


def estimate_tempo(heard: Hearing) -> Tempo:
    """Return the tempo of audio that lasts at least `FEWEST_SECONDS`."""
    strength = _onset_strength(heard)
    starts, stops = window_bounds(
        len(strength),
        round(_LOCAL_SECONDS * ONSETS_PER_SECOND),
        round(_LOCAL_SECONDS * ONSETS_PER_SECOND / 3),
    )
    windows, pulses = np.empty((len(starts), len(_TEMPI))), np.zeros(len(_TEMPI))
    for window, start, stop in zip(windows, starts, stops, strict=True):
        recurrence = _recurrence(strength[start:stop])
        window[:] = recurrence @ _WEIGHTS
        pulses += recurrence @ _PULSE_WEIGHTS
    overall = windows.mean(axis=0)
    octaves = np.log2(_TEMPI / _TEMPI[(pulses * _PULSE_PRIOR).argmax()])
    best = _peak(overall, _PRIOR * (np.abs(octaves - np.rint(octaves)) < _SAME_OCTAVES))
    near = np.abs(np.log(_TEMPI / _TEMPI[best])) < np.log(_LOCAL_REACH)
    peaks = np.array([_peak(window, near) for window in windows])
    clarity = windows[np.arange(len(peaks)), peaks]
    # Noise reaches a higher peak by chance in a shorter window.
    floor = _LEAST_CLARITY * np.sqrt(_LOCAL_SECONDS * ONSETS_PER_SECOND / (stops[0] - starts[0]))
    has_pulse = strength.std() > _LEAST_FLUX_DB and np.median(clarity) > floor
    middles = (starts + stops) / 2 / ONSETS_PER_SECOND
    local = np.column_stack([middles, _TEMPI[peaks]])[(clarity > floor) & has_pulse]
    is_peak = (overall >= np.roll(overall, 1)) & (overall >= np.roll(overall, -1))
    second = int(np.where(is_peak & ~near, overall * _PRIOR, -np.inf).argmax())
    saliences = np.maximum(overall * _PRIOR, 1e-9)[[best, second]]
    return Tempo(
        float(_TEMPI[best]) if has_pulse else None,
        float(_TEMPI[second]),
        max(0.5, float(saliences[0] / saliences.sum())),
        float(np.median(clarity)),
        local,
    )
