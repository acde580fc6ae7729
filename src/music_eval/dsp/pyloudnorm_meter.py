"""pyloudnorm's loudness and scipy's true peak, to reproduce figures published with them."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.extras import require
from music_eval.dsp.loudness import Loudness
from music_eval.io.audio import Audio

_NEEDED_BY = "production_quality.meter=pyloudnorm"


def with_pyloudnorm_figures(ours: Loudness, audio: Audio) -> Loudness:
    """Return `ours` with pyloudnorm's integrated loudness and range. Holds all audio in memory."""
    meter = require("pyloudnorm", "production", _NEEDED_BY).Meter
    reasons = dict(ours.reasons)

    def figure(name: str, measure: Callable[[Any], float]) -> float | None:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                value = float(measure(np.array(audio.samples)))
        except ValueError as error:
            reasons[name] = f"pyloudnorm: {error}"
            return None
        reasons[name] = "pyloudnorm finds no window above its gate"
        return value if math.isfinite(value) else None

    return replace(
        ours,
        integrated_lufs=figure("integrated_lufs", meter(audio.sample_rate).integrated_loudness),
        loudness_range_lu=figure("loudness_range_lu", meter(audio.sample_rate).loudness_range),
        reasons=reasons,
    )


def polyphase_true_peaks(audio: Audio) -> FloatArray:
    """Return each channel's peak after scipy's 4× polyphase upsampling."""
    resample = require("scipy.signal", "production", _NEEDED_BY).resample_poly
    return np.array([np.abs(resample(channel, 4, 1)).max() for channel in audio.samples.T])
