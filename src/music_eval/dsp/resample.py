"""The one resampler: a polyphase windowed sinc, for whole arrays or any stretch of a file.

``best`` is a Kaiser sinc, flat to 91 % of the lower Nyquist frequency and 120 dB down beyond it.
``torchaudio`` is the short Hann sinc that is torchaudio's default, for models trained on it.
``fadtk`` is torchaudio's Kaiser sinc with fadtk's settings, and ``julius`` is the Hann sinc of that
package, which AudioCraft uses. The signal is zero beyond its ends, and no delay is added.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

Kernel = Literal["best", "torchaudio", "fadtk", "julius"]

# (cutoff as a share of the lower Nyquist frequency, zero crossings on each side)
_SHAPES: dict[str, tuple[float, int]] = {
    "best": (0.9565, 90),
    "torchaudio": (0.99, 6),
    "fadtk": (0.9475937167399596, 64),
    "julius": (0.945, 24),
}
_KAISER_BETAS = {"best": 12.8, "fadtk": 14.769656459379492}
# Neighbouring outputs share most of their input, so this many come from one matrix product.
_GROUP = 64
_STEP_FRAMES = 1 << 17


@cache
def _kaiser_table(beta: float) -> tuple[FloatArray, FloatArray]:
    positions = np.linspace(0.0, 1.0, 1 << 14)
    return positions, np.i0(beta * np.sqrt(1 - positions**2)) / np.i0(beta)


@lru_cache(maxsize=64)
def _taps(kernel: str, up: int, down: int, first: int) -> tuple[int, FloatArray]:
    """Return (first input frame, weights (inputs, outputs)) for the group from `first` on."""
    share, crossings = _SHAPES[kernel]
    cutoff = share * min(1.0, up / down)
    centres = np.arange(first, min(first + _GROUP, up)) * down / up
    begin = math.ceil(centres[0] - crossings / cutoff)
    inputs = np.arange(begin, math.floor(centres[-1] + crossings / cutoff) + 1)
    distance = cutoff * (inputs[:, None] - centres)
    position = np.abs(distance) / crossings
    if kernel in _KAISER_BETAS:
        window = np.interp(position, *_kaiser_table(_KAISER_BETAS[kernel]))
    else:
        window = np.cos(np.pi / 2 * position) ** 2
    return begin, np.where(position < 1, cutoff * np.sinc(distance) * window, 0.0)


def resampled_frames(frames: int, from_rate: int, to_rate: int) -> int:
    """Return the length after resampling, rounded up."""
    return -(-frames * to_rate // from_rate)


def _convert(
    read: Callable[[int, int], Samples], out: Samples, start: int, up: int, down: int, kernel: str
) -> None:
    """Fill `out` with the output from frame `start` on. `read` pads beyond the signal's ends."""
    common = math.gcd(up, down)
    repeats = max(1, _GROUP * common // up)
    up, down = up // common * repeats, down // common * repeats
    share, crossings = _SHAPES[kernel]
    reach = math.ceil(crossings / (share * min(1.0, up / down))) + 1
    stop = start + out.shape[1]
    end_period = -(-stop // up)
    periods_per_step = max(1, _STEP_FRAMES // max(up, down))
    for period in range(start // up, end_period, periods_per_step):
        count = min(periods_per_step, end_period - period)
        source = read(period * down - reach, (period + count) * down + reach)
        block = np.empty((len(out), count, up))
        for first in range(0, up, _GROUP):
            begin, weights = _taps(kernel, up, down, first)
            rows = sliding_window_view(source[:, reach + begin :], len(weights), axis=1)
            inputs = np.ascontiguousarray(rows[:, : count * down : down], np.float64)
            block[:, :, first : first + _GROUP] = inputs @ weights
        low, high = max(start, period * up), min(stop, (period + count) * up)
        made = block.reshape(len(out), -1)
        out[:, low - start : high - start] = made[:, low - period * up : high - period * up]


def resample(samples: Samples, from_rate: int, to_rate: int, kernel: Kernel = "best") -> Samples:
    """Return samples of shape (channels, frames) at another rate; themselves at the same rate."""
    if from_rate == to_rate:
        return samples
    channels, frames = samples.shape

    def read(start: int, stop: int) -> Samples:
        inside = samples[:, max(start, 0) : stop]
        lead = max(0, -start)
        return np.pad(inside, ((0, 0), (lead, stop - start - lead - inside.shape[1])))

    length = resampled_frames(frames, from_rate, to_rate)
    out = np.empty((channels, length), np.result_type(samples.dtype, np.float32))
    _convert(read, out, 0, to_rate, from_rate, kernel)
    return out


def read_resampled(
    audio: Audio,
    rate: int,
    start: int = 0,
    stop: int | None = None,
    *,
    mono: bool = False,
    kernel: Kernel = "best",
) -> Samples:
    """Return frames [start, stop) of the audio at `rate`, as if all of it had been resampled.

    Parameters
    ----------
    audio : what `open_audio` or `measurable_audio` returned
    rate : the sample rate wanted, in hertz
    start, stop : frames at `rate`, which are cut to the audio's length
    mono : take the mean of the channels
    kernel : ``"best"``, or the name of a library whose filter a published recipe needs

    Returns
    -------
    Samples of shape (channels, frames), or (1, frames) with `mono`.

    Raises
    ------
    InputError : the file can no longer be read
    """
    frames = resampled_frames(audio.frames, audio.sample_rate, rate)
    start = min(max(start, 0), frames)
    stop = frames if stop is None else min(max(stop, start), frames)

    def read(first: int, last: int) -> Samples:
        block = audio.read_padded(first, last)
        return block.mean(axis=0, keepdims=True) if mono else block

    if rate == audio.sample_rate:
        return read(start, stop)
    out = np.empty((1 if mono else audio.channels, stop - start), audio.dtype)
    _convert(read, out, start, rate, audio.sample_rate, kernel)
    return out


def read_mono(audio: Audio, rate: int) -> NDArray[np.float32]:
    """Return the channels' mean at `rate`, as a writable copy that a model's library may keep."""
    return np.array(read_resampled(audio, rate, mono=True)[0], np.float32)
