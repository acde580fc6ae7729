"""Holes: the sound stops at once and comes back, as it does when a buffer is lost.

An instrument dies away, and even a producer's hard stop has a short ramp and falls on the beat.
The gap may hold zeros, dither or one held sample, and may have been through a lossy coder.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.onsets import is_in_time, is_on_a_beat
from music_eval.dsp.survey import Survey
from music_eval.dsp.units import power_decibels
from music_eval.dsp.windows import true_runs
from music_eval.io.audio import Audio

# 20 ms, less what a lossy coder's smear can take from it.
_SHORTEST_SECONDS = 0.019
_FALL_FRAMES = 4
_CONTEXT_FRAMES = 6
_FALL_DB = 25.0
_LOUDEST_GAP_DBFS = -45.0
_QUIETEST_SOUND_DBFS = -70.0
_QUIETEST_SOUND_DB = -32.0  # against the typical level
_RETURN_DB = 20.0
_DITHER_DBFS = -80.0
_DEPTH_DB = 38.0
# The last 20 ms of sound against the 170 ms before: lower is a note's end, higher a lone tick.
_FADE_RANGE_DB = (-14.0, 14.0)
_EDGE_SHARE = 1 / 16
_LEAST_HOLD_DB, _LEAST_STEP_DB = -7.5, 14.0
# A ramp of 2 ms gives a step of about 20 dB, a cut that went through MP3 about 33, and a plain cut
# any figure, which is therefore capped.
_SHEER_DB, _CERTAIN_DB, _STEEPEST_DB = 26.0, 36.0, 40.0
# Few holes fit the metre by chance, so a gap that does may be a little steeper.
_SHEER_IN_TIME_DB = 28.0
# No music rests away from zero, so a gap that does by this much needs no steep edges.
_HELD_DB = -20.0
_BREATH_SECONDS, _STOP_SECONDS = 0.04, 0.1
_SIXTEENTH_SECONDS = 0.07  # at a little over 200 bpm
_FEWEST_GATED = 3
_REST_SECONDS, _NOTE_FRAMES, _DIED_DB, _NEW_NOTE_DB = 0.1, 40, 22.0, 10.0


class _Fall(NamedTuple):
    """The survey's first quiet frame, the quietest near it, and the first that sounds again."""

    quiet: int
    bottom: int
    back: int
    before_db: float


@dataclass(frozen=True)
class _Edge:
    """Where sound meets a gap.

    Attributes
    ----------
    frames : how many frames of sound lie before it
    hold_db : the last millisecond of sound against the last 20; a ramp makes it negative
    step_db : that millisecond against the first 4 of the gap
    """

    frames: int
    hold_db: float
    step_db: float


@dataclass(frozen=True)
class _Gap:
    """`step_db` is the mean of the two edges' steps."""

    start: int
    stop: int
    step_db: float


def _edge_in(power: FloatArray, millisecond: int) -> _Edge:
    """Return the point after which the power stays, on the whole, 12 dB under what came before."""

    def mean_before(end: int, milliseconds: int) -> float:
        return float(power[max(0, end - milliseconds * millisecond) : end].mean())

    running = np.cumsum(power)
    rough = int(running.searchsorted(0.98 * running[-1])) + 1
    edge = int(np.cumsum(power - _EDGE_SHARE * mean_before(rough, 20)).argmax()) + 1
    after = power[edge : edge + 4 * millisecond].sum() / (4 * millisecond)
    last, context, gap = power_decibels([mean_before(edge, 1), mean_before(edge, 20), after])
    return _Edge(edge, last - context, last - gap)


def _edge(samples: FloatArray, rest: FloatArray, millisecond: int) -> _Edge:
    """Return the edge in samples that run from sound into a gap, which rests at `rest`.

    The samples show a cut through loud sound best, and their slope one at a zero crossing.
    """
    slope, level = (
        _edge_in(np.square(signal).sum(axis=0), millisecond)
        for signal in (np.diff(samples), samples - rest)
    )
    sharper = slope if slope.step_db >= min(level.step_db, _STEEPEST_DB) else level
    return _Edge(
        sharper.frames, max(slope.hold_db, level.hold_db), max(slope.step_db, level.step_db)
    )


def _first_above(levels: FloatArray, start: int, limit: float) -> int:
    """Return the first index from `start` whose level is over the limit, or the length."""
    for first in range(start, len(levels), 256):
        if (over := levels[first : first + 256] > limit).any():
            return first + int(over.argmax())
    return len(levels)


def _falls(survey: Survey) -> Iterator[_Fall]:
    """Yield each fall of 25 dB within 40 ms that the sound comes back from."""
    levels = power_decibels(survey.frame_variance)
    before = np.full(len(levels), -np.inf)
    for back in range(1, _FALL_FRAMES + 1):
        before[back:] = np.maximum(before[back:], levels[:-back])
    sounded = before > max(survey.typical_dbfs + _QUIETEST_SOUND_DB, _QUIETEST_SOUND_DBFS)
    fell = sounded & (levels < np.minimum(before - _FALL_DB, _LOUDEST_GAP_DBFS))
    # A coder leaves blips in a gap, so sound has returned only if it lasts for three frames.
    lasting = levels.copy()
    for ahead in (1, 2):
        lasting[:-ahead] = np.minimum(lasting[:-ahead], levels[ahead:])
    for frame in true_runs(fell)[0].tolist():
        bottom = frame + int(levels[frame : frame + 3].argmin())
        limit = max(levels[bottom] + _RETURN_DB, _DITHER_DBFS)
        back = _first_above(lasting, bottom, min(before[frame] - _RETURN_DB, limit))
        if frame >= _CONTEXT_FRAMES and back + _FALL_FRAMES < len(levels):
            yield _Fall(frame, bottom, back, float(before[frame]))


def _examine(audio: Audio, survey: Survey, fall: _Fall) -> _Gap | None:
    """Return the gap after a fall, if it is deep and both edges are steep."""
    quiet, bottom, back, before_db = fall
    frame, millisecond = survey.frame_length, audio.frames_in(0.001)

    def read(first: int, last: int) -> FloatArray:
        return np.asarray(audio.read(first * frame, last * frame), np.float64)

    inside = min((bottom + back) // 2, quiet + _FALL_FRAMES)
    middle = read(max(bottom, inside - 1), min(back, inside + 2))
    floor_db = float(power_decibels(middle.var(axis=1).mean()))
    if floor_db > max(before_db - _DEPTH_DB, _DITHER_DBFS):
        return None
    rest = middle.mean(axis=1, keepdims=True)
    first, last = quiet - _CONTEXT_FRAMES, min(back + _CONTEXT_FRAMES, audio.frames // frame)
    stops = _edge(read(first, inside + 1), rest, millisecond)
    returns = _edge(read(back - 1, last)[:, ::-1], rest, millisecond)
    start, stop = first * frame + stops.frames, last * frame - returns.frames
    sound = survey.frame_variance[: max(3, start // frame)]
    late, early = power_decibels([sound[-2:].mean(), sound[-19:-2].mean()])
    faded = not _FADE_RANGE_DB[0] <= late - early <= _FADE_RANGE_DB[1]
    if faded or stop - start < _SHORTEST_SECONDS * audio.sample_rate:
        return None
    offset = rest[:, 0] - survey.levels.sums / audio.frames
    held_db = power_decibels(min(np.square(rest).mean(), np.square(offset).mean()))
    if held_db >= before_db + _HELD_DB:
        return _Gap(start, stop, _STEEPEST_DB)
    steps = np.minimum([stops.step_db, returns.step_db], _STEEPEST_DB)
    is_steep = stops.hold_db >= _LEAST_HOLD_DB and steps.min() >= _LEAST_STEP_DB
    return _Gap(start, stop, float(steps.mean())) if is_steep else None


def _is_between_notes(survey: Survey, first: int, last: int) -> bool:
    """Return whether a sound had all but died before a gap, and a new one ends it.

    A sampler cuts such a tail. After a hole, the tail would go on.
    """
    power = survey.frame_variance
    note, tail, new = power_decibels(
        [
            power[max(0, first - _NOTE_FRAMES) : first + 1].max(),
            power[max(0, first - 2) : first + 1].mean(),
            power[last : last + 4].max(),
        ]
    )
    return bool(note - tail >= _DIED_DB and new - tail >= _NEW_NOTE_DB)


def _is_written(audio: Audio, survey: Survey, gap: _Gap) -> bool:
    """Return whether a gap with a slight ramp is the breath between two notes, or a hard stop."""
    seconds, frame = (gap.stop - gap.start) / audio.sample_rate, survey.frame_length
    if seconds < _REST_SECONDS and _is_between_notes(survey, gap.start // frame, gap.stop // frame):
        return True
    if gap.step_db < _SHEER_DB and (
        seconds < _BREATH_SECONDS
        or (
            seconds >= _STOP_SECONDS
            and any(is_on_a_beat(survey, edge // frame) for edge in (gap.start, gap.stop))
        )
    ):
        return True
    return (
        gap.step_db < _SHEER_IN_TIME_DB
        and seconds >= _SIXTEENTH_SECONDS
        and is_in_time(audio, survey, gap.start, gap.stop)
    )


def are_edits(audio: Audio, survey: Survey, holes: list[tuple[int, int]]) -> bool:
    """Return whether every hole lasts whole sixteenth notes and ends on a beat."""
    shortest = _SIXTEENTH_SECONDS * audio.sample_rate
    return all(b - a >= shortest and is_in_time(audio, survey, a, b) for a, b in holes)


def find_interruptions(audio: Audio, survey: Survey) -> list[tuple[int, int]]:
    """Return (first frame, frame after the last) of each hole of 20 ms or more, in time order.

    A mute with no ramp at all counts, even on the beat. Where most of several gaps have a ramp,
    the music is gated, and only gaps that leave no doubt count.
    """
    gaps: list[_Gap] = []
    for fall in _falls(survey):
        gap = _examine(audio, survey, fall)
        if gap and (not gaps or gap.start >= gaps[-1].stop):
            gaps.append(gap)
    ramped = sum(gap.step_db < _SHEER_DB for gap in gaps)
    if ramped >= _FEWEST_GATED and 2 * ramped > len(gaps):
        gaps = [gap for gap in gaps if gap.step_db >= _CERTAIN_DB]
    return [(gap.start, gap.stop) for gap in gaps if not _is_written(audio, survey, gap)]
