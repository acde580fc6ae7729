"""Signs that an estimate and its reference do not count time or pitch alike."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from music_eval.core.evidence import Finding
from music_eval.io.rows import Column

_MARGIN_SECONDS = 1.0
# The units that get mixed up are 40 times apart or more, and no transcriber is off by as much.
_LENGTH_RATIO = 20
_BEATS_IN_A_BAR = 2.8
_SHORTEST_BAR_SECONDS = 1.2
_HIGHEST_MIDI = 127


def time_mismatch(reference: Column, estimate: Column, metric: str) -> Iterator[Finding]:
    """Warn if two sets of times never overlap, or one runs many times as long as the other."""
    if not (reference.size and estimate.size):
        return
    (first, last), (start, end) = ((side.min(), side.max()) for side in (reference, estimate))
    are_apart = max(first, start) > min(last, end) + _MARGIN_SECONDS
    is_stretched = max(last, end) > _LENGTH_RATIO * max(min(last, end), _MARGIN_SECONDS)
    if are_apart or is_stretched:
        side = "reference" if last > end else "estimate"
        yield Finding(
            "times_differ",
            "warning",
            f"the estimate covers {start:g} to {end:g} s and the reference {first:g} to {last:g} "
            f"s; if they are the same piece, the {side}'s times are probably not in seconds, so "
            f"set {metric}.{side}_time_unit",
        )


def bars_for_beats(reference: Column, estimate: Column) -> Iterator[Finding]:
    """Warn if one side's beats are as far apart as the other's bars."""
    if min(len(reference), len(estimate)) < 3:
        return
    gaps = {"reference": np.median(np.diff(reference)), "estimate": np.median(np.diff(estimate))}
    dense, sparse = sorted(gaps, key=gaps.__getitem__)
    if gaps[sparse] >= max(_BEATS_IN_A_BAR * gaps[dense], _SHORTEST_BAR_SECONDS):
        yield Finding(
            "downbeats_as_beats",
            "warning",
            f"the {sparse}'s beats are {gaps[sparse]:.2f} s apart and the {dense}'s "
            f'{gaps[dense]:.2f} s; if the {sparse} holds downbeats, use the task "downbeat"',
        )


def pitch_mismatch(reference: Column, estimate: Column, metric: str) -> Iterator[Finding]:
    """Warn if one side's frequencies could be MIDI numbers, and lie far below the other's."""
    voiced = {"reference": reference[reference > 0], "estimate": estimate[estimate > 0]}
    if not all(map(len, voiced.values())):
        return
    low, high = sorted(voiced, key=lambda side: float(np.median(voiced[side])))
    is_far_below = np.median(voiced[high]) > 2.5 * np.median(voiced[low])
    if is_far_below and voiced[low].max() <= _HIGHEST_MIDI:
        yield Finding(
            "pitches_differ",
            "warning",
            f"the {low}'s pitches are all under 128 Hz, far below the {high}'s; if they are MIDI "
            f"numbers, set {metric}.{low}_columns=time,midi",
        )
