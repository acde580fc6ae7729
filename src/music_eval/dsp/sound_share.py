"""How much of a signal's sound lies outside the part that is scored."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.io.audio import Audio

_STEP_SECONDS = 0.02
_STEPS_IN_A_BLOCK = 250
# A step has sound if its power is within 60 dB of the loudest step's, and above -80 dBFS.
_RANGE = 1e-6
_FLOOR = 1e-8


def _powers(audio: Audio, step: int) -> FloatArray:
    found = []
    for start in range(0, audio.frames, step * _STEPS_IN_A_BLOCK):
        stop = start + min(step * _STEPS_IN_A_BLOCK, -((start - audio.frames) // step) * step)
        block = audio.read_padded(start, stop, dtype=np.float64)
        found.append(np.square(block).reshape(audio.channels, -1, step).mean(axis=2).max(axis=0))
    return np.concatenate(found)


def sound_share_outside(audio: Audio, start_seconds: float, end_seconds: float) -> float:
    """Return the share of the time with sound that lies before or after a span.

    Silence does not count, so padding costs nothing. Audio without sound gives 0.
    """
    step = max(1, round(_STEP_SECONDS * audio.sample_rate))
    powers = _powers(audio, step)
    sounding = np.flatnonzero(powers > max(_RANGE * powers.max(), _FLOOR))
    # A step that straddles an end of the span may owe all its sound to the part within.
    begins, ends = (own * step / audio.sample_rate for own in (sounding, sounding + 1))
    outside = (ends <= start_seconds) | (begins >= end_seconds)
    return float(outside.mean()) if len(sounding) else 0.0
