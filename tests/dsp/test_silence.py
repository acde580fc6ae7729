"""Silent gaps are exact to one frame, wherever they lie on the grid of 10 ms."""

import numpy as np
import pytest

from music_eval.dsp.silence import find_silence
from tests.dsp.planted import RATE, opened


def silence_of(samples, frames=400, floor_dbfs=-50):
    return find_silence(*opened(samples), floor_dbfs=floor_dbfs, minimum_seconds=frames / RATE)


def with_gaps(gaps, channels=slice(None), frames=4003):
    samples = np.full((frames, 2), -0.25)
    for start, stop in gaps:
        samples[start:stop, channels] = 0
    return samples


@pytest.mark.parametrize("start", [1, 79, 80, 81, 801, 879])
@pytest.mark.parametrize("frames", [397, 398])
def test_a_gap_is_listed_from_the_minimum_length(start, frames):
    gaps = [(start, start + frames), (2000, 3000)]
    expected = gaps if frames == 398 else gaps[1:]
    both, one = (silence_of(with_gaps(gaps, own), 398) for own in (slice(None), 1))
    assert both.gaps == expected
    assert both.channel_gaps == [[], []]
    assert both.leading_frames == 0
    assert one.gaps == []
    assert one.channel_gaps == [[], expected]


def test_the_longest_gap_need_not_cover_the_most_whole_frames():
    found = silence_of(with_gaps([(0, 90), (800, 1040), (1601, 1919), (3900, 4003)]), RATE)
    assert found.gaps == []
    assert found.leading_frames == 90
    assert found.longest_inner_frames == 318
    assert found.trailing_frames == 103


def test_silence_at_the_ends_is_no_inner_gap_and_hides_none():
    ends = [(0, 1000), (3000, 4003)]
    assert silence_of(with_gaps(ends)).longest_inner_frames == 0
    assert silence_of(with_gaps([*ends, (1600, 1680)]), RATE).longest_inner_frames == 80
    assert silence_of(with_gaps(ends, 0)).channel_gaps == [ends, []]


def test_an_edge_is_the_last_sample_over_the_floor_in_any_channel():
    samples = with_gaps([(810, 1590)])
    samples[[820, 1580], [0, 1]] = 0.0032
    samples[[830, 1570], [0, 1]] = 0.0031
    assert silence_of(samples).gaps == [(821, 1580)]


@pytest.mark.parametrize(
    ("own_db", "other_db", "lost"),
    [(-51, -20, True), (-51, -22, False), (-49, -10, False), (-90, -49, True), (-90, -51, False)],
)
def test_a_lost_channel_is_silent_and_30_db_under_one_that_sounds(own_db, other_db, lost):
    samples = with_gaps([])
    samples[800:1600] = 10 ** (np.array([own_db, other_db]) / 20)
    assert silence_of(samples).channel_gaps == [[(800, 1600)] * lost, []]


@pytest.mark.parametrize(("alone", "lost"), [(160, False), (240, True)])
def test_only_the_time_that_a_channel_is_silent_alone_counts(alone, lost):
    samples = with_gaps([(800, 2400)])
    samples[2400 : 2400 + alone, 1] = 0
    assert silence_of(samples).channel_gaps == [[], [(800, 2400 + alone)] * lost]


def test_a_gap_in_all_channels_is_no_channels_own_at_any_minimum():
    assert silence_of(with_gaps([(800, 2400)]), 0).channel_gaps == [[], []]


def test_a_level_exactly_at_the_floor_is_silent():
    samples = with_gaps([(0, 2000)], frames=8000)
    samples[4000:6000, 0] = 0
    found = silence_of(samples, floor_dbfs=-120)
    assert found.silent_window_ratio == 0.25
    assert found.gaps == [(0, 2000)]
    assert found.channel_gaps == [[(4000, 6000)], []]


def test_the_longest_inner_gap_counts_though_it_is_too_short_to_list():
    silence = silence_of(with_gaps([(300, 1000), (3300, 3500)]), frames=3000)
    assert (silence.gaps, silence.longest_inner_frames) == ([], 700)
