"""The signs of mixed-up units, on either side of each threshold."""

import numpy as np
import pytest

from music_eval import Finding
from music_eval.kinds.annotations.mismatch import bars_for_beats, pitch_mismatch, time_mismatch


def found(check, reference, estimate, *more):
    return list(check(np.array(reference, float), np.array(estimate, float), *more))


@pytest.mark.parametrize(
    ("early", "late", "warns"),
    [
        ([0, 10], [11, 12], False),
        ([0, 10], [11.5, 12], True),
        ([0, 2], [0, 40], False),
        ([0, 2], [0, 41], True),
        ([0, 0.5], [0, 20], False),
        ([0, 0.5], [0, 21], True),
    ],
)
def test_times_that_lie_apart_or_are_stretched(early, late, warns):
    for side, (truth, guess) in {"estimate": (early, late), "reference": (late, early)}.items():
        message = (
            f"the estimate covers {guess[0]} to {guess[1]} s and the reference {truth[0]} to "
            f"{truth[1]} s; if they are the same piece, the {side}'s times are probably not in "
            f"seconds, so set m.{side}_time_unit"
        )
        expected = [Finding("times_differ", "warning", message)] * warns
        assert found(time_mismatch, truth, guess, "m") == expected


@pytest.mark.parametrize(
    ("beat", "bar", "warns"),
    [(0.5, 1.4, True), (0.5, 1.375, False), (0.25, 1.2, True), (0.25, 1.125, False)],
)
def test_beats_that_are_as_far_apart_as_bars(beat, bar, warns):
    for sparse, dense in (("estimate", "reference"), ("reference", "estimate")):
        sides = {sparse: [0, bar, 2 * bar], dense: [0, beat, 2 * beat]}
        message = (
            f"the {sparse}'s beats are {bar:.2f} s apart and the {dense}'s {beat:.2f} s; if the "
            f'{sparse} holds downbeats, use the task "downbeat"'
        )
        expected = [Finding("downbeats_as_beats", "warning", message)] * warns
        assert found(bars_for_beats, sides["reference"], sides["estimate"]) == expected
    assert not found(bars_for_beats, [0, bar], [0, beat, 2 * beat])


@pytest.mark.parametrize(
    ("low", "high", "warns"),
    [
        ([0, 0, 0, 0, 60, 60, 127], [0, 0, 151], True),
        ([60, 60, 128], [151], False),
        ([60], [150], False),
        ([1], [3], True),
        ([0], [440], False),
    ],
)
def test_pitches_that_look_like_midi_numbers(low, high, warns):
    for lower, higher in (("estimate", "reference"), ("reference", "estimate")):
        sides = {lower: low, higher: high}
        message = (
            f"the {lower}'s pitches are all under 128 Hz, far below the {higher}'s; if they are "
            f"MIDI numbers, set m.{lower}_columns=time,midi"
        )
        expected = [Finding("pitches_differ", "warning", message)] * warns
        assert found(pitch_mismatch, sides["reference"], sides["estimate"], "m") == expected
