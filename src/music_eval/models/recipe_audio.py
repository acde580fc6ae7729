"""Audio as other tools prepare it for their models, oddities included."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from music_eval.core import limits
from music_eval.core.arrays import FloatArray
from music_eval.core.errors import Unmeasurable
from music_eval.core.extras import require
from music_eval.dsp.resample import read_resampled, resample
from music_eval.io.audio import Audio
from music_eval.models.windows import Clip

_PEAK = 10 ** (-1 / 20)
_FULL_SCALE = 1 << 15
# More than the 26 samples, at the lower rate, that the julius kernel reaches.
_REACH = 32


def _whole_mono(audio: Audio, name: str, seconds: float = math.inf) -> Clip:
    frames = min(audio.frames, seconds * audio.sample_rate)
    if frames > limits.RECIPE_AUDIO_SECONDS * audio.sample_rate:
        raise Unmeasurable(
            f"the {name} is over {limits.RECIPE_AUDIO_SECONDS // 60} minutes long, the limit of a "
            "recipe that holds a whole file in memory"
        )
    mono = read_resampled(audio, audio.sample_rate, 0, round(frames), mono=True)[0]
    return np.array(mono, np.float32)


def as_audiocraft(audio: Audio, rate: int, name: str = "audio", seconds: float = math.inf) -> Clip:
    """Return the first `seconds` in mono, resampled as julius does.

    That holds the first and last samples beyond the ends, and rounds the length down.
    """
    mono = _whole_mono(audio, name, seconds)
    common = math.gcd(audio.sample_rate, rate)
    down, up = audio.sample_rate // common, rate // common
    periods = math.ceil(_REACH / min(down, up))
    held = np.pad(mono, periods * down, mode="edge")
    converted = resample(held[None], audio.sample_rate, rate, "julius")[0]
    return np.array(converted[periods * up :][: len(mono) * up // down], np.float32)


def as_stable_audio(audio: Audio, rate: int, extra: str, name: str = "audio") -> FloatArray:
    """Return mono as ``librosa.load`` gives it, with its peak at −1 dBFS."""
    mono = _whole_mono(audio, name)
    if rate != audio.sample_rate:
        length = math.ceil(len(mono) * (rate / audio.sample_rate))
        soxr = require("soxr", extra, "the recipe stable-audio")
        mono = soxr.resample(mono, audio.sample_rate, rate, "HQ")[:length]
        mono = np.pad(mono, (0, length - len(mono)))
    if not mono.any():
        raise Unmeasurable(f"the {name} is silent in mono, so its peak cannot be set to −1 dBFS")
    return mono.astype(np.float64) * (_PEAK / float(np.abs(mono).max()))


def as_fadtk(audio: Audio, rate: int, start: int, stop: int) -> FloatArray:
    """Return a span in mono as fadtk reads it back from the 16-bit file that it writes."""
    mono = read_resampled(audio, rate, start, stop, mono=True, kernel="fadtk")[0]
    # libsndfile rounds to 32 bits, and then drops the lower 16.
    steps = np.floor(np.rint(mono.astype(np.float64) * _FULL_SCALE * 65536) / 65536)
    return np.clip(steps, -_FULL_SCALE, _FULL_SCALE - 1) / _FULL_SCALE


def truncated_to_16_bits(samples: NDArray[np.floating]) -> Clip:
    """Return samples as LAION's package quantises them: towards zero, in steps of 1 / 32767."""
    steps = (np.clip(samples, -1, 1) * (_FULL_SCALE - 1)).astype(np.int16)
    return (steps / (_FULL_SCALE - 1)).astype(np.float32)
