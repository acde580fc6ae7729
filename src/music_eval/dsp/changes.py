"""Where the sound changes most. In one clip that is music; in all of a system's, a seam."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from music_eval.dsp.spectrum import Moments
from music_eval.dsp.units import spectral_decibels

_SIDE_SECONDS = 0.5
_SEMITONES_PER_BAND = 4
_RANGE_DB = 70.0
_LEAST_CHANGE_DB, _LEAST_RATIO = 1.0, 1.4
_SECONDS_PER_CHANGE, _FEWEST, _MOST = 5.0, 2, 24


def largest_changes(moments: Moments) -> list[float]:
    """Return the times at which the half seconds on either side differ most, in time order.

    There is at most one for every 5 s, and 24 in all.
    """
    side = max(1, round(_SIDE_SECONDS / moments.hop_seconds))
    cuts = np.arange(0, moments.power.shape[1], _SEMITONES_PER_BAND)
    # Where the sound starts or stops is no seam.
    power = moments.power[moments.sounding_span]
    if len(power) < 4 * side + 3 or not len(cuts):
        return []
    bands = spectral_decibels(np.add.reduceat(power, cuts, axis=1))
    running = np.cumsum(np.maximum(bands, bands.max() - _RANGE_DB), axis=0)
    means = (running[side:] - running[:-side]) / side
    # The moment between the two sides overlaps both, and belongs to neither.
    change = np.abs(means[side + 1 :] - means[: -side - 1]).mean(axis=1)
    seconds = moments.seconds[moments.sounding_span][side + 1 :][: len(change)]
    near = sliding_window_view(np.pad(change, side, constant_values=np.inf), 2 * side + 1)
    least = max(_LEAST_CHANGE_DB, _LEAST_RATIO * np.sort(change)[len(change) // 2])
    peaks = np.flatnonzero((near.argmax(axis=1) == side) & (change >= least))
    count = int(np.clip(moments.seconds[-1] / _SECONDS_PER_CHANGE, _FEWEST, _MOST))
    kept = np.sort(peaks[np.argsort(-change[peaks], kind="stable")[:count]])
    times: list[float] = seconds[kept].round(2).tolist()
    return times
