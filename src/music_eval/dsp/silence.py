"""Silent windows and gaps, in all channels at once and in each alone.

A written rest and a lost buffer look the same here; `interruptions` tells them apart.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.dsp.survey import Survey
from music_eval.dsp.units import EPSILON, amplitude_of, power_decibels
from music_eval.dsp.windows import true_runs, window_bounds
from music_eval.io.audio import Audio

# In a fade one channel crosses the threshold a little before the other; a lost one is far below.
_CHANNEL_CONTRAST_DB = 30.0

Gap = tuple[int, int]


@dataclass(frozen=True)
class Silence:
    """Gaps are (first frame, frame after the last); lists hold those of the minimum length."""

    silent_window_ratio: float
    leading_frames: int
    trailing_frames: int
    longest_inner_frames: int
    gaps: list[Gap]
    channel_gaps: list[list[Gap]]

    @property
    def longest_gap_frames(self) -> int:
        return max(self.leading_frames, self.trailing_frames, self.longest_inner_frames)


def _exact_gap(audio: Audio, gap: Gap, reach: int, loud: float, channels: slice) -> Gap:
    """Move a gap's edges to the nearest loud samples within `reach` frames on either side."""
    start, stop = gap

    def loud_frames(first: int) -> IntArray:
        block = audio.read(first, first + reach, dtype=np.float64)[channels]
        return first + np.flatnonzero((np.abs(block) > loud).any(axis=0))

    before = loud_frames(start - reach) if start else np.zeros(0, np.int64)
    after = loud_frames(stop)
    return int(before[-1]) + 1 if len(before) else start, int(after[0]) if len(after) else stop


def _channel_gaps(audio: Audio, survey: Survey, floor_db: float, least: float) -> list[list[Gap]]:
    starts, stops = window_bounds(audio.frames, survey.frame_length)
    levels_db = power_decibels(survey.frame_power)
    loudest = levels_db.max(axis=0)
    found = []
    for channel, level in enumerate(levels_db):
        silent = level <= floor_db
        alone = silent & (loudest > floor_db) & (loudest - level >= _CHANNEL_CONTRAST_DB)
        alone_before = np.concatenate([[0], np.cumsum(alone * (stops - starts))])
        first, last = true_runs(silent)
        alone_frames = alone_before[last] - alone_before[first]
        slack = 2 * survey.frame_length
        keep = (alone_frames > 0) & (alone_frames + slack >= least)
        only = slice(channel, channel + 1)
        rough = np.column_stack([starts[first[keep]], stops[last[keep] - 1]]).tolist()
        gaps = [
            _exact_gap(audio, gap, survey.frame_length, amplitude_of(floor_db), only)
            for gap in rough
        ]
        found.append([(start, stop) for start, stop in gaps if stop - start >= least])
    return found


def find_silence(
    audio: Audio, survey: Survey, *, floor_dbfs: float, minimum_seconds: float
) -> Silence:
    """Return where non-empty audio is silent, with edges exact to one frame.

    Parameters
    ----------
    floor_dbfs : a window is silent when its RMS over all channels is at most this
    minimum_seconds : shorter gaps are not listed, but still count as the longest
    """
    starts, stops = window_bounds(audio.frames, survey.frame_length)
    first, last = true_runs(power_decibels(survey.frame_power.mean(axis=0)) <= floor_dbfs)
    rough = np.column_stack([starts[first], stops[last - 1]])
    lengths = rough[:, 1] - rough[:, 0]
    inner = (first > 0) & (last < len(starts))
    least = (minimum_seconds - EPSILON) * audio.sample_rate
    slack = 2 * survey.frame_length
    matter = ~inner | (lengths + slack >= min(least, lengths[inner].max(initial=0)))
    gaps = [
        _exact_gap(audio, gap, survey.frame_length, amplitude_of(floor_dbfs), slice(None))
        for gap in rough[matter].tolist()
    ]
    inside = [stop - start for start, stop in gaps if start and stop < audio.frames]
    return Silence(
        silent_window_ratio=float((survey.window_dbfs <= floor_dbfs).mean()),
        leading_frames=sum(stop for start, stop in gaps if not start),
        trailing_frames=sum(stop - start for start, stop in gaps if stop == audio.frames),
        longest_inner_frames=max(inside, default=0),
        gaps=[(start, stop) for start, stop in gaps if stop - start >= least],
        channel_gaps=_channel_gaps(audio, survey, floor_dbfs, least),
    )
