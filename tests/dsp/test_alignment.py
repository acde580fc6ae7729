"""Planted lags and differences between two waveforms."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.alignment import _excerpt_starts, compare_at_lag, estimate_lag
from tests.signals import noise, tone

RATE = 1000
SOUND = noise(12, rate=RATE)


def lag_of(candidate, reference=SOUND, channel=0, **options):
    sides = (open_audio((side, RATE)) for side in (candidate, reference))
    return estimate_lag(*sides, channel, **options)


@pytest.mark.parametrize("gain", [1e-6, -1, 100])
@pytest.mark.parametrize("lag", [-1001, -1000, -1, 0, 1000, 1001])
def test_a_lag_of_up_to_a_second_is_found_at_any_gain(lag, gain):
    assert lag_of(gain * np.roll(SOUND, lag, axis=0)) == (lag if abs(lag) <= RATE else None)


def test_the_chosen_channel_and_reach_are_searched():
    late = np.column_stack([np.roll(SOUND[:, 0], 5), np.roll(SOUND[:, 1], 1500)])
    assert lag_of(late, channel=1, max_seconds=1.5) == 1500
    assert lag_of(late, max_seconds=1e9) == 5
    assert lag_of(np.vstack([np.zeros((300, 2)), SOUND[:200]]), SOUND[:200]) == 300
    assert lag_of(SOUND[300:500], SOUND[:500]) == -300


@pytest.mark.parametrize("level", [0.001, 30])
@pytest.mark.parametrize(("correlation", "lag"), [(0.17, None), (0.23, 7)])
def test_the_waveforms_must_correlate_by_a_fifth(level, correlation, lag):
    other = noise(12, rate=RATE, seed=1) * (1 / correlation**2 - 1) ** 0.5
    assert lag_of(level * (np.roll(SOUND, 7, axis=0) + other), level * SOUND) == lag


@pytest.mark.parametrize(("delay", "lag"), [(3, 3), (17, -3), (8, 8)])
def test_a_steady_tone_has_the_smallest_lag_that_fits_in_its_own_polarity(delay, lag):
    # A slight swell keeps the loudest excerpts away from the ends.
    steady = tone(12, hz=50, rate=RATE) * (1 + 1e-4 * np.hanning(12_000)[:, None])
    assert lag_of(np.roll(steady, delay, axis=0), steady) == lag


def test_silence_on_either_side_has_no_lag():
    assert lag_of(0 * SOUND) is None
    assert lag_of(SOUND, 0 * SOUND) is None


def test_the_loudest_of_four_excerpts_stands_for_each_third():
    levels = np.repeat([[1, 2, 1, 1, 1, 1, 1, 3, 4, 1, 1, 1, 9], [1] * 13], 100, axis=1)
    audio = open_audio((levels[::-1].T / 10, RATE))
    assert _excerpt_starts(audio, 1, 100, 1200) == [100, 700, 800]
    assert _excerpt_starts(audio, 1, 100, 50) == [0]


@pytest.mark.parametrize("lag", [-30, 0, 30])
@pytest.mark.parametrize("sign", [-1, 1])
def test_an_overlap_against_plain_sums_across_blocks(lag, sign):
    reference = np.round(SOUND[:500] * 1024) / 1024
    candidate = np.roll(reference, lag, axis=0)[:480]
    candidate[[150 + lag, 320 + lag, 400 + lag], [1, 0, 1]] += sign * np.array([1, 2, 9]) / 1024
    sides = [open_audio((side, RATE)) for side in (candidate, reference)]
    sides[1].block_frames = 64
    found = compare_at_lag(*sides, lag)
    ours = candidate[max(0, lag) : 500 + lag]
    theirs = reference[max(0, -lag) :][: len(ours)]
    terms = [ours, theirs, ours**2, theirs**2, ours * theirs, (ours - theirs) ** 2]
    np.testing.assert_allclose(found.sums, np.sum(terms, axis=1))
    assert found.frames == len(ours)
    assert found.first_difference_frame == 150
    assert found.first_divergence_frame == 320
    assert compare_at_lag(*sides, lag, 2 / 1024).first_divergence_frame == 400
    assert compare_at_lag(*sides, 600).frames == 0


def test_a_quiet_fit_wins_over_a_loud_neighbour():
    candidate = np.vstack([0.01 * SOUND[:200], np.zeros((100, 2)), SOUND[5000:5200]])
    assert lag_of(candidate, SOUND[:200]) == 0
