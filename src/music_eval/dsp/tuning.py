"""The distance of the music from equal temperament at 440 Hz, and how far that wanders."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray
from music_eval.dsp.summaries import percentiles
from music_eval.dsp.temporal import Timeline

_CENTS_PER_RADIAN = 100 / (2 * np.pi)
_STRETCHES = 12
_FEWEST_WINDOWS = 6
_FEWEST_STRETCHES = 4
# Noise stays under the first of these; notes that follow no one scale stay under the second.
_LEAST_PITCH, _LEAST_AGREEMENT = 0.1, 0.7
_RANGE_SHARES = (0.03, 0.97)
# Notes under loud drums are fainter, and are believed only where they follow a straight line.
_FAINTEST_PITCH, _LEAST_STRAIGHTNESS = 0.06, 0.95


@dataclass(frozen=True)
class Drift:
    """The range of the tuning, between the times at which it is lowest and highest."""

    cents: float
    rises: bool
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class Tuning:
    """`cents` follows the clear notes at `seconds`, and may pass 50 as it drifts.

    `steady_drift` is there if the tuning moves along a straight line. It is then truer than
    `drift`, which leaves out half a stretch at either end.
    `followed_share` is the share of the audio's stretches on which the truer of the two rests.
    """

    offset_cents: float
    seconds: FloatArray
    cents: FloatArray
    followed_share: float
    steady_drift: Drift | None = None

    @property
    def drift(self) -> Drift | None:
        """None where too little of the audio is pitched to follow it."""
        if len(self.cents) < _FEWEST_STRETCHES:
            return None
        low, high = percentiles(self.cents, _RANGE_SHARES)
        lowest, highest = self.seconds[[self.cents.argmin(), self.cents.argmax()]].tolist()
        return Drift(high - low, lowest < highest, min(lowest, highest), max(lowest, highest))


def _track(means: NDArray[np.complex128]) -> FloatArray:
    return np.unwrap(np.angle(means)) * _CENTS_PER_RADIAN


def _steady_drift(seconds: FloatArray, cents: FloatArray, stretch_seconds: float) -> Drift | None:
    """Return a drift along a straight line, carried on to the outer ends of its stretches.

    Stretches overlap, so any track looks straight until it spans two of them.
    """
    if len(cents) < _FEWEST_STRETCHES or (span := seconds[-1] - seconds[0]) < 2 * stretch_seconds:
        return None
    times, heights = seconds - seconds.mean(), cents - cents.mean()
    rise = float(times @ heights)
    if abs(rise) <= _LEAST_STRAIGHTNESS * np.linalg.norm(times) * np.linalg.norm(heights):
        return None
    return Drift(
        float(np.ptp(cents) * (1 + stretch_seconds / span)),
        rise > 0,
        max(0.0, float(seconds[0] - stretch_seconds / 2)),
        float(seconds[-1] + stretch_seconds / 2),
    )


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
    agree = np.abs(means) > _LEAST_AGREEMENT * np.abs(stretches).mean(axis=1)
    clear, faint = (agree & (np.abs(means) > least) for least in (_LEAST_PITCH, _FAINTEST_PITCH))
    starts, ends = timeline.start_seconds[firsts], timeline.end_seconds[firsts + length - 1]
    seconds = (starts + ends) / 2
    steady = _steady_drift(seconds[faint], _track(means[faint]), float((ends - starts).min()))
    if not (steady or clear.any()):
        return None
    return Tuning(
        float(np.angle(means[clear if clear.any() else faint].sum())) * _CENTS_PER_RADIAN,
        seconds[clear],
        _track(means[clear]),
        float((faint if steady else clear).mean()),
        steady,
    )
