"""Audio as other tools prepare it for their models, oddities included."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from music_eval.core import limits
from music_eval.core.arrays import FloatArray
from music_eval.core.errors import Unmeasurable
from music_eval.core.extras import require
from music_eval.dsp.resample import read_resampled, resample
from music_eval.io.audio import Audio
from music_eval.models.windows import Clip

_AUDIOCRAFT_LUFS = -14
_QUIETEST_RMS = 2e-3  # AudioCraft leaves quieter audio as it is
_CHANNEL_WEIGHTS = (1.0, 1.0, 1.0, 1.41, 1.41)
_GATE_LUFS, _OFFSET_LU = -70, -0.691
_PEAK = 10 ** (-1 / 20)
_FULL_SCALE = 1 << 15
# More than the 26 samples, at the lower rate, that the julius kernel reaches.
_REACH = 32


def _frames(audio: Audio, name: str, seconds: float) -> int:
    frames = min(audio.frames, seconds * audio.sample_rate)
    if frames > limits.RECIPE_AUDIO_SECONDS * audio.sample_rate:
        raise Unmeasurable(
            f"the {name} is over {limits.RECIPE_AUDIO_SECONDS // 60} minutes long, the limit of a "
            "recipe that holds a whole file in memory"
        )
    return round(frames)


def _whole_mono(audio: Audio, name: str, seconds: float = math.inf) -> Clip:
    mono = read_resampled(audio, audio.sample_rate, 0, _frames(audio, name, seconds), mono=True)[0]
    return np.array(mono, np.float32)


def _k_filters(rate: int) -> Iterator[tuple[list[float], list[float]]]:
    """Yield torchaudio's K-weighting: a shelf and a high-pass from the Audio EQ Cookbook."""
    angle, gain = 2 * math.pi * 1500 / rate, 10 ** (4 / 40)
    slope, cosine = math.sqrt(2 * gain) * math.sin(angle), math.cos(angle)
    zeros, poles = (gain + 1 + sign * (gain - 1) * cosine for sign in (1, -1))
    yield (
        [
            gain * (zeros + slope),
            -2 * gain * (gain - 1 + (gain + 1) * cosine),
            gain * (zeros - slope),
        ],
        [poles + slope, 2 * (gain - 1 - (gain + 1) * cosine), poles - slope],
    )
    angle = 2 * math.pi * 38 / rate
    sine, cosine = math.sin(angle), math.cos(angle)
    yield [(1 + cosine) / 2, -1 - cosine, (1 + cosine) / 2], [1 + sine, -2 * cosine, 1 - sine]


def torchaudio_lufs(channels: NDArray[np.floating], rate: int) -> float:
    """Return loudness as torchaudio measures it, which clips what each of its filters gives."""
    signal = require("scipy.signal", "clap", "the recipe audiocraft")
    block = round(0.4 * rate)
    if channels.shape[1] < block or len(channels) > len(_CHANNEL_WEIGHTS):
        raise Unmeasurable("AudioCraft sets the loudness, which needs 0.4 s and at most 5 channels")
    starts = np.arange(0, channels.shape[1] - block + 1, round(block / 4))
    powers = np.zeros(len(starts))
    for weight, channel in zip(_CHANNEL_WEIGHTS, channels, strict=False):
        weighted = channel
        for numerator, denominator in _k_filters(rate):
            weighted = signal.lfilter(numerator, denominator, weighted).clip(-1, 1)
        energy = np.concatenate([[0], np.cumsum(np.square(weighted))])
        powers += weight * (energy[starts + block] - energy[starts]) / block
    audible = powers[powers > 10 ** ((_GATE_LUFS - _OFFSET_LU) / 10)]
    if not len(audible):
        raise Unmeasurable("the audio is too quiet for AudioCraft to set its loudness")
    return _OFFSET_LU + 10 * math.log10(audible[audible > audible.mean() / 10].mean())


def _levelled_mono(audio: Audio, name: str, seconds: float) -> Clip:
    channels = audio.read_padded(0, _frames(audio, name, seconds), dtype=np.float32)
    if math.sqrt(np.square(channels).mean(dtype=np.float64)) >= _QUIETEST_RMS:
        gain_db = _AUDIOCRAFT_LUFS - torchaudio_lufs(channels, audio.sample_rate)
        channels = channels * 10 ** (gain_db / 20)
    return np.array(channels.clip(-1, 1).mean(axis=0), np.float32)


def as_audiocraft(audio: Audio, rate: int, *, generated: bool, seconds: float = math.inf) -> Clip:
    """Return the first `seconds` in mono, resampled as julius does.

    That holds the first and last samples beyond the ends, and rounds the length down. MusicGen's
    solver first brings `generated` audio, but not the reference, to −14 LUFS, and clips it.
    """
    if generated:
        mono = _levelled_mono(audio, "audio", seconds)
    else:
        mono = _whole_mono(audio, "reference", seconds)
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
