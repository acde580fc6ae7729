"""A floor of noise in the treble that keeps its level while the music moves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.spectrum import Spectrum
from music_eval.dsp.units import spectral_decibels
from music_eval.io.pcm import Samples

FAINTEST_DB = -60.0  # against the music
_HEARD_DB = -35.0
# The band is the highest half octave up to this that the audio fills.
_TOP_HZ, _LOWEST_TOP_HZ, _WIDTH = 11_000.0, 5000.0, 0.62
_MIDDLE_HZ = (200.0, 2000.0)
_FEWEST_MOMENTS = 8
# From the 5th percentile of the level to the 50th for hiss, and to the 90th for the music.
_LARGEST_SPREAD_DB, _LEAST_MUSIC_SPREAD_DB = 1.0, 3.0
# Noise fills its bins evenly; a tone's power lies in a few of them.
_LARGEST_PEAKINESS_DB = 3.0


@dataclass(frozen=True)
class Hiss:
    """`level_db` is the floor's power from `low_hz` to `high_hz`, against the music's."""

    level_db: float
    low_hz: float
    high_hz: float

    @property
    def is_audible(self) -> bool:
        return self.level_db >= _HEARD_DB


def _ranked_db(bands: Samples) -> FloatArray:
    return np.sort(spectral_decibels(bands.sum(axis=1)))


def find_hiss(spectrum: Spectrum, top_hz: float) -> Hiss | None:
    """Return the floor on which the treble under `top_hz` rests for half of the time, if any."""
    high = min(_TOP_HZ, 0.92 * top_hz)
    low, moments = _WIDTH * high, spectrum.moments
    count = np.count_nonzero(moments.sounding)
    if high < _LOWEST_TOP_HZ or count < _FEWEST_MOMENTS:
        return None
    treble = _ranked_db(moments.between(low, high)[moments.sounding])
    middle = _ranked_db(moments.between(*_MIDDLE_HZ)[moments.sounding])
    bins = spectrum.usual[int(low / spectrum.bin_hz) : int(high / spectrum.bin_hz)]
    level = float(spectral_decibels(bins.sum())) - spectrum.usual_dbfs
    is_hiss = (
        treble[count // 2] - treble[count // 20] <= _LARGEST_SPREAD_DB
        and middle[9 * count // 10] - middle[count // 20] >= _LEAST_MUSIC_SPREAD_DB
        and spectral_decibels(bins.mean()) - spectral_decibels(bins).mean() <= _LARGEST_PEAKINESS_DB
    )
    return Hiss(level, low, high) if is_hiss and level > FAINTEST_DB else None
