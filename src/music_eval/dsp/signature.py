"""256 bits that stay nearly the same when a clip is only turned up, coded or rounded otherwise."""

from __future__ import annotations

import numpy as np

from music_eval.dsp.spectrum import Moments
from music_eval.dsp.units import spectral_decibels

_SPANS, _BANDS = 9, 33
_RANGE_HZ = (200.0, 3900.0)
_RANGE_DB = 50.0
_LEAST_MOVEMENT_DB = 0.1


def sound_signature(moments: Moments) -> str | None:
    """Return, in hexadecimal, whether the slope between bands rises from each span to the next.

    None for a sound that is too short or too steady for that to say anything.
    """
    power = moments.between(*_RANGE_HZ)
    if len(power) < _SPANS or power.shape[1] < _BANDS:
        return None
    for axis, parts in enumerate((_SPANS, _BANDS)):
        cuts = np.arange(parts + 1) * power.shape[axis] // parts
        power = np.add.reduceat(power, cuts[:-1], axis) / np.expand_dims(np.diff(cuts), 1 - axis)
    levels = spectral_decibels(power)
    rises = np.diff(np.diff(np.maximum(levels, levels.max() - _RANGE_DB), axis=0), axis=1)
    if 2 * np.count_nonzero(np.abs(rises) >= _LEAST_MOVEMENT_DB) < rises.size:
        return None
    return np.packbits(rises > 0).tobytes().hex()
