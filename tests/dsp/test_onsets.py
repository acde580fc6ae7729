"""The grid of attacks, in levels that are given frame by frame."""

import numpy as np
import pytest

from music_eval.dsp.onsets import is_on_a_beat
from tests.dsp.planted import survey_at


def with_attacks(frames, rise_db=20.0, length=3000):
    levels = np.full(length, -40.0)
    levels[frames] += rise_db
    return levels


@pytest.mark.parametrize("way", [-1, 1])
@pytest.mark.parametrize("period", [15, 47, 99])
@pytest.mark.parametrize("count", [6, 7])
def test_seven_attacks_on_one_side_make_a_grid(way, period, count):
    levels = with_attacks(1500 + way * period * np.arange(9 - count, 9))
    assert is_on_a_beat(survey_at(levels), 1500) == (count == 7)


@pytest.mark.parametrize("slip", [-3, -2, 2, 3])
def test_each_attack_may_lie_a_frame_off_the_grid(slip):
    levels = with_attacks(50 * np.arange(1, 9) + np.resize([0, slip], 8) + 100 - slip // 2)
    assert is_on_a_beat(survey_at(levels), 100) == (abs(slip) == 2)


@pytest.mark.parametrize(("rise_db", "counts"), [(2.9, False), (3.1, True)])
def test_an_attack_rises_by_three_db_over_both_frames_before(rise_db, counts):
    beats = 50 * np.arange(1, 9)
    for dip in (1, 2):
        levels = with_attacks(beats, rise_db)
        levels[beats - dip] -= 1
        assert is_on_a_beat(survey_at(levels), 0) == counts


@pytest.mark.parametrize(
    ("rise_db", "others", "counts"), [(11.9, 70, True), (11.9, 90, False), (12.1, 90, True)]
)
def test_an_attack_is_among_the_steepest_twentieth_or_over_12_db(rise_db, others, counts):
    levels = with_attacks(1500 + 50 * np.arange(1, 9), rise_db)
    levels[710 + 3 * np.arange(others)] += 20
    assert is_on_a_beat(survey_at(levels), 1500) == counts
