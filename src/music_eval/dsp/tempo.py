"""Tempo from the periodicity of onsets. What was requested plays no part in the estimate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core.extras import require
from music_eval.dsp.resample import read_mono
from music_eval.dsp.units import FloatArray
from music_eval.dsp.windows import window_bounds
from music_eval.formats.audio import Audio

_RATE_HZ, _HOP = 22_050, 256
_FPS = _RATE_HZ / _HOP
_TEMPI = 40 * 1.001 ** np.arange(1800)
_PRIOR = np.exp(-0.5 * np.log2(_TEMPI / 120) ** 2)
# A beat recurs after one, two and four of its periods, and is usually divided in two.
_MULTIPLES, _WEIGHTS = np.array([0.5, 1, 2, 4]), np.array([0.5, 1, 1, 1]) / 3.5
_LOCAL_SECONDS, _LOCAL_REACH = 12.0, 1.2
_LEAST_FLUX_DB, _LEAST_CLARITY = 0.08, 0.1
FEWEST_SECONDS = 4.0


@dataclass(frozen=True)
class Tempo:
    """`bpm` is None where no pulse is heard. `local` has rows of (seconds, bpm)."""

    bpm: float | None
    clarity: float
    local: FloatArray


def _onset_strength(audio: Audio) -> FloatArray:
    librosa = require("librosa", "mir", "a tempo estimate")
    samples = read_mono(audio, _RATE_HZ)
    mel = librosa.feature.melspectrogram(
        y=samples, sr=_RATE_HZ, n_fft=1024, hop_length=_HOP, n_mels=64, center=False
    )
    levels = librosa.power_to_db(mel, ref=np.max, top_db=60)
    strength = librosa.onset.onset_strength(S=levels, lag=2, max_size=3, center=False)[2:].astype(
        np.float64
    )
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
    return Tempo(float(_TEMPI[best]) if heard else None, float(np.median(clarity)), local)
