"""How the sound changes over time: features of 2 s windows, and how alike their spectra are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray
from music_eval.dsp.levels import level_dbfs
from music_eval.dsp.spectrum import HANN_POWER_GAIN, analysed_signals, power_spectra, rolloff_bin
from music_eval.dsp.units import EPSILON, power_decibels
from music_eval.dsp.windows import window_bounds
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

WINDOW_SECONDS = 2.0
HOP_SECONDS = 1.0
PROFILE_BANDS = 64
PROFILE_RANGE_DB = 80.0
NONLOCAL_SECONDS = 8.0
NEAR_DUPLICATE = 0.995
FEATURES = (
    "rms_dbfs",
    "spectral_centroid_hz",
    "spectral_bandwidth_hz",
    "spectral_rolloff_95_hz",
    "spectral_flatness",
    "zero_crossing_rate",
)
_WINDOWS_PER_CALL = 4
_ROW = 256
# Semitones, but never so narrow that the level of noise in one wavers much from window to window.
_NOTE_EDGES_HZ = np.concatenate([np.arange(48.0, 272, 16), 272 * 2 ** (np.arange(60) / 12)])
# Below this range semitones are too close together, and above it overtones leave the scale.
_TUNING_RANGE_HZ = (100.0, 2500.0)
_CONCERT_PITCH_HZ = 440.0
# Only what stands above the mean of this many bins counts, or drums would drown the notes.
_PEAK_BINS = 48


@dataclass(frozen=True)
class Timeline:
    """What each window holds.

    Attributes
    ----------
    features : the `FEATURES`, by name
    profiles : the spectral envelope, of unit length; zero if the window is silent
    note_dbfs : the level in bands about a semitone wide
    tuning : the mean of exp(2πi · semitones from 440 Hz), weighted by the spectrum's peaks.
        Its angle is the distance from equal temperament, and noise leaves it near zero.
    """

    start_seconds: FloatArray
    end_seconds: FloatArray
    features: dict[str, FloatArray]
    profiles: FloatArray
    note_dbfs: FloatArray
    tuning: NDArray[np.complex128]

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
        # Spare zeros fill the last row, and let the last band end with the spectrum.
        self.padded_bins = (len(self.frequencies) // _ROW + 1) * _ROW
        self.in_row = np.vander(np.arange(_ROW) * sample_rate / length, 3, increasing=True)
        self.row_hz = np.arange(0, self.padded_bins, _ROW) * sample_rate / length
        notes = self.frequencies.searchsorted(_NOTE_EDGES_HZ)
        self.note_edges = sorted({*notes[notes < len(self.frequencies)].tolist()})
        low, high = self.frequencies.searchsorted(_TUNING_RANGE_HZ)
        self.tuned = slice(low, high - (high - low) % _PEAK_BINS)
        turns = 2 * np.pi * 12 * np.log2(self.frequencies[self.tuned] / _CONCERT_PITCH_HZ)
        self.circle = np.column_stack([np.cos(turns), np.sin(turns), np.ones_like(turns)])

    def note_dbfs(self, powers: Samples) -> FloatArray:
        """Return the level of each window in each note band."""
        bands = np.add.reduceat(powers, self.note_edges, axis=1)[:, :-1]
        return power_decibels(bands * (HANN_POWER_GAIN / len(self.taper) ** 2))

    def tuning(self, powers: Samples) -> NDArray[np.complex128]:
        """Return `Timeline.tuning` for each window."""
        sizes = np.sqrt(powers[:, self.tuned])
        groups = sizes.reshape(len(sizes), sizes.shape[1] // _PEAK_BINS, _PEAK_BINS)
        peaks = np.maximum(groups - groups.mean(axis=2, keepdims=True), 0)
        cosine, sine, total = (peaks.reshape(sizes.shape) @ self.circle).T
        return (cosine + 1j * sine) / np.maximum(total, EPSILON)

    def spectral_features(self, power: Samples) -> tuple[tuple[float, ...], FloatArray]:
        """Return (centroid, bandwidth, rolloff, flatness) and the mean power of each band."""
        wide = np.empty(self.padded_bins)
        wide[: len(power)], wide[len(power) :] = power, 0
        # Moments about each row's first bin need only a small table, which stays in the cache.
        sums, firsts, seconds = (wide.reshape(-1, _ROW) @ self.in_row).T
        total, first = sums.sum(), firsts.sum() + self.row_hz @ sums
        second = seconds.sum() + self.row_hz @ (2 * firsts + self.row_hz * sums)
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


def measure_timeline(audio: Audio, *, downmix: bool = True) -> Timeline:
    """Return the features of 2 s windows, one a second, of non-empty audio."""
    starts, stops = window_bounds(
        audio.frames, audio.frames_in(WINDOW_SECONDS), audio.frames_in(HOP_SECONDS)
    )
    length = int(stops[0])
    analyser = _analyser(length, audio.sample_rate, audio.dtype)
    rows, bands, notes, tuning = [], [], [], []
    for first in range(0, len(starts), _WINDOWS_PER_CALL):
        batch = starts[first : first + _WINDOWS_PER_CALL].tolist()
        signals = analysed_signals(audio.read(batch[0], batch[-1] + length), downmix)
        negative = np.signbit(signals)
        crossings = negative[:, 1:] != negative[:, :-1]
        offsets = [start - batch[0] for start in batch]
        tapered = np.empty((len(signals), len(batch), length), signals.dtype)
        for index, offset in enumerate(offsets):
            np.multiply(signals[:, offset : offset + length], analyser.taper, out=tapered[:, index])
        powers = power_spectra(tapered)
        notes.append(analyser.note_dbfs(powers))
        tuning.append(analyser.tuning(powers))
        for offset, power in zip(offsets, powers, strict=True):
            spectral, band_powers = analyser.spectral_features(power)
            flips = crossings[:, offset : offset + length - 1]
            level = level_dbfs(signals[:, offset : offset + length])
            rows.append((level, *spectral, np.count_nonzero(flips) / max(flips.size, 1)))
            bands.append(band_powers)
    features = dict(zip(FEATURES, np.array(rows).T, strict=True))
    return Timeline(
        starts / audio.sample_rate,
        stops / audio.sample_rate,
        features,
        _profiles(np.array(bands)),
        np.concatenate(notes),
        np.concatenate(tuning),
    )
