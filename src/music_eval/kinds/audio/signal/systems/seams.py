"""A second at which most clips of a system change, click or drop out."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from music_eval.core.evidence import Finding
from music_eval.core.wording import joined
from music_eval.dsp.windows import true_runs
from music_eval.kinds.audio.signal.systems.clip import FEWEST_CLIPS, Clip, share_in_words

_CELL_SECONDS = 0.05
# A change is placed to within a step of the spectrum, which is this many frames.
_CHANGE_SECONDS, _STEP_FRAMES = 0.15, 4096
_LEAST_SHARE = 0.5
_FALSE_ALARM_RATE, _LEAST_RATE = 0.002, 0.02
_MOST_NAMED = 4


@dataclass(frozen=True)
class _Seam:
    seconds: float
    count: int
    total: int


def _chance_of(count: int, total: int, rate: float) -> float:
    """Return Chernoff's bound on so many of these clips agreeing by accident."""
    share = count / total
    if share <= rate:
        return 1.0
    rest = (1 - share) * math.log((1 - share) / (1 - rate)) if count < total else 0.0
    return math.exp(-total * (share * math.log(share / rate) + rest))


class _Votes:
    """For each moment, how many clips have an event near it, and how many last that long."""

    def __init__(self) -> None:
        self._near: Counter[int] = Counter()
        self._ends: Counter[int] = Counter()
        self._width = 1

    def add(self, times: Iterable[float], seconds: float, reach_seconds: float) -> None:
        reach, end = round(reach_seconds / _CELL_SECONDS), round(seconds / _CELL_SECONDS)
        cells = [round(at / _CELL_SECONDS) for at in times]
        self._near.update(
            {min(max(at + step, 0), end) for at in cells for step in range(-reach, reach + 1)}
        )
        self._ends[end] += 1
        self._width = max(self._width, 2 * reach + 1)

    def seams(self) -> Iterator[_Seam]:
        if not self._near:
            return
        near, ends = np.zeros((2, max(self._ends) + 1), np.int64)
        near[list(self._near)] = list(self._near.values())
        ends[list(self._ends)] = list(self._ends.values())
        lasting = np.cumsum(ends[::-1])[::-1]
        most = (lasting >= FEWEST_CLIPS) & (near >= _LEAST_SHARE * lasting)
        for first, last in np.column_stack(true_runs(most)).tolist():
            tops = first + np.flatnonzero(near[first:last] == near[first:last].max())
            count, total = int(near[tops[0]]), int(lasting[tops[0]])
            elsewhere = (near.sum() - near[first:last].sum()) / lasting.sum()
            chance = _chance_of(count, total, max(elsewhere, _LEAST_RATE))
            if chance * len(near) / self._width <= _FALSE_ALARM_RATE:
                yield _Seam(float(tops.mean()) * _CELL_SECONDS, count, total)


class Seams:
    def __init__(self) -> None:
        self._changes, self._breaks = _Votes(), _Votes()

    def add(self, clip: Clip) -> None:
        if not clip.seconds:
            return
        changes = clip.get("temporal_consistency.largest_changes_seconds")
        if changes is not None:
            step = _STEP_FRAMES / (clip.get("integrity.sample_rate") or math.inf)
            self._changes.add(changes, clip.seconds, max(_CHANGE_SECONDS, step))
        clicks = [row["at_seconds"] for row in clip.get("production_quality.clicks.events") or ()]
        holes = [row["start_seconds"] for row in clip.get("integrity.interruptions") or ()]
        # What every clip has at its very end is a burst or a cut, and is told of as that.
        inner = [at for at in (*clicks, *holes) if 0.1 < at < clip.seconds - 0.1]
        self._breaks.add(inner, clip.seconds, _CELL_SECONDS)

    def findings(self) -> Iterator[Finding]:
        breaks = list(self._breaks.seams())
        changes = [
            seam
            for seam in self._changes.seams()
            if all(abs(seam.seconds - other.seconds) > 1 for other in breaks)
        ]
        for what, seams in (("click or drop out", breaks), ("change abruptly", changes)):
            if seams:
                worst = max(seams, key=lambda seam: seam.count / seam.total)
                others = [f"{seam.seconds:.1f} s" for seam in seams if seam is not worst]
                if len(others) > _MOST_NAMED:
                    others[_MOST_NAMED - 1 :] = [f"{len(others) - _MOST_NAMED + 1} other times"]
                message = (
                    f"{share_in_words(worst.count, worst.total)} {what} at {worst.seconds:.1f} s"
                    f"{f', and most also at {joined(others)}' if others else ''}, as where pieces "
                    "are joined"
                )
                yield Finding(
                    "shared_seam", "warning", message, start_seconds=round(worst.seconds, 2)
                )
