"""What nearly every clip of a system has, which is better told once."""

from __future__ import annotations

from array import array
from collections.abc import Iterator

import numpy as np

from music_eval.core.evidence import Finding
from music_eval.kinds.audio.signal.systems.clip import FEWEST_CLIPS, Clip, share_in_words

_NEARLY_ALL = 0.9
_SAME_SECONDS, _SAME_PEAK_DB = 0.05, 0.02


def _common(values: array[float], within: float) -> tuple[float, str] | None:
    """Return the value that nearly all have, and in words how many that is."""
    if len(values) < FEWEST_CLIPS:
        return None
    middle = float(np.sort(values)[len(values) // 2])
    count = int(np.count_nonzero(np.abs(np.array(values) - middle) <= within))
    return (
        (middle, share_in_words(count, len(values))) if count >= _NEARLY_ALL * len(values) else None
    )


class Habits:
    def __init__(self) -> None:
        self._seconds, self._peaks = array("d"), array("d")
        self._cut = 0

    def add(self, clip: Clip) -> None:
        if clip.seconds:
            self._seconds.append(clip.seconds)
            self._cut += clip.get("temporal_consistency.ending.kind") == "cut"
        if (peak := clip.get("production_quality.loudness.sample_peak_dbfs")) is not None:
            self._peaks.append(peak)

    def findings(self) -> Iterator[Finding]:
        length = _common(self._seconds, _SAME_SECONDS)
        if length and 2 * self._cut >= len(self._seconds):
            message = (
                f"{length[1]} last {length[0]:.2f} s; this fixed length cuts {self._cut:,} of "
                "them off while the music sounds"
            )
            yield Finding("fixed_length", "notice", message)
        if peak := _common(self._peaks, _SAME_PEAK_DB):
            level = round(peak[0], 1) or 0.0  # not -0.0
            message = f"{peak[1]} peak at {level:.1f} dBFS, so they were normalised or limited"
            yield Finding("peak_normalised", "notice", message)
