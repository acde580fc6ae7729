"""Where the spectrum ends, and whether its top goes missing on the way."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.dsp.spectrum import Spectrum
from music_eval.dsp.units import EPSILON

_RANGE_DB = 80.0
_USUAL_SHARE = 0.9
# A filter's edge falls this far within a tenth of its frequency; instruments fade more slowly.
_CLIFF_DB, _CLIFF_WIDTH = 20.0, 0.1
# A loud bass has such an edge too, but leaves more above it than this under the peak.
_GONE_DB = 50.0
# An ending is duller than the piece, so a loss must hold for this share of the audio and its power.
_LEAST_SHARE, _LEAST_POWER_SHARE = 0.2, 0.05


@dataclass(frozen=True)
class Cutoff:
    """`late_hz` is the cutoff of the last part, which holds from `late_share` of the audio on."""

    hz: float
    late_hz: float
    late_share: float


def _top_strips(power: FloatArray) -> IntArray:
    """Return, for each row of strips, how many lie under its highest cliff or within its range."""
    count = power.shape[1]
    floor = power.max(axis=1, keepdims=True) * 10 ** (-_RANGE_DB / 10)
    # The loudest strip from each one up, so that the gaps between overtones are no cliffs.
    above = np.maximum.accumulate(power[:, ::-1], axis=1)[:, ::-1]
    beyond = np.ceil((np.arange(count) + 1) * (1 + _CLIFF_WIDTH)).astype(np.intp)
    left = above[:, np.minimum(beyond, count - 1)]
    cliffs = (above > floor) & (above >= 10 ** (_CLIFF_DB / 10) * left)
    cliffs &= above[:, :1] >= 10 ** (_GONE_DB / 10) * left
    return np.where(
        cliffs.any(axis=1), count - cliffs[:, ::-1].argmax(axis=1), (above > floor).sum(axis=1)
    )


def measure_cutoff(spectrum: Spectrum) -> Cutoff | None:
    """Return the highest steep edge of the spectrum, or else where it is 80 dB under its peak.

    None where nine tenths of the audio are silent. The figures are good to about 100 Hz.
    """
    # One click would fill the top of the spectrum, so no column counts for more than most do.
    usual = np.sort(spectrum.strips, axis=0)[int(_USUAL_SHARE * len(spectrum.strips))]
    strips = np.minimum(spectrum.strips, usual)
    # Row n is the spectrum of everything from column n to the end.
    rests = np.cumsum(strips[::-1], axis=0)[::-1]
    totals = rests.sum(axis=1)
    if totals[0] <= EPSILON:
        return None
    long_enough = np.arange(len(rests)) <= (1 - _LEAST_SHARE) * len(rests)
    counts = _top_strips(rests[long_enough & (totals >= _LEAST_POWER_SHARE * totals[0])])
    tops = np.where(counts == rests.shape[1], spectrum.nyquist_hz, counts * spectrum.strip_hz)
    since = int(np.argmax(tops <= (tops[0] + tops[-1]) / 2))
    return Cutoff(float(tops[0]), float(tops[-1]), since / len(rests))
