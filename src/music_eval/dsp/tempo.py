"""Tempo from the periodicity of onsets. What was requested plays no part in the estimate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.mel import MelBands
from music_eval.dsp.resample import read_resampled, resampled_frames
from music_eval.dsp.spectrum import short_spectra
from music_eval.dsp.windows import window_bounds
from music_eval.io.audio import Audio

_RATE_HZ, _WINDOW, _HOP, _BANDS = 22_050, 1024, 256, 64
_FPS = _RATE_HZ / _HOP
_HOPS_PER_CALL = 1024
_RANGE_DB = 60.0
_TEMPI = 40 * 1.001 ** np.arange(1800)
# Produced music lies between 70 and 200 bpm, and more of it is fast than slow.
_PRIOR = np.exp(-0.5 * (np.log2(_TEMPI / 145) / 0.8) ** 2)
# A beat recurs after one, two and four of its periods, and is usually divided in two.
_MULTIPLES, _WEIGHTS = np.array([0.5, 1, 2, 4]), np.array([0.5, 1, 1, 1]) / 3.5
_LOCAL_SECONDS, _LOCAL_REACH = 12.0, 1.2
_LEAST_FLUX_DB, _LEAST_CLARITY = 0.08, 0.1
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


def _mel_power(audio: Audio) -> FloatArray:
    bands, step = MelBands(_RATE_HZ, _WINDOW, _BANDS), _HOPS_PER_CALL * _HOP
    frames = resampled_frames(audio.frames, audio.sample_rate, _RATE_HZ)
    pieces = (
        read_resampled(audio, _RATE_HZ, start, start + step + _WINDOW - _HOP, mono=True)
        for start in range(0, frames - _WINDOW + 1, step)
    )
    return np.concatenate([bands.of(short_spectra(piece, _WINDOW, _HOP)) for piece in pieces])


def _onset_strength(audio: Audio) -> FloatArray:
    """Return the mean rise of the mel bands in dB, less its mean over the second around it."""
    power = _mel_power(audio)
    levels = 10 * np.log10(np.maximum(power, max(power.max() * 10 ** (-_RANGE_DB / 10), 1e-30)))
    # Rising over the neighbouring bands too keeps vibrato from counting (as in SuperFlux).
    wide = np.pad(levels[:-2], ((0, 0), (1, 1)), "edge")
    before = np.maximum(np.maximum(wide[:, :-2], wide[:, 2:]), levels[:-2])
    strength = np.maximum(0, levels[2:] - before).mean(axis=1, dtype=np.float64)
    return strength - np.convolve(np.pad(strength, 43, mode="reflect"), np.ones(87) / 87, "valid")


def _periodicity(strength: FloatArray) -> FloatArray:
    """Return the autocorrelation at the multiples of each candidate's period, from -1 to 1."""
    spectrum = np.fft.rfft(strength, 2 * len(strength))
    lagged = np.fft.irfft(np.abs(spectrum) ** 2, 8 * len(strength))[: 4 * len(strength)]
    lags = 4 * _FPS * 60 / _TEMPI[:, None] * _MULTIPLES
    return (
        np.interp(lags, np.arange(len(lagged)), lagged / max(lagged[0], 1e-300), right=0) @ _WEIGHTS
    )


def _peak(periodicity: FloatArray, preference: Any) -> int:
    """Return the preferred candidate, moved to the top of its own peak."""
    chosen = int((periodicity * preference).argmax())
    near = slice(max(0, chosen - 20), chosen + 21)
    return near.start + int(periodicity[near].argmax())


def estimate_tempo(audio: Audio) -> Tempo:
    """Return the tempo of audio that lasts at least `FEWEST_SECONDS`."""
    strength = _onset_strength(audio)
    starts, stops = window_bounds(
        len(strength), round(_LOCAL_SECONDS * _FPS), round(_LOCAL_SECONDS * _FPS / 3)
    )
    windows = np.array([_periodicity(strength[a:b]) for a, b in zip(starts, stops, strict=True)])
    overall = windows.mean(axis=0)
    best = _peak(overall, _PRIOR)
    near = np.abs(np.log(_TEMPI / _TEMPI[best])) < np.log(_LOCAL_REACH)
    peaks = np.array([_peak(window, near) for window in windows])
    clarity = windows[np.arange(len(peaks)), peaks]
    # Noise reaches a higher peak by chance in a shorter window.
    floor = _LEAST_CLARITY * np.sqrt(_LOCAL_SECONDS * _FPS / (stops[0] - starts[0]))
    heard = strength.std() > _LEAST_FLUX_DB and np.median(clarity) > floor
    local = np.column_stack([(starts + stops) / 2 / _FPS, _TEMPI[peaks]])[(clarity > floor) & heard]
    is_peak = (overall >= np.roll(overall, 1)) & (overall >= np.roll(overall, -1))
    second = int(np.where(is_peak & ~near, overall * _PRIOR, -np.inf).argmax())
    saliences = np.maximum(overall * _PRIOR, 1e-9)[[best, second]]
    return Tempo(
        float(_TEMPI[best]) if heard else None,
        float(_TEMPI[second]),
        max(0.5, float(saliences[0] / saliences.sum())),
        float(np.median(clarity)),
        local,
    )
