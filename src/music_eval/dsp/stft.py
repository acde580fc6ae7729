"""Short-time magnitude spectra of two aligned signals, a few frames at a time."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import DTypeLike

from music_eval.dsp.windows import periodic_hann
from music_eval.io.audio import SINGLE_PRECISION_PEAK, Audio
from music_eval.io.pcm import Samples

# Enough to hide the cost of each call into numpy, and few enough to stay in the processor's cache.
_SAMPLES_AT_ONCE = 1 << 17
_READ_FRAMES = 1 << 16


@dataclass(frozen=True)
class Pair:
    """Frames [start, stop) of a reference, and the candidate's frames `lag` later.

    Both have one rate and channel count. The candidate is silent beyond its ends.
    """

    candidate: Audio
    reference: Audio
    start: int
    stop: int
    lag: int = 0

    @property
    def frames(self) -> int:
        return self.stop - self.start

    @property
    def dtype(self) -> DTypeLike:
        """Single precision, in which the published implementations work, unless that overflows."""
        peak = max(self.candidate.scan.finite_peak, self.reference.scan.finite_peak)
        return np.float32 if peak <= SINGLE_PRECISION_PEAK else np.float64

    def read(self, first: int, last: int, dtype: DTypeLike, *, reflect: bool) -> Samples:
        """Return (candidate and reference, channels, frames), counting frames from `start`.

        What lies outside the pair is its mirror image, or else silence.
        """
        before, after = max(0, -first), max(0, last - self.frames)
        # A mirror image may reach further in than what was asked for.
        low = max(0, min(first, self.frames - 1 - after))
        high = min(self.frames, max(last, before + 1))
        begin, end = self.start + low, self.start + high
        ours = self.candidate.read_padded(begin + self.lag, end + self.lag, dtype=dtype)
        both = np.stack([ours, self.reference.read(begin, end, dtype=dtype)])
        if before or after:
            widths = (0, 0), (0, 0), (before, after)
            both = np.pad(both, widths, "reflect") if reflect else np.pad(both, widths)
        return both[..., first - low + before :][..., : last - first]


@dataclass(frozen=True)
class Resolution:
    """An FFT's size, the hop, and the length of the periodic Hann window centred in it."""

    size: int
    hop: int
    window: int

    @classmethod
    def quarter_hop(cls, size: int) -> Resolution:
        return cls(size, size // 4, size)

    def count(self, frames: int) -> int:
        """Return how many centred spectra a signal has."""
        return 1 + (frames - self.size % 2) // self.hop


def magnitudes(
    pair: Pair,
    resolution: Resolution,
    *,
    dtype: DTypeLike | None = None,
    reflect: bool = True,
    mono: bool = False,
    only_differences: bool = False,
) -> Iterator[Samples]:
    """Yield |STFT| in order, as (candidate and reference, channels, spectra, bins).

    Spectrum k is centred on frame k × hop. With `mono`, the one channel is the mean of all.
    With `only_differences`, a stretch in which the two sides are equal may come as silence.
    """
    size, hop, length = resolution.size, resolution.hop, resolution.window
    dtype = dtype or pair.dtype
    channels = 1 if mono else pair.reference.channels
    # numpy stays in single precision only if it divides by the size, so the window undoes that.
    window = (size * periodic_hann(length)).astype(dtype)
    lead = size // 2 - (size - length) // 2
    at_once = max(1, _SAMPLES_AT_ONCE // (2 * channels * size))
    per_read = at_once * max(1, _READ_FRAMES // (channels * at_once * hop))
    # Where the window stands among the zeros changes only the phase.
    tapered = np.zeros((2, channels, at_once, size), dtype)
    count = resolution.count(pair.frames)
    for first in range(0, count, per_read):
        spectra, begin = min(per_read, count - first), first * hop - lead
        samples = pair.read(begin, begin + (spectra - 1) * hop + length, dtype, reflect=reflect)
        if mono:
            samples = samples.mean(axis=1, keepdims=True)
        if only_differences and np.array_equal(*samples):
            yield np.zeros((2, channels, spectra, size // 2 + 1), dtype)
            continue
        segments = sliding_window_view(samples, length, axis=2)[:, :, ::hop]
        for at in range(0, spectra, at_once):
            part = tapered[:, :, : spectra - at]
            np.multiply(segments[:, :, at : at + at_once], window, out=part[..., :length])
            yield np.abs(np.fft.rfft(part, norm="forward"))
