"""How the sound changes over time: features of 2 s windows, and how alike their spectra are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from music_eval.dsp.spectrum import analysed_signals, power_spectra, rolloff_bin
from music_eval.dsp.units import EPSILON, FloatArray, power_decibels
from music_eval.dsp.windows import window_bounds
from music_eval.formats.audio import Audio
from music_eval.formats.pcm import Samples

WINDOW_SECONDS = 2.0
HOP_SECONDS = 1.0
PROFILE_BANDS = 64
PROFILE_RANGE_DB = 80.0
NONLOCAL_SECONDS = 8.0
NEAR_DUPLICATE = 0.995
TAIL_SECONDS = 0.25
FEATURES = (
    "rms_dbfs",
    "spectral_centroid_hz",
    "spectral_bandwidth_hz",
    "spectral_rolloff_95_hz",
    "spectral_flatness",
    "zero_crossing_rate",
)
_WINDOWS_PER_CALL = 4


@dataclass(frozen=True)
class Timeline:
    """Per window: its span, the `FEATURES`, and a unit-length spectral profile (zero if silent)."""

    start_seconds: FloatArray
    end_seconds: FloatArray
    features: dict[str, FloatArray]
    profiles: FloatArray

    def similarity(self, first: Any, second: Any) -> FloatArray:
        """Return the cosine of the profiles at two indices or slices; NaN where one is silent."""
        left, right = self.profiles[first], self.profiles[second]
        cosine = np.clip((left * right).sum(axis=-1), -1, 1)
        return np.where(left.any(axis=-1) & right.any(axis=-1), cosine, np.nan)


class _Analyser:
    """The taper, frequencies and bands for windows of one length."""

    def __init__(self, length: int, sample_rate: int, dtype: np.dtype[Any]) -> None:
        self.taper = np.hanning(length).astype(dtype)
        self.frequencies = np.fft.rfftfreq(length, 1 / sample_rate)
        edges_hz = np.geomspace(20.0, min(sample_rate / 2, 20_000.0), PROFILE_BANDS + 1)
        edges = self.frequencies.searchsorted(edges_hz)
        self.band_sizes = np.diff(edges)
        self.band_edges = edges
        self.moments = np.stack([self.frequencies**order for order in range(3)])

    def spectral_features(self, power: Samples) -> tuple[tuple[float, ...], FloatArray]:
        """Return (centroid, bandwidth, rolloff, flatness) and the mean power of each band."""
        wide = np.zeros(len(power) + 1)  # the spare zero lets the last band end with the spectrum
        wide[:-1] = power
        total, first, second = self.moments @ wide[:-1]
        if total <= EPSILON or len(power) < 2:
            return (0.0, 0.0, 0.0, 0.0), np.zeros(PROFILE_BANDS)
        centroid = first / total
        bandwidth = max(second / total - centroid**2, 0.0) ** 0.5
        mean_power = max(total - wide[0], 0.0) / (len(power) - 1)
        flatness = np.exp(float(np.log(power[1:] + EPSILON).mean())) / (mean_power + EPSILON)
        bands = np.add.reduceat(wide, self.band_edges)[:-1] / np.maximum(self.band_sizes, 1)
        rolloff = self.frequencies[rolloff_bin(power, 0.95)]
        return (centroid, bandwidth, rolloff, flatness), np.where(self.band_sizes, bands, 0.0)


_analyser = lru_cache(maxsize=2)(_Analyser)


def _profiles(bands: FloatArray) -> FloatArray:
    largest = bands.max(axis=1, keepdims=True)
    logs = np.log10(np.maximum(bands, largest * 10 ** (-PROFILE_RANGE_DB / 10)) + EPSILON)
    logs -= logs.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(logs, axis=1, keepdims=True)
    return np.where((largest > 0) & (lengths > 1e-9), logs / np.maximum(lengths, 1e-9), 0.0)


def _level_dbfs(signals: Samples) -> float:
    return float(power_decibels(np.square(signals).mean()))


def measure_timeline(audio: Audio, *, downmix: bool = True) -> Timeline:
    """Return the features of 2 s windows, one a second, of non-empty audio."""
    starts, stops = window_bounds(
        audio.frames, audio.frames_in(WINDOW_SECONDS), audio.frames_in(HOP_SECONDS)
    )
    length = int(stops[0])
    analyser = _analyser(length, audio.sample_rate, audio.dtype)
    rows, bands = [], []
    for first in range(0, len(starts), _WINDOWS_PER_CALL):
        batch = starts[first : first + _WINDOWS_PER_CALL].tolist()
        signals = analysed_signals(audio.read(batch[0], batch[-1] + length), downmix)
        negative = np.signbit(signals)
        crossings = negative[:, 1:] != negative[:, :-1]
        offsets = [start - batch[0] for start in batch]
        tapered = np.empty((len(signals), len(batch), length), signals.dtype)
        for index, offset in enumerate(offsets):
            np.multiply(signals[:, offset : offset + length], analyser.taper, out=tapered[:, index])
        for offset, power in zip(offsets, power_spectra(tapered), strict=True):
            spectral, band_powers = analyser.spectral_features(power)
            flips = crossings[:, offset : offset + length - 1]
            level = _level_dbfs(signals[:, offset : offset + length])
            rows.append((level, *spectral, np.count_nonzero(flips) / max(flips.size, 1)))
            bands.append(band_powers)
    features = dict(zip(FEATURES, np.array(rows).T, strict=True))
    return Timeline(
        starts / audio.sample_rate, stops / audio.sample_rate, features, _profiles(np.array(bands))
    )


def measure_ending(audio: Audio, *, downmix: bool = True) -> dict[str, float]:
    """Return the level of the last 250 ms, its change from those before, and the last sample."""
    tail = min(audio.frames_in(TAIL_SECONDS), audio.frames)
    signals = analysed_signals(
        audio.read(audio.frames - 2 * tail, audio.frames, dtype=np.float64), downmix
    )
    level = _level_dbfs(signals[:, -tail:])
    before = signals[:, :-tail]
    return {
        "tail_seconds": tail / audio.sample_rate,
        "tail_rms_dbfs": level,
        "tail_to_previous_rms_delta_db": level - _level_dbfs(before) if before.size else 0.0,
        "last_sample_absolute": float(np.abs(signals[:, -1]).max()),
    }
