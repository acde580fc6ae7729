"""The distance of the music from equal temperament at 440 Hz, and how far that wanders."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.dsp.repetition import percentiles
from music_eval.dsp.temporal import Timeline
from music_eval.dsp.units import FloatArray

_CENTS_PER_RADIAN = 100 / (2 * np.pi)
_STRETCHES = 12
_FEWEST_WINDOWS = 6
_FEWEST_STRETCHES = 4
# Noise stays under the first of these; notes that follow no one scale stay under the second.
_LEAST_PITCH, _LEAST_AGREEMENT = 0.1, 0.7
_RANGE_SHARES = (0.03, 0.97)


@dataclass(frozen=True)
class Drift:
    """The range of the tuning, between the times at which it is lowest and highest."""

    cents: float
    rises: bool
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Tuning:
    """`cents` follows the tuning at `seconds`, and may pass 50 as it drifts."""

    offset_cents: float
    seconds: FloatArray
    cents: FloatArray

    @property
    def drift(self) -> Drift | None:
        """None where too little of the audio is pitched to follow it."""
        if len(self.cents) < _FEWEST_STRETCHES:
            return None
        low, high = percentiles(self.cents, _RANGE_SHARES)
        lowest, highest = self.seconds[[self.cents.argmin(), self.cents.argmax()]].tolist()
        return Drift(high - low, lowest < highest, min(lowest, highest), max(lowest, highest))


def measure_tuning(timeline: Timeline, without: tuple[float, float] | None = None) -> Tuning | None:
    """Return the tuning over stretches of a twelfth of the audio, or 7 s; None without pitch.

    A change of key by whole semitones is no drift. Windows that touch the span of seconds
    `without` count as unpitched.
    """
    count, windows = len(timeline.tuning), timeline.tuning
    if without:
        touch = (timeline.end_seconds >= without[0]) & (timeline.start_seconds <= without[1])
        windows = np.where(touch, 0, windows)
    length = min(count, max(_FEWEST_WINDOWS, count // _STRETCHES))
    firsts = np.arange(0, count - length + 1, max(1, length // 4))
    stretches = windows[firsts[:, None] + np.arange(length)]
    means = stretches.mean(axis=1)
    least = np.maximum(_LEAST_PITCH, _LEAST_AGREEMENT * np.abs(stretches).mean(axis=1))
    pitched = np.abs(means) > least
    if not pitched.any():
        return None
    seconds = (timeline.start_seconds[firsts] + timeline.end_seconds[firsts + length - 1]) / 2
    return Tuning(
        float(np.angle(means[pitched].sum())) * _CENTS_PER_RADIAN,
        seconds[pitched],
        np.unwrap(np.angle(means[pitched])) * _CENTS_PER_RADIAN,
    )
