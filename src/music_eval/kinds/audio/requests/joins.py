"""How much the music changes where pieces were joined, against its other moments."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, Finding, LeftOut, Table, Value
from music_eval.core.measure import Measure
from music_eval.core.views import Curve, Mark, Series
from music_eval.dsp.hearing import FRAMES_PER_SECOND, HOPS_PER_FRAME, Hearing
from music_eval.kinds.audio.requests.matching import directions
from music_eval.kinds.audio.requests.request import (
    Abstention,
    RequestMetric,
    audible,
    frame_at,
    hearing_of,
)

# In frames: 2 s on either side are compared, and at least 0.5 s. A join colours 1 s around it.
_SIDE, _LEAST_SIDE, _NEAR = 43, 11, 22
_FEWEST_OTHERS, _MOST_OTHERS = 20, 600
_ABRUPT_PERCENTILE = 95
# Changes smaller than these are not heard, however steady the rest is.
_LEAST_CHANGES = np.array([0.5, 0.5, 0.05, 0.05])
# Level and rhythm change all the time in unbroken music, and so say less.
_WEIGHTS = np.array([1, 4, 1, 3]) / 9
_ASPECTS = ("level", "spectrum", "rhythm", "harmony")


def _step(values: NDArray[Any], moments: IntArray) -> FloatArray:
    """Return the mean after each moment less the mean before it, as (moments, columns)."""
    low, high = np.maximum(moments - _SIDE, 0), np.minimum(moments + _SIDE, len(values))
    steps = []
    for column in values.reshape(len(values), -1).T:
        sums = np.concatenate([[0], np.cumsum(column, dtype=np.float64)])
        after, before = sums[high] - sums[moments], sums[moments] - sums[low]
        steps.append(after / (high - moments) - before / (moments - low))
    return np.column_stack(steps)


def _rhythm_change(onsets: NDArray[Any], moments: IntArray) -> FloatArray:
    """Return how far the periodicities of the onsets differ between the two sides."""
    per_frame = np.pad(onsets.reshape(-1, HOPS_PER_FRAME).sum(axis=1), _SIDE, mode="reflect")
    sides = sliding_window_view(per_frame, _SIDE)[np.stack([moments, moments + _SIDE])]
    spectra = np.abs(np.fft.rfft(sides * np.hanning(_SIDE)))[..., 2:]
    spectra /= np.linalg.norm(spectra, axis=2, keepdims=True) + 1.0
    change: FloatArray = np.linalg.norm(spectra[1] - spectra[0], axis=1)
    return change


def _changes(heard: Hearing, moments: IntArray) -> FloatArray:
    """Return the step in level, and the change of each other aspect, as (moments, 4)."""
    level = _step(np.maximum(heard.level_db, heard.level_db.max() - 60), moments)[:, 0]
    spectrum = _step(heard.bands_db, moments).std(axis=1)
    harmony = np.linalg.norm(_step(directions(heard.chroma), moments), axis=1)
    return np.column_stack([level, spectrum, _rhythm_change(heard.onsets, moments), harmony])


class Joins(RequestMetric):
    """The change at each of ``joins_seconds``, ranked among the other moments of the clip."""

    name = "joins"
    needs = ("joins_seconds", "audio")
    reads = ("generation",)
    codes = ("abstained", "abrupt_join")
    measures = (
        Measure(
            "worst_percentile",
            "share of the clip's other moments that change less than its most abrupt join",
            unit="%",
            direction="lower",
            caveat="finds splices of unrelated music; it does not tell good joins from poor ones",
            headline=True,
            title="Most abrupt join",
        ),
        Measure(
            "largest_level_step_db",
            "the largest difference in level between the 2 s before and after a join",
            unit="dB",
            direction="lower",
            title="Level step at a join",
        ),
        Measure(
            "each",
            "each join, with the aspect that changes most: level, spectrum, rhythm or harmony",
            type=list,
            columns=("seconds", "percentile", "level_step_db", "most_changed"),
            title="Joins",
        ),
    )

    def measure(self, case: Case) -> Iterator[Evidence]:
        # A stream's joins are no request: they lie wherever the server cut, near the ends too.
        is_stream = "chunks" in case.get("generation", ())
        for evidence in super().measure(case):
            if is_stream and isinstance(evidence, Finding):
                yield replace(evidence, severity="notice")
            elif not (is_stream and isinstance(evidence, LeftOut)):
                yield evidence

    def verify(self, case: Case) -> Iterator[Evidence]:
        heard = audible(hearing_of(case))
        last = len(heard.level_db) - _LEAST_SIDE
        times = [at for at in case["joins_seconds"] if _LEAST_SIDE <= frame_at(at) <= last]
        if not times:
            raise Abstention("no join has half a second of audio on both sides")
        outside = 1 - len(times) / len(case["joins_seconds"])
        yield LeftOut(outside, "a join lacks half a second of audio on one side")
        joins = np.array([frame_at(at) for at in times])
        moments = np.arange(_LEAST_SIDE, last + 1, 1 + last // _MOST_OTHERS)
        # Where joins come thick and fast, the moments halfway between them are the ordinary ones.
        near = min(_NEAR, np.diff(joins).min(initial=3 * _NEAR) // 3)
        is_other = joins.searchsorted(moments - near) == joins.searchsorted(moments + near, "right")
        if is_other.sum() < _FEWEST_OTHERS:
            raise Abstention("the audio has too few other moments to compare a join with")
        changes = _changes(heard, np.concatenate([joins, moments]))
        usual = np.sqrt(np.square(changes[len(joins) :][is_other]).mean(axis=0))
        sizes = np.abs(changes) / np.maximum(usual, _LEAST_CHANGES)
        at_joins, elsewhere = np.split(sizes @ _WEIGHTS, [len(joins)])
        ranks = 100 * np.sort(elsewhere[is_other]).searchsorted(at_joins) / is_other.sum()
        rows = [
            {
                "seconds": at,
                "percentile": float(ranks[join]),
                "level_step_db": float(changes[join, 0]),
                "most_changed": _ASPECTS[sizes[join].argmax()],
            }
            for join, at in enumerate(times)
        ]
        yield Value("worst_percentile", float(ranks.max()))
        yield Value("largest_level_step_db", float(np.abs(changes[: len(joins), 0]).max()))
        yield Table("each", rows)
        abrupt = np.flatnonzero((ranks >= _ABRUPT_PERCENTILE) & (at_joins > 1))
        for join in abrupt:
            at = times[join]
            message = (
                f"the music changes more at the join at {at:g} s than at {ranks[join]:.0f} % of "
                f"its other moments, most of all in {rows[join]['most_changed']}"
            )
            start, end = max(0.0, at - 1), min(heard.seconds, at + 1)
            yield Finding("abrupt_join", "notice", message, start_seconds=start, end_seconds=end)
        yield Curve(
            "Change at the joins",
            [
                Series("every moment", moments / FRAMES_PER_SECOND, elsewhere),
                Series("joins", times, at_joins, style="points"),
            ],
            y_label="times the usual change",
            timeline=True,
            marks=[Mark(times[join] - 0.25, times[join] + 0.25, "abrupt") for join in abrupt],
        )
