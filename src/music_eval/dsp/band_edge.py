"""The steep edge that resampling or lossy coding leaves, and what clipping throws beyond it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.dsp.spectrum import Spectrum
from music_eval.dsp.survey import Survey
from music_eval.dsp.units import amplitude_of, spectral_decibels
from music_eval.dsp.windows import true_runs

_STEP = 1.015  # from one narrow band to the next
_LOWEST_EDGE_HZ = 3000.0
# In those bands. A short resampling filter takes a quarter of an octave to fall.
_BELOW, _FALL = 10, 14
_LEAST_FALL_DB, _KNEE_DB = 25.0, 10.0
_DEEPEST_PASSBAND_DB = -105.0  # for one bin, against the music
_RATES = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000, 96_000)
# Where resamplers have fallen by 10 dB, as a share of half the lower rate.
_KNEE_RANGE, _USUAL_KNEE = (0.92, 1.045), 0.985
# Lossy coders switch their top band on and off, which looks like splatter.
_HIGHEST_SPLATTERED_HZ = 15_000.0
_SPLATTER_DB, _AT_CEILING_DB = 25.0, -1.0
_FAINTEST_SPLATTER_DB, _HEARD_SPLATTER_DB = -70.0, -40.0  # against the same moment's music
_LOUDEST_SPLATTER_DB = -15.0  # more is a cymbal over a dull sound
_FEWEST_SPLATTERED = 2
_FEWEST_IN_A_ROW = 4


@dataclass(frozen=True)
class BandEdge:
    """The spectrum has fallen by 10 dB at `hz`, and is gone from `empty_hz` up."""

    hz: float
    empty_hz: float

    def source_rate(self, sample_rate: int) -> int | None:
        """Return the common rate below the file's whose resampling filter would end here."""
        knees = {rate: 2 * self.hz / rate for rate in _RATES if rate < sample_rate}
        fitting = [rate for rate, knee in knees.items() if _KNEE_RANGE[0] <= knee <= _KNEE_RANGE[1]]
        return min(fitting, key=lambda rate: abs(knees[rate] - _USUAL_KNEE), default=None)


@dataclass(frozen=True)
class Splatter:
    """`level_db` is that of the worst moment's splatter, against the music at that moment."""

    seconds: float
    worst_start_seconds: float
    worst_end_seconds: float
    level_db: float

    @property
    def is_audible(self) -> bool:
        return self.level_db >= _HEARD_SPLATTER_DB


def find_band_edge(spectrum: Spectrum) -> BandEdge | None:
    """Return the lowest fall, of 25 dB or more, from which the usual spectrum never recovers."""
    count = int(np.log(max(spectrum.nyquist_hz / _LOWEST_EDGE_HZ, 1)) / np.log(_STEP))
    edges_hz = spectrum.nyquist_hz / _STEP ** np.arange(count + _BELOW, -1, -1)
    cuts = np.rint(edges_hz / spectrum.bin_hz).astype(np.intp)
    if not count or np.diff(cuts).min() < 2:
        return None
    # The mean of decibels passes over a lone tone.
    levels = spectral_decibels(spectrum.usual[: cuts[-1]])
    bands = np.add.reduceat(levels, cuts[:-1]) / np.diff(cuts)
    above = np.maximum.accumulate(bands[::-1])[::-1]
    tops = np.arange(_BELOW, len(bands) - 1)
    below = bands[tops[:, None] - np.arange(_BELOW)]
    passband = np.sort(below)[:, _BELOW // 2]
    empty = np.minimum(tops + _FALL, len(bands) - 1)
    # What the music loses by itself over such a distance is no edge.
    slope = np.maximum(
        below[:, _BELOW // 2 :].mean(axis=1) - below[:, : _BELOW // 2].mean(axis=1), 0
    )
    falls = passband - above[empty] - slope * (empty - tops + _BELOW / 2) / (_BELOW / 2)
    falls[passband < spectrum.usual_dbfs + _DEEPEST_PASSBAND_DB] = 0
    if not len(falls) or falls.max() < _LEAST_FALL_DB:
        return None
    # A coder may cut what was resampled before, so the lowest edge is the first that was made.
    first, last = (int(ends[0]) for ends in true_runs(falls >= _LEAST_FALL_DB))
    best = first + int(falls[first:last].argmax())
    knee = int(np.argmax(above < passband[best] - _KNEE_DB))
    # Take the level again just under the knee, since the music may slope up to it.
    near = np.sort(bands[max(0, knee - _BELOW) : knee + 1])
    knee = int(np.argmax(above < near[len(near) // 2] - _KNEE_DB))
    gone = int(np.argmax(above <= above[empty[best]] + 3))
    return BandEdge(float(edges_hz[knee]), float(edges_hz[max(knee, gone)]))


def find_splatter(spectrum: Spectrum, survey: Survey, edge: BandEdge | None) -> Splatter | None:
    """Return the moments at the waveform's ceiling in which the empty band jumps by 25 dB."""
    moments = spectrum.moments
    if edge is None or edge.hz > _HIGHEST_SPLATTERED_HZ:
        return None
    beyond = spectral_decibels(moments.between(edge.empty_hz, np.inf).sum(axis=1))
    level = beyond - spectral_decibels(moments.power.sum(axis=1))
    quiet = np.sort(beyond[moments.sounding])[np.count_nonzero(moments.sounding) // 10]
    at_ceiling = survey.frame_peak >= survey.levels.peak * amplitude_of(_AT_CEILING_DB)
    before = np.concatenate([[0], np.cumsum(at_ceiling)])
    starts, ends = moments.seconds - moments.hop_seconds, moments.seconds + moments.hop_seconds
    first, last = (
        np.clip(own / survey.frame_seconds, 0, len(at_ceiling)).astype(int)
        for own in (starts, ends)
    )
    splattered = np.flatnonzero(
        (before[last] > before[first])
        & (beyond >= quiet + _SPLATTER_DB)
        & (level >= _FAINTEST_SPLATTER_DB)
        & (level <= _LOUDEST_SPLATTER_DB)
    )
    # One click fills the band as well, in two overlapping moments.
    if (
        np.count_nonzero(np.diff(splattered) > 1) + 1 < _FEWEST_SPLATTERED
        and len(splattered) < _FEWEST_IN_A_ROW
    ):
        return None
    worst = splattered[level[splattered].argmax()]
    return Splatter(
        len(splattered) * moments.hop_seconds,
        max(0.0, float(starts[worst])),
        float(ends[worst]),
        float(level[worst]),
    )
