"""Whether a moment lies on the grid of the attacks around it."""

from __future__ import annotations

import numpy as np

from music_eval.dsp.survey import Survey
from music_eval.dsp.units import power_decibels

# In the survey's frames of 10 ms.
_PERIODS = np.arange(15, 100, 0.125)
_BEATS, _FEWEST_HITS = 8, 7
_STEPS = np.rint(_PERIODS[:, None] * np.arange(1, _BEATS + 1)).astype(np.intp)
_REACH = int(_STEPS.max()) + 1
_RISE_RANGE_DB = (3.0, 12.0)
_SHARE_OF_ATTACKS = 0.05


def is_on_a_beat(survey: Survey, frame: int) -> bool:
    """Return whether seven of eight evenly spaced attacks lead up to a frame, or away from it.

    An attack is among the steepest twentieth of the rises in level within 8 s, or is over 12 dB.
    """
    first = max(0, frame - _REACH)
    levels = power_decibels(survey.frame_variance[first : frame + _REACH])
    rises = np.zeros(len(levels))
    rises[2:] = levels[2:] - np.maximum(levels[1:-1], levels[:-2])
    steep = np.sort(rises)[int((1 - _SHARE_OF_ATTACKS) * len(rises))]
    attacks = np.pad(rises >= np.clip(steep, *_RISE_RANGE_DB), _REACH)
    near = attacks | np.roll(attacks, 1) | np.roll(attacks, -1)
    here = _REACH + frame - first
    return any(near[here + way * _STEPS].sum(axis=1).max() >= _FEWEST_HITS for way in (-1, 1))
