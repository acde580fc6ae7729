"""Stored samples: how they are laid out, and how they become floats at full scale 1.0."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from music_eval.core import limits
from music_eval.core.errors import InputError

Samples = NDArray[np.floating[Any]]
SampleFormat = Literal["pcm", "float", "ulaw", "alaw"]


@cache
def _g711_levels(law: str) -> NDArray[np.int16]:
    """Return the 16-bit level of each byte under ITU-T G.711."""
    code = np.arange(256) ^ (0xFF if law == "ulaw" else 0x55)
    exponent, mantissa, sign_bit = (code >> 4) & 7, code & 15, code >= 128
    if law == "ulaw":
        level = np.where(sign_bit, -1, 1) * (((8 * mantissa + 132) << exponent) - 132)
    else:
        size = np.where(exponent, ((16 * mantissa + 264) << exponent) // 2, 16 * mantissa + 8)
        level = np.where(sign_bit, 1, -1) * size
    return level.astype(np.int16)


def to_full_scale(numbers: NDArray[Any], scale: float, dtype: DTypeLike) -> Samples:
    """Return stored numbers as new floats at full scale 1.0."""
    samples = numbers.astype(dtype, order="C")
    if scale != 1:
        samples *= scale
    return samples


@dataclass(frozen=True)
class Encoding:
    """One sample's storage. `bits` counts those in use, where fewer than the width holds."""

    format: SampleFormat
    width_bytes: int
    bits: int = 0
    byte_order: Literal["<", ">"] = "<"

    @property
    def exact_dtype(self) -> np.dtype[Any]:
        """The narrowest float that holds every stored value."""
        fits = self.width_bytes <= (4 if self.format == "float" else 3)
        return np.dtype(np.float32 if fits else np.float64)

    @property
    def step(self) -> float:
        """The distance between neighbouring values near full scale; 0 for floats."""
        if self.format == "pcm":
            return 2.0 ** (1 - (self.bits or 8 * self.width_bytes))
        return 0.0 if self.format == "float" else 2.0**-5

    @property
    def largest(self) -> float:
        """The largest positive value that the format can hold; 1.0 for floats."""
        if self.format in ("ulaw", "alaw"):
            return float(_g711_levels(self.format).max()) / 32768
        return 1.0 - self.step

    def decode(self, raw: bytes, channels: int, dtype: DTypeLike) -> Samples:
        """Return interleaved bytes as floats of shape (channels, frames)."""
        return to_full_scale(*self.planar_numbers(raw, channels), dtype)

    def planar_numbers(self, raw: bytes, channels: int) -> tuple[NDArray[Any], float]:
        """Return the numbers as stored, seen as (channels, frames), and what a unit is worth."""
        stored, scale = self._numbers(raw)
        return stored.reshape(-1, channels).T, scale

    def _numbers(self, raw: bytes) -> tuple[NDArray[Any], float]:
        width, order = self.width_bytes, self.byte_order
        if self.format == "float":
            return np.frombuffer(raw, f"{order}f{width}"), 1.0
        if self.format != "pcm":
            return _g711_levels(self.format)[np.frombuffer(raw, np.uint8)], 2.0**-15
        scale = 2.0 ** (1 - 8 * width)
        if width == 1:
            return (np.frombuffer(raw, np.uint8) ^ 0x80).view(np.int8), scale
        if width in (2, 4, 8):
            return np.frombuffer(raw, f"{order}i{width}"), scale
        # Read an odd width as overlapping machine words, then shift the neighbour's bytes out.
        word = 4 if width < 4 else 8
        spare = bytes(word - width)
        padded = spare + raw if order == "<" else raw + spare
        words = np.ndarray((len(raw) // width,), f"{order}i{word}", padded, strides=(width,))
        return words >> (8 * len(spare)), scale


def check_layout(sample_rate: int, channels: int, frames: int = 0) -> None:
    """Refuse audio whose rate, channel count or length is impossible or past our limits."""
    if not 1 <= channels <= limits.AUDIO_CHANNELS:
        raise InputError(f"has {channels} channels; the limit is 1 to {limits.AUDIO_CHANNELS}")
    if not limits.AUDIO_LOWEST_RATE_HZ <= sample_rate <= limits.AUDIO_SAMPLE_RATE_HZ:
        raise InputError(
            f"has a sample rate of {sample_rate} Hz; the limit is "
            f"{limits.AUDIO_LOWEST_RATE_HZ} to {limits.AUDIO_SAMPLE_RATE_HZ} Hz"
        )
    if frames > limits.AUDIO_SECONDS * sample_rate:
        raise InputError(
            f"is longer than the limit of {limits.AUDIO_SECONDS / 3600:g} hours; split it"
        )
