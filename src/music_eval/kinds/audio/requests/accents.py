"""Onsets on a common scale, so that those of a quiet passage count like those of a loud one."""

from __future__ import annotations

import numpy as np

from music_eval.dsp.hearing import ONSETS_PER_SECOND, Hearing
from music_eval.dsp.moving import moving_maximum, moving_mean
from music_eval.io.pcm import Samples

_LOW_WEIGHT, _LEAST_RISE_DB, _LEAST_FLUX_DB = 0.5, 0.3, 0.08


def accents(heard: Hearing) -> Samples:
    """Return the strength of onsets, from 0 to 1 for the strongest within half a second."""
    strength = heard.onsets + _LOW_WEIGHT * heard.low_onsets
    strength[:3] = np.minimum(strength[:3], strength[3:].max())  # any audio rises at its start
    reach = round(ONSETS_PER_SECOND / 2)
    strength = np.maximum(strength - moving_mean(strength, reach), 0).astype(np.float32)
    scaled: Samples = strength / np.maximum(moving_maximum(strength, reach), _LEAST_RISE_DB)
    return scaled


def has_onsets(heard: Hearing) -> bool:
    """Return whether anything is struck between the start and the end, unlike in a drone."""
    return bool(heard.onsets[8:-8].std() > _LEAST_FLUX_DB)
