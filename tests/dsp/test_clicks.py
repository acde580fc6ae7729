"""Planted impulses on both sides of each rule that makes a click."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.clicks import Click, find_clicks, is_loud
from tests.dsp.planted import RATE, at_levels, opened


def with_impulses(sizes, bed=0.0, frames=4000):
    """A bed at the Nyquist frequency has a fourth difference of 16 times its size."""
    sound = np.resize([bed, -bed], frames)
    sound[list(sizes)] += list(sizes.values())
    return sound


def frames_of(sound, rate=RATE, block_frames=65_536):
    audio = open_audio((sound, rate))
    audio.block_frames = block_frames
    return [round(click.at_seconds * rate) for click in find_clicks(audio)]


def test_a_click_has_its_frame_size_and_contrast():
    sound = np.column_stack([np.zeros(4000), with_impulses({1000: 0.3}, 0.003)])
    (click,) = find_clicks(open_audio((sound, RATE)))
    assert click.at_seconds == 1000 / RATE
    assert click.size_dbfs == pytest.approx(20 * np.log10(0.308))
    assert click.contrast_db == pytest.approx(20 * np.log10(6 * 0.308 / 0.048))
    (alone,) = find_clicks(open_audio((with_impulses({1000: 0.3}), RATE)))
    assert alone.contrast_db == pytest.approx(120)


@pytest.mark.parametrize("block_frames", [1, 1000, 1008])
def test_a_click_is_found_once_at_any_place_in_a_row_or_block(block_frames):
    places = [16, 991, 1504, 2015, 3024, 3997]
    sound = with_impulses(dict.fromkeys(places, 0.3))
    assert frames_of(sound, block_frames=block_frames) == places


@pytest.mark.parametrize(("rate", "row"), [(2000, 8), (8000, 16)])
def test_neither_end_of_a_file_is_a_click(rate, row):
    assert frames_of(np.full(4000, 0.5), rate) == []
    assert frames_of(with_impulses({row - 1: 0.3}), rate) == []
    assert frames_of(with_impulses({row: 0.3}), rate) == [row]


@pytest.mark.parametrize(
    ("sound", "found"),
    [
        (with_impulses({1000: 0.00101}), True),
        (with_impulses({1000: 0.00099}), False),
        (with_impulses({1000: 8}).astype(np.uint8) + 128, True),
        (with_impulses({1000: 7}).astype(np.uint8) + 128, False),
        (with_impulses({1000: -0.0251}) + 0.5, True),
        (with_impulses({1000: -0.0249}) + 0.5, False),
        (with_impulses({1000: 0.161}, 0.01), True),
        (with_impulses({1000: 0.159}, 0.01), False),
    ],
)
def test_a_click_stands_over_the_floor_the_format_the_level_and_the_roughness(sound, found):
    assert frames_of(sound) == [1000] * found


@pytest.mark.parametrize("rows", [-7, -6, -2, -1, 1, 2, 6, 7])
@pytest.mark.parametrize("share", [0.24, 0.26])
def test_the_context_is_two_to_six_rows_away(rows, share):
    sound = with_impulses({1000: 0.4, 1000 + 16 * rows: 0.4 * share})
    assert frames_of(sound) == [1000] * (share < 0.25 or abs(rows) in (1, 7))


@pytest.mark.parametrize(("bed", "count"), [(0.0015, 1), (0.0017, 0)])
def test_a_burst_is_a_click_only_64_times_over_its_context(bed, count):
    sound = with_impulses({}, bed)
    sound[992:1010] = np.resize([0.1, -0.1], 18)
    assert len(frames_of(sound)) == count


@pytest.mark.parametrize(("apart", "expected"), [(320, [1320]), (321, [1000, 1321])])
def test_clicks_within_40_ms_are_told_as_their_largest(apart, expected):
    assert frames_of(with_impulses({1000: 0.2, 1000 + apart: 0.3})) == expected


@pytest.mark.parametrize(("count", "expected"), [(4, [1000]), (5, [])])
def test_a_train_of_five_edges_is_a_waveform(count, expected):
    sound = with_impulses({1000 + 200 * n: 0.5 - n / 100 for n in range(count)})
    assert frames_of(np.column_stack([sound, np.roll(sound, 1) / 2])) == expected


@pytest.mark.parametrize(
    ("at", "quiet", "least_dbfs"),
    [
        (1, slice(0), -26),
        (1, slice(75, 125), -40),
        (1, slice(75, 100), -26 - 10 * np.log10(2)),
        (0.1, slice(0, 28), -26 - 10 * np.log10(5)),
    ],
)
def test_a_loud_click_is_over_the_half_second_around_it_and_near_the_music(at, quiet, least_dbfs):
    levels = np.full(400, -30.0)
    levels[quiet] = -120
    sides = [Click(at, least_dbfs + step, 0) for step in (-0.01, 0.01)]
    assert [is_loud(click, *opened(at_levels(levels))) for click in sides] == [False, True]


def test_a_click_of_minus_ten_dbfs_is_always_loud():
    assert is_loud(Click(0.5, -10, 0), *opened(at_levels([-3] * 100)))
