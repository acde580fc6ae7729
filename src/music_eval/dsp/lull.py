"""Music that falls far under its own level for seconds, and may never come back."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.dsp.survey import BLOCK_HOP_SECONDS, BLOCK_SECONDS, Survey
from music_eval.dsp.windows import true_runs

FALL_DB = 20.0
_LOUD_SHARE = 0.9


@dataclass(frozen=True)
class Lull:
    """`returns` unless it lasts to the end of the audio. `depth_db` is under the loud level."""

    start_seconds: float
    end_seconds: float
    returns: bool
    depth_db: float

    @property
    def seconds(self) -> float:
        return self.end_seconds - self.start_seconds


def find_lulls(survey: Survey) -> list[Lull]:
    """Return the stretches 20 dB under the loud level. A soft opening has fallen from nothing."""
    levels = survey.block_dbfs
    loud = max(np.sort(levels)[int(_LOUD_SHARE * len(levels))], survey.typical_dbfs)
    return [
        Lull(
            first * BLOCK_HOP_SECONDS,
            (last - 1) * BLOCK_HOP_SECONDS + BLOCK_SECONDS,
            last < len(levels),
            float(loud - np.sort(levels[first:last])[(last - first) // 2]),
        )
        for first, last in np.column_stack(true_runs(levels <= loud - FALL_DB)).tolist()
        if first
    ]
