"""Whether a chart follows its music: density against energy, and hits against onsets."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.core.arrays import FloatArray
from music_eval.dsp.mel import FRAMES_PER_SECOND
from music_eval.kinds.charts.features import Figures
from music_eval.kinds.charts.placement import EDGE_SECONDS, Placed
from music_eval.stats.ranks import spearman

ENERGY_KEYS = (
    *("density_energy_spearman", "density_energy_partial"),
    *("density_energy_lag_robust", "density_energy_n_windows"),
)
ONSET_KEYS = (
    *("energy_support_rate_raw", "energy_support_rate_all", "energy_support_rate_global"),
    *("energy_peak_mean_z", "energy_at_hit_z", "energy_theta_song"),
    *("energy_n_hits", "energy_n_heads"),
)


def _frames(times: FloatArray) -> Any:
    return np.rint(times * FRAMES_PER_SECOND).astype(np.intp)


def _detrended(series: FloatArray) -> FloatArray:
    steps = np.arange(len(series))
    return series - np.polyval(np.polyfit(steps, series, 1), steps)


def _density_against_energy(chart: Placed, power: FloatArray) -> Figures:
    if chart.grid is None or len(lines := chart.grid.downbeats) < 9:
        return dict.fromkeys(ENERGY_KEYS)
    density = np.diff((chart.times + EDGE_SECONDS).searchsorted(lines)) / np.diff(lines)
    density = density.round(3)  # bar lines stored to the µs must not break ties
    edges = _frames(lines + chart.origin).clip(0, len(power))
    energy = np.array([power[a:b].mean() if b > a else 0.0 for a, b in pairwise(edges)])
    low, median, high = np.percentile(energy, [10, 50, 90])
    rho = spearman(density, energy)
    if rho is None or high - low < 0.05 * median or high == low:
        return dict.fromkeys(ENERGY_KEYS)
    lagged = []
    if len(energy) > 8:
        lagged = [spearman(density[1:], energy[:-1]), spearman(density[:-1], energy[1:])]
    strongest = max([rho, *filter(None, lagged)], key=abs)
    partial = spearman(_detrended(density), _detrended(energy))
    return dict(zip(ENERGY_KEYS, (rho, partial, strongest, len(energy)), strict=True))


def _hits_against_onsets(chart: Placed, flux: FloatArray, threshold: float) -> Figures:
    frames = _frames(chart.times + chart.origin)
    inside = (frames >= 0) & (frames < len(flux))
    if not inside.any() or flux.std() < 1e-9:
        return dict.fromkeys(ONSET_KEYS)
    strength = (flux - flux.mean()) / flux.std()
    peaks = sliding_window_view(np.pad(strength, 3, mode="edge"), 7)[frames[inside]].max(axis=1)
    heads = np.diff(chart.times[inside], prepend=-np.inf) >= 0.25
    usual = np.percentile(strength, 60)
    shares = (peaks[heads] >= usual, peaks >= usual, peaks[heads] >= threshold)
    means = [float(values.mean()) for values in (*shares, peaks, strength[frames[inside]])]
    return dict(zip(ONSET_KEYS, (*means, float(usual), len(peaks), int(heads.sum())), strict=True))


def audio_figures(chart: Placed, mel: Any, onset_threshold: float = 0.0) -> Figures:
    """Return both families of figures from a log-mel spectrogram of shape (bands, frames)."""
    power, flux = np.zeros(mel.shape[1]), np.zeros(mel.shape[1])
    for row in mel:
        band = row.astype(np.float64)
        power += np.exp(band) / len(mel)
        flux[1:] += np.maximum(0, np.diff(band))
    return {
        **_density_against_energy(chart, power),
        **_hits_against_onsets(chart, flux, onset_threshold),
    }
