"""Holes against rests, note endings and hard stops, and the pass and helpers under them."""

import pickle

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.interruptions import find_interruptions
from music_eval.dsp.onsets import is_in_time, is_on_a_beat
from music_eval.dsp.survey import survey_audio
from music_eval.dsp.windows import runs_by_sampling
from tests.music import RATE, beats, hiss, muted, plucks, sine


def surveyed(sound):
    return survey_audio(open_audio((sound, RATE)))


def holes(sound):
    found = find_interruptions(open_audio((sound, RATE)), surveyed(sound))
    return [pytest.approx((start / RATE, stop / RATE), abs=0.002) for start, stop in found]


@pytest.mark.parametrize("fill", ["zeros", "dither", "held"])
@pytest.mark.parametrize("seed", range(6))
def test_a_hole_is_found_wherever_it_falls(seed, fill):
    random, sound = np.random.default_rng(seed), plucks(4, seed) + hiss(4, 0.003)
    start, frames = random.integers(RATE, 2 * RATE), (320, 800, 12_000)[seed % 3]
    fills = {"zeros": 0, "dither": hiss(frames / RATE, 2e-5), "held": sound[start - 1]}
    assert holes(sound) == []
    sound[start : start + frames] = fills[fill]
    assert holes(sound) == [(start / RATE, (start + frames) / RATE)]


@pytest.mark.parametrize("phase", [0, 0.001])
def test_a_hole_in_a_tone_is_exact_at_a_zero_crossing_and_a_crest(phase):
    sound = muted(sine(2), 1 + phase, 0.1)
    ((start, stop),) = find_interruptions(open_audio((sound, RATE)), surveyed(sound))
    assert (start, stop) == pytest.approx(((1 + phase) * RATE, (1.1 + phase) * RATE), abs=1)


@pytest.mark.parametrize(
    ("sound", "count"),
    [
        (muted(hiss(2), 1, 0.0195), 1),
        (muted(hiss(2), 1, 0.018), 0),
        (muted(hiss(2), 1, 0.3, ramp=0.03), 0),
        (muted(hiss(2), 0, 0.3), 0),
        (muted(hiss(2), 1.7, 0.3), 0),
        (muted(hiss(2), 1, 0.3) + hiss(2, 0.05 * 10 ** (-40 / 20), seed=1), 1),
        (muted(hiss(2), 1, 0.3) + hiss(2, 0.05 * 10 ** (-36 / 20), seed=1), 0),
        (np.append(hiss(6), muted(hiss(2), 1, 0.3) * 10 ** (-30 / 20)), 1),
        (np.append(hiss(6), muted(hiss(2), 1, 0.3) * 10 ** (-35 / 20)), 0),
        (np.concatenate([hiss(1), hiss(0.08) * 10 ** (-11 / 20), 0 * hiss(0.3), hiss(1)]), 1),
        (np.concatenate([hiss(1), hiss(0.08) * 10 ** (-20 / 20), 0 * hiss(0.3), hiss(1)]), 0),
    ],
)
def test_a_hole_is_long_steep_deep_and_inside_the_music(sound, count):
    assert len(holes(sound)) == count


@pytest.mark.parametrize(
    ("start", "seconds", "ramp", "count"),
    [
        (5.25, 0.25, 0.002, 0),
        (5.25, 0.25, 0, 1),
        (5.2, 0.2, 0.002, 1),
        (5.44, 0.06, 0.002, 1),
        (5.2, 0.03, 0.002, 0),
    ],
)
def test_a_stop_with_a_ramp_is_written_if_it_meets_the_beat(start, seconds, ramp, count):
    sound = 0.25 * beats(10) + sine(10, 4000, 0.03) + sine(10, 2900, 0.01)
    assert len(holes(muted(sound, start, seconds, ramp))) == count


def limited(seconds, period):
    """Bursts of noise over a tone, at one level throughout: the beat is in the spectrum alone."""
    share = np.exp(-30 * (np.arange(seconds * RATE) / RATE % period))
    return hiss(seconds, 0.2) * share + sine(seconds, 1000, 0.28) * np.sqrt(1 - share**2)


@pytest.mark.parametrize("period", [0.32, 0.43, 0.6])
@pytest.mark.parametrize(
    ("end", "length", "fits"),
    [(12, 0.25, True), (12, 2, True), (3, 1, True), (12, 0.32, False), (12.2, 0.5, False)],
)
def test_a_stop_in_limited_music_is_written_if_it_fits_the_metre(period, end, length, fits):
    sound, span = limited(12, period), ((end - length) * period, length * period)
    assert not is_on_a_beat(surveyed(sound), round(100 * end * period))
    assert len(holes(muted(sound, *span, ramp=0.003))) == (0 if fits else 1)
    assert len(holes(muted(sound, *span))) == 1


def test_no_gap_is_in_time_without_a_pulse_in_a_short_clip_or_beyond_four_seconds():
    def in_time(sound, start, stop):
        audio = open_audio((muted(sound, start, stop - start), RATE))
        return is_in_time(audio, survey_audio(audio), round(start * RATE), round(stop * RATE))

    assert in_time(limited(16, 0.5), 6, 10)
    assert not in_time(limited(16, 0.5), 5.5, 10)
    assert in_time(limited(5, 0.5), 2, 2.5)
    assert not in_time(limited(4, 0.5), 2, 2.5)
    assert not any(in_time(hiss(12), 6, 6 + tenths / 10) for tenths in range(1, 20))


def test_gated_music_hides_no_plain_hole_and_plain_holes_are_no_gate():
    gated = plain = hiss(6)
    for start in (0.5, 1.1, 1.9, 2.4):
        gated, plain = muted(gated, start, 0.06, 0.002), muted(plain, start, 0.06)
    assert holes(muted(gated, 4, 0.1)) == [(4, 4.1)]
    assert len(holes(plain)) == 4


def test_a_beat_is_felt_from_either_side_within_20_ms():
    survey = surveyed(beats(10))
    assert [f for f in range(510, 590) if is_on_a_beat(survey, f)] == [548, 549, 550, 551, 552]
    assert is_on_a_beat(survey, 50)
    assert is_on_a_beat(survey, 950)
    assert not is_on_a_beat(surveyed(hiss(10)), 500)


def test_the_survey_against_plain_sums():
    samples = np.column_stack([hiss(2) + 0.1, hiss(2, 0.2, seed=1)])
    survey, frames = surveyed(samples), samples.reshape(200, 160, 2)
    assert survey.frame_power == pytest.approx(np.square(frames).mean(axis=1).T)
    assert survey.frame_variance == pytest.approx(frames.var(axis=1).mean(axis=1))
    windows = np.square(samples).reshape(8, -1).mean(axis=1)
    assert survey.window_dbfs == pytest.approx(10 * np.log10(windows))


def test_the_typical_level_leaves_silence_out():
    levels = [-10, -20, -30, -40, -49, -51, -90, -90]
    sound = np.concatenate([sine(0.4, 500, 2**0.5 * 10 ** (level / 20)) for level in levels])
    assert surveyed(sound).typical_dbfs == pytest.approx(-20)


@pytest.mark.parametrize(
    ("marks", "runs"),
    [
        ("..####..###.", [(2, 6)]),
        ("###.##...", [(0, 6)]),
        ("####.#..####", [(0, 4), (8, 12)]),
        ("......", []),
    ],
)
def test_runs_carry_on_over_one_failure(marks, runs):
    assert list(runs_by_sampling(lambda at: marks[at] == "#", 0, len(marks), 4)) == runs


def test_opened_audio_can_be_sent_to_a_worker():
    audio = open_audio((np.column_stack([hiss(1), sine(1)]).astype(np.float32), RATE))
    copy = pickle.loads(pickle.dumps(audio))
    assert np.array_equal(copy.samples, audio.samples)
    assert (copy.sample_rate, copy.encoding, copy.dtype) == (RATE, audio.encoding, np.float32)


@pytest.mark.parametrize(("stop", "fits"), [(6, True), (6.25, False)])
def test_a_gap_that_ends_on_a_weak_offbeat_is_not_in_time(stop, fits):
    after = np.arange(12 * RATE) / RATE % 0.5
    accents = np.exp(-30 * after) + 0.15 * np.exp(-30 * ((after - 0.25) % 0.5))
    audio = open_audio((muted(hiss(12, 0.2) * (0.05 + accents), stop - 0.5, 0.5), RATE))
    span = round((stop - 0.5) * RATE), round(stop * RATE)
    assert is_in_time(audio, survey_audio(audio), *span) == fits
