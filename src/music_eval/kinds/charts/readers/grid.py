"""Where a song's bars lie in time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from music_eval.core import limits
from music_eval.core.arrays import FloatArray
from music_eval.core.errors import InputError, quoted
from music_eval.core.json_input import is_number


@dataclass(frozen=True, eq=False)
class Grid:
    """Bars, and how a fraction of each maps to seconds.

    Attributes
    ----------
    pieces : rows of (bar index + fraction, its time, seconds a whole bar would last), in order;
        every bar starts one, and so does each tempo change or delay inside it
    meters : per bar, (numerator, denominator)
    ends : per bar, the time past which it has no anchors
    downbeats : the bar lines, for phrases and per-bar measures
    tempos : rows of (time, bpm from then on); empty when the source states none
    """

    pieces: FloatArray
    meters: FloatArray
    ends: FloatArray
    downbeats: FloatArray
    tempos: FloatArray
    bar_seconds: float
    bpm: float | None = None
    source: str = "authored"

    def times(self, bars: NDArray[np.intp], fractions: FloatArray) -> FloatArray:
        """Return the time of each fraction of a bar; NaN where the bar is cut short before it."""
        inside = bars + np.minimum(fractions + 1e-9, 1 - 1e-9)
        position, time, length = self.pieces[self.pieces[:, 0].searchsorted(inside) - 1].T
        found = time + (bars - position + fractions) * length
        return np.where(found <= self.ends[bars] + 1e-6, found, np.nan)

    def beats_at(self, times: FloatArray) -> FloatArray:
        """Return quarter notes since the first tempo; there must be one."""
        starts, rates = np.maximum.accumulate(self.tempos[:, 0]), self.tempos[:, 1] / 60
        elapsed = np.concatenate([[0.0], np.cumsum(np.diff(starts) * rates[:-1])])
        at = np.maximum(starts.searchsorted(times, "right") - 1, 0)
        return elapsed[at] + (times - starts[at]) * rates[at]

    def beats_per_bar(self, bpm: float | None) -> int:
        beats = round(self.bar_seconds * (self.bpm or bpm or 0) / 60)
        return beats if 2 <= beats <= 12 else 4

    def shifted(self, seconds: float) -> Grid:
        """Return the grid this much later, on whole nanoseconds."""
        pieces, tempos = self.pieces.copy(), self.tempos.copy()
        pieces[:, 1], pieces[:, 2] = (pieces[:, 1] + seconds).round(9), pieces[:, 2].round(9)
        tempos[:, 0] = (tempos[:, 0] + seconds).round(9)
        ends, downbeats = ((times + seconds).round(9) for times in (self.ends, self.downbeats))
        return replace(self, pieces=pieces, tempos=tempos, ends=ends, downbeats=downbeats)

    def to_data(self) -> dict[str, Any]:
        """Return the grid as native JSON, which has no place for changes inside a bar."""
        firsts = self.pieces[self.pieces[:, 0] % 1 == 0].tolist()
        segments = [
            {
                "timestamp": time,
                "measure_num": num,
                "measure_den": den,
                "notes": [{"bpm": 240 * num / den / length}],
            }
            for (_, time, length), (num, den) in zip(firsts, self.meters.tolist(), strict=True)
        ]
        return {"downbeats": self.downbeats.tolist(), "segments": segments}


def check_bar_count(count: float) -> None:
    if not count <= limits.CHART_BARS:
        raise InputError(f"has more than {limits.CHART_BARS:,} bars, which is the limit")


def check_times(times: ArrayLike) -> None:
    if not (np.abs(times) <= limits.CHART_SECONDS).all():
        raise InputError(f"has a time that is not finite, or past {limits.CHART_SECONDS:,} s")


def make_grid(
    pieces: ArrayLike,
    meters: ArrayLike,
    ends: ArrayLike,
    tempos: ArrayLike = (),
    downbeats: ArrayLike | None = None,
) -> Grid:
    """Return a grid from its rows. By default, the downbeats are the bars' starts."""
    table = np.array(pieces, np.float64).reshape(-1, 3)
    starts = table[table[:, 0] % 1 == 0]
    check_bar_count(len(starts))
    check_times(table[:, 1:].sum(axis=1))
    lines = np.unique(starts[:, 1] if downbeats is None else downbeats)
    bar = float(np.median(np.diff(lines) if len(lines) > 1 else starts[:, 2]))
    return Grid(
        table,
        np.array(meters, np.float64).reshape(-1, 2),
        np.array(ends, np.float64),
        lines,
        np.array(tempos, np.float64).reshape(-1, 2),
        max(round(bar, 9), 1e-6),
    )


def _stretched(
    starts: FloatArray, ends: FloatArray, meters: Any, tempos: Any, downbeats: Any
) -> Grid:
    pieces = np.column_stack([np.arange(len(starts)), starts, ends - starts])
    return make_grid(pieces, meters, ends, tempos, downbeats)


def _number(data: Mapping[str, Any], key: str, default: Any = None, *, signed: bool = False) -> Any:
    value = default if data.get(key) is None else data[key]
    if value is not None and not (is_number(value) and (signed or 1e-6 <= value <= 1e9)):
        raise InputError(
            f'"{key}" must be a number{"" if signed else " above 0"}, found {quoted(value)}'
        )
    return value


def _from_segments(segments: Any, downbeats: FloatArray | None, bpm: float | None) -> Grid:
    if not isinstance(segments, list) or not all(
        isinstance(s, Mapping) and is_number(s.get("timestamp")) for s in segments
    ):
        raise InputError('"segments" must be objects, each with a "timestamp" in seconds')
    bars = sorted({s["timestamp"]: s for s in segments}.items())
    meters = [(_number(s, "measure_num", 4), _number(s, "measure_den", 4)) for _, s in bars]
    tempos = [
        (time, _number(s["notes"][0], "bpm"))
        for time, s in bars
        if isinstance(s.get("notes"), list)
        and s["notes"]
        and isinstance(s["notes"][0], Mapping)
        and s["notes"][0].get("bpm")
    ]
    starts = np.array([time for time, _ in bars], np.float64)
    if tempo := (tempos[-1][1] if tempos else bpm):
        last = 240 / tempo * meters[-1][0] / meters[-1][1]
    elif len(starts) > 1:
        last = starts[-1] - starts[-2]
    else:
        raise InputError('one segment needs a "bpm"')
    return _stretched(starts, np.append(starts[1:], starts[-1] + last), meters, tempos, downbeats)


def grid_from_downbeats(
    downbeats: ArrayLike, bpm: float | None, source: str, bar_seconds: float | None = None
) -> Grid:
    """Return a grid of equal meters between bar lines; `bpm` tells how many beats a bar has."""
    lines = np.unique(np.asarray(downbeats, np.float64))
    if len(lines) < 2:
        raise InputError('a grid needs at least 2 different "downbeats"')
    grid = _stretched(lines[:-1], lines[1:], np.full((len(lines) - 1, 2), 4), (), lines)
    grid = replace(grid, bar_seconds=bar_seconds or grid.bar_seconds, source=source)
    return replace(grid, meters=grid.meters * [grid.beats_per_bar(bpm) / 4, 1])


def _constant(data: Mapping[str, object], bpm: float | None, last_seconds: float) -> Grid:
    if data.get("phase") is None or bpm is None:
        raise InputError(
            'a grid needs "downbeats", or a "bpm" with the "phase" (seconds) of one bar line; '
            "a tempo alone does not say where the bars are"
        )
    meter, phase = _number(data, "meter", 4), _number(data, "phase", signed=True)
    bar = 60 / bpm * meter
    check_bar_count(count := (last_seconds - phase) / bar + 2)
    lines = phase + bar * np.arange(max(int(count), 2))
    grid = _stretched(lines[:-1], lines[1:], [(meter, 4)] * (len(lines) - 1), (), lines)
    return replace(grid, source="constant_tempo")


def grid_from_data(data: Any, bpm: float | None = None, last_seconds: float = 0.0) -> Grid:
    """Return the grid in a JSON object, or in a bare list of downbeats.

    `bpm` stands in where the grid has none; a constant tempo runs on to `last_seconds`.
    """
    data = {"downbeats": list(data)} if isinstance(data, list | np.ndarray) else data
    if not isinstance(data, Mapping):
        raise InputError(f'a grid is an object with "downbeats", found {quoted(data)}')
    own_bpm, listed = _number(data, "bpm"), data.get("downbeats")
    listed = listed.tolist() if isinstance(listed, np.ndarray) else listed
    if listed is not None and (not isinstance(listed, Sequence) or not all(map(is_number, listed))):
        raise InputError(f'"downbeats" must be a list of seconds, found {quoted(listed)}')
    downbeats = np.array(listed, np.float64) if listed else None
    check_times(0 if downbeats is None else downbeats)
    if data.get("segments"):
        grid = replace(
            _from_segments(data["segments"], downbeats, own_bpm or bpm), source="external"
        )
    elif listed is not None:
        grid = grid_from_downbeats(listed, own_bpm or bpm, "external", _number(data, "bar"))
    else:
        grid = _constant(data, own_bpm or bpm, last_seconds)
    return replace(grid, bpm=own_bpm)
