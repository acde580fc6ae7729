"""Flat tops, piles at a ceiling and audible stretches, in samples that are laid out one by one."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp import clipping
from music_eval.dsp.clipping import Occurrences, clipped_samples, find_clipping

RATE = 8000


def bed(seconds, channels=1):
    return np.random.default_rng(0).normal(0, 0.001, (round(seconds * RATE), channels))


def found_in(sound):
    return find_clipping(open_audio((sound, RATE)))


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("shape", "flat"),
    [
        ([0.4, 0.5, 0.5, 0.5, 0.4], True),
        ([0.4, 0.5, 0.5, 0.4, 0.5], False),
        ([0, 0.5, 0.5, 0.5, 0.4], True),
        ([0.4, 0.5, 0.5, 0.5, 0], True),
        ([0, 0.5, 0.5, 0.5, 0], False),
        (0.5 - np.array([8, 0, 0, 0, 8]) / 32_768, False),
        (0.5 - np.array([9, 0, 0, 0, 8]) / 32_768, True),
        ([0.005, 0.01, 0.01, 0.01, 0.005], True),
        ([0.005, 0.0099, 0.0099, 0.0099, 0.005], False),
    ],
)
def test_a_flat_top_is_three_samples_with_a_corner(sign, shape, flat):
    sound = bed(2, channels=2)
    sound[9000:9005, 1] = sign * np.array(shape)
    assert found_in(sound).flat_tops == (Occurrences(3, 1, 9001, 9003) if flat else Occurrences())


@pytest.mark.parametrize(("steps", "runs"), [(8, 0), (9, 1)])
def test_a_coarse_format_needs_a_larger_corner(steps, runs):
    sound = np.array([200 - steps, 200, 200, 200, 200 - steps], np.uint8)
    assert found_in(sound).flat_tops.runs == runs


def test_flat_tops_at_both_ends_and_on_both_rails_add_up():
    sound = np.array([-5, -5, -5, -4, 1, 4, 6, 6, 6, 6, 4, 6, 4, -4, -5, -5, -5]) / 10
    assert found_in(sound).flat_tops == Occurrences(10, 3, 0, 16)
    assert found_in(np.array([0.3, 0.2, 0.2, 0.2, 0.3, 0.4])).flat_tops == Occurrences()
    assert found_in(np.array([0.5, 0.5, 0.5, 0, 0.4])).flat_tops == Occurrences()


def test_clipped_samples_add_up_across_blocks_and_channels():
    sound = bed(1, channels=2)
    sound[[150, 170, 170, 7010, 7020], [0, 0, 1, 1, 0]] = 0.999, -1, 1, -1, 0.998
    audio = open_audio((sound, RATE))
    audio.block_frames = 100
    assert clipped_samples(audio) == Occurrences(4, 0, 150, 7010)


@pytest.mark.parametrize(
    ("seconds", "span"), [((0, 4, 7), (4, 8)), ((0, 3, 7), (0, 4)), ((5,), (5, 6))]
)
def test_a_stretch_bridges_two_clean_seconds(seconds, span):
    sound = bed(9)
    for second in seconds:
        sound[second * RATE + 9 :][:402, 0] = [0.4, *[0.5] * 400, 0.4]
    found = found_in(sound)
    assert found.audible_frames == len(seconds) * RATE
    assert found.audible_span == (span[0] * RATE, span[1] * RATE)


@pytest.mark.parametrize(("frames", "heard"), [(799, 0), (800, 2000)])
def test_a_short_last_piece_counts_as_a_whole_second_of_all_channels(frames, heard):
    sound = bed(1.25, channels=2)
    sound[RATE + 9 :][: frames + 2, 0] = [0.4, *[0.5] * frames, 0.4]
    assert found_in(sound).audible_frames == heard


@pytest.mark.parametrize(("held", "value", "heard"), [(3802, 0.1, 1), (3803, 0.1, 0), (5000, 0, 1)])
def test_flat_tops_are_not_heard_where_half_of_the_rest_is_flat(held, value, heard):
    sound = bed(1)
    sound[9:411, 0], sound[1000 : 1000 + held] = [0.4, *[0.5] * 400, 0.4], value
    assert found_in(sound).audible_frames == heard * RATE


def piled(pile, at_zero=0.0, top=39, count=8000):
    """Sizes spread evenly over 40 bins, with further shares in the lowest bin and in bin `top`."""
    even = np.resize(np.arange(40), round(count * (1 - pile - at_zero)))
    bins = np.concatenate([even, [top] * round(count * pile), [0] * round(count * at_zero)])
    return np.minimum((bins + 0.5) / 39.5, 1) * np.resize([0.5, -0.5], len(bins))


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        (piled(0.1), 0.1),
        (piled(0.2, top=24), 0.2),
        (piled(0.2, top=19), 0),
        (piled(0.1, at_zero=0.19), 0.1),
        (piled(0.1, at_zero=0.2), 0),
        (piled(0.1)[np.abs(piled(0.1)) > 0.01], 0),
    ],
)
def test_a_pile_is_the_excess_over_an_even_spread(sizes, expected):
    assert clipping._pile(np.repeat(sizes, 7)[None], 0.5) == pytest.approx(expected, abs=0.002)


@pytest.mark.parametrize(
    ("piles", "gain", "seconds"),
    [
        ((0.15,), 1, 1),
        ((0.13, 0.06), 1, 0),
        ((0.08, 0.08, 0.06), 1, 2),
        ((0.15,), 0.02, 1),
        ((0.15,), 0.019, 0),
    ],
)
def test_piles_of_seven_per_cent_must_add_up_to_twice_that(piles, gain, seconds):
    sound = np.concatenate([np.resize(np.repeat(piled(p, count=1143), 7), RATE) for p in piles])
    sound *= gain * np.resize([1, -1], len(sound))
    assert found_in(sound).audible_frames == seconds * RATE
    assert found_in(np.append(bed(1), sound[: RATE - 1])).audible_frames == 0
