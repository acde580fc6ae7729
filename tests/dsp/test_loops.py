"""The stages of the search for a loop against plain sums, and loops with known ends."""

import numpy as np
import pytest

from music_eval.dsp import loops
from music_eval.dsp.loops import longest_loop
from tests.dsp.planted import RATE, opened, survey_at


def bursts(frames, seed=0):
    """Stereo noise whose level and colour change every 50 ms."""
    random, count = np.random.default_rng(seed), frames // 400 + 1
    gains = random.uniform(0.3, 1, (count, 1, 1)) * random.random((count, 201, 1)) ** 4
    spectra = np.fft.rfft(random.normal(0, 0.3, (count, 400, 2)), axis=1) * gains
    return np.fft.irfft(spectra * random.random((count, 1, 1)), axis=1).reshape(-1, 2)[:frames]


def looped(period, frames, seed=0):
    return np.resize(bursts(period, seed), (frames, 2))


def test_the_outline_is_smoothed_in_place_and_ends_50_db_under_the_music():
    levels = np.full(200, -200.0)
    levels[:120], levels[160] = -20, -10
    outline = loops._outline(survey_at(levels))
    bump = 10 * np.log10(0.1 * np.cos(np.pi * np.arange(-3, 4) / 8) ** 2 / 4)
    assert outline[4:116] == pytest.approx(-20)
    assert outline[156:165] == pytest.approx([-70, *bump, -70])
    assert len(outline) == 200


@pytest.mark.parametrize("movement_db", [0.1, 5])
def test_correlations_against_one_lag_at_a_time(movement_db):
    rows = np.random.default_rng(0).normal([[-20], [-40]], movement_db, (2, 802))
    for row, found in zip(rows, loops._correlations(rows), strict=True):
        row = row - row[:200].mean()
        own, others = row[:200], [row[lag : lag + 200] for lag in range(603)]
        # A level that moves by 0.1 dB fits itself only by half.
        expected = [2 * own @ other / (own @ own + other @ other + 4) for other in others]
        np.testing.assert_allclose(found, expected, atol=1e-9)


def outline_with(*repeats, frames=4000):
    """Random levels in which each (first, last, lag) is there again one lag later."""
    outline = np.convolve(np.random.default_rng(0).normal(0, 3, frames + 8), np.ones(9), "valid")
    for first, last, lag in repeats:
        outline[first : last + lag] = np.resize(outline[first : first + lag], last + lag - first)
    return outline


@pytest.mark.parametrize("batch", [64, 3])
def test_proposals_reach_a_stretch_further_and_come_longest_first(monkeypatch, batch):
    monkeypatch.setattr(loops, "_STRETCHES_PER_CALL", batch)
    outline = outline_with((0, 400, 500), (1000, 1600, 450), (2400, 2800, 410), (3400, 3600, 350))
    assert loops._proposals(outline) == [(800, 1800, 450), (2200, 3000, 410), (0, 600, 500)]


@pytest.mark.parametrize("lag", [298, 299, 601, 602])
def test_lags_from_three_to_six_seconds_are_proposed(lag):
    expected = [(200, 1000, lag)] if lag in (299, 601) else []
    assert loops._proposals(outline_with((400, 800, lag))) == expected


def test_of_two_equal_stretches_the_shorter_lag_comes_first():
    found = loops._proposals(outline_with((400, 800, 500), (2000, 2400, 400)))
    assert found == [(1800, 2600, 400), (200, 1000, 500)]


@pytest.mark.parametrize("error", [-80, -33, 0, 80])
def test_the_exact_lag_is_found_within_a_frame_in_either_channel_and_under_a_hum(error):
    sound = looped(3001, 9000) * [0, 1] + np.sin(np.arange(9000) / 100)[:, None]
    assert loops._Comparer(*opened(sound)).exact_lag(1000, 3001 + error) == 3001


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("level", [1, 0.002])
@pytest.mark.parametrize(("gain", "recurs"), [(1.26, True), (1.28, False), (0.78, False)])
def test_a_spot_recurs_within_two_db(polarity, level, gain, recurs):
    # (√gain - 1)² / (1 + gain) reaches 0.007 at a gain of 1.268.
    spot = level * np.random.default_rng(0).normal(0, 0.1, (2000, 1)) * [1, polarity]
    comparer = loops._Comparer(*opened(np.vstack([spot, gain * spot])))
    assert comparer.recurs(1488, 2000) == recurs
    assert comparer.recurs(744, 2000, 2) == recurs
    assert not comparer.recurs(1489, 2000)


@pytest.mark.parametrize(("level_db", "recurs"), [(-50, True), (-35, False)])
def test_what_lies_50_db_under_the_music_may_differ(level_db, recurs):
    sound = np.random.default_rng(0).normal(0, 0.1, 2 * RATE)
    sound[RATE:] *= 10 ** (level_db / 20)
    assert loops._Comparer(*opened(sound)).recurs(RATE, 1000) == recurs


@pytest.mark.parametrize(("hz", "recurs"), [(7900, False), (8100, True)])
def test_what_lies_over_8_khz_may_differ(hz, recurs):
    spot = np.random.default_rng(0).normal(0, 0.001, 4000)
    whistle = 0.1 * np.sin(2 * np.pi * hz * np.arange(4000) / 24_000)
    comparer = loops._Comparer(*opened(np.append(spot, spot + whistle), 24_000))
    assert comparer.recurs(0, 4000) == recurs


def test_only_the_mean_of_channels_that_do_not_cancel_must_recur():
    middle, side = np.random.default_rng(0).normal(0, 0.1, (2, 2000, 1))
    sound = np.vstack([middle * [1, 1], middle + side * [1, -1]])
    assert loops._Comparer(*opened(sound)).recurs(0, 2000)


@pytest.mark.parametrize("period", [801, 4003, 12_007, 30_011])
def test_a_loop_has_its_period_and_ends_on_the_grid_of_spots(period):
    frames = 16 * RATE + 512
    sound = np.vstack([bursts(3 * RATE, 1), looped(period, frames), bursts(3 * RATE, 2)])
    found = longest_loop(*opened(sound))
    assert found.period_seconds == pytest.approx(period / RATE, abs=1e-9)
    assert found.start_seconds == 3
    assert 18.5 < found.end_seconds <= 19.1


def test_a_loop_that_fills_the_audio_ends_with_it():
    found = longest_loop(*opened(looped(4000, 10 * RATE + 512)))
    assert found == loops.Loop(0, 10 + 512 / RATE, 0.5)


@pytest.mark.parametrize(("frames", "found"), [(16 * RATE + 512, True), (16 * RATE, False)])
def test_four_plays_are_the_least(frames, found):
    assert (longest_loop(*opened(looped(4 * RATE, frames))) is not None) == found


@pytest.mark.parametrize(("seconds", "found"), [(7, True), (6.9, False)])
def test_seven_seconds_are_the_least(seconds, found):
    assert (longest_loop(*opened(looped(4000, round(seconds * RATE)))) is not None) == found


@pytest.mark.parametrize(("lengths", "start"), [((10, 14), 12), ((14, 10), 0)])
def test_the_longer_of_two_loops_is_told(lengths, start):
    one, other = (looped(4000 * n, own * RATE, n) for n, own in enumerate(lengths, 1))
    found = longest_loop(*opened(np.vstack([one, bursts(2 * RATE, 9), other])))
    assert found.start_seconds == start
    assert found.seconds == pytest.approx(14, abs=0.5)


def test_a_loop_in_dither_is_none():
    assert longest_loop(*opened(1e-4 * looped(4000, 10 * RATE))) is None
