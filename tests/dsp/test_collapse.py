"""Steady stretches in given note levels, and the swing of planted pulses."""

import numpy as np
import pytest

from music_eval.dsp import collapse
from music_eval.dsp.collapse import Collapse, longest_collapse
from tests.dsp.planted import RATE, at_levels, opened, timeline_of
from tests.signals import noise

STEADY = np.tile(noise(128 / RATE, rate=RATE, channels=1), (2500, 1))


def notes(count, *steady, bands=4):
    """Levels that jump by 20 dB from window to window, except in the steady spans."""
    levels = np.outer(np.resize([-10.0, -30.0], count), np.ones(bands))
    for first, last in steady:
        levels[first:last] = -20
    return levels


def found_in(levels, sound=STEADY, **fields):
    audio, survey = opened(sound[: (len(levels) + 1) * RATE])
    return longest_collapse(audio, survey, timeline_of(len(levels), levels, **fields))


@pytest.mark.parametrize("batch", [256, 3])
def test_the_longest_of_several_stretches(monkeypatch, batch):
    monkeypatch.setattr(collapse, "_STRETCHES_PER_CALL", batch)
    assert found_in(notes(32, (1, 8), (11, 20), (23, 31))) == Collapse(11, 21, True)
    assert found_in(notes(12, (2, 9))) == Collapse(2, 10, True)
    assert found_in(notes(12, (2, 8))) is None


@pytest.mark.parametrize(
    ("windows", "bands", "found"), [(3, 3, True), (2, 3, False), (3, 2, False)]
)
def test_three_windows_of_three_bands_are_the_least(windows, bands, found):
    assert (found_in(notes(windows, (0, windows), bands=bands)) is not None) == found


@pytest.mark.parametrize(
    ("means", "wavers", "found"),
    [
        ([0, 0, 0, 0], [1, 1, 1, 5], True),
        ([0, 0, 0, 0], [1, 1, 1.1, 5], False),
        ([0, 0, 0, -46], [0, 0, 5, 5], True),
        ([0, 0, 0, -44], [0, 0, 5, 5], False),
        ([0, 0, -46, -46], [0, 5, 0, 0], False),
    ],
)
def test_most_bands_within_45_db_must_keep_to_one_db(means, wavers, found):
    levels = np.array(means) - 20.0 + np.outer([1, -1, 1, -1], wavers)
    assert (found_in(levels) is not None) == found


def test_each_stretch_has_its_own_strong_bands():
    levels = notes(12, (4, 12))
    levels[4:] -= 70
    assert found_in(levels) == Collapse(4, 13, True)


@pytest.mark.parametrize(
    ("typical", "level", "found"),
    [(-20, -39.9, True), (-20, -40.1, False), (-50, -59.9, True), (-50, -60, False)],
)
def test_a_collapse_is_loud(typical, level, found):
    sound = STEADY[: 4 * RATE] / STEADY[:128].std() * 10 ** (typical / 20)
    assert (found_in(notes(3, (0, 3)), sound, rms_dbfs=level) is not None) == found


def test_dither_is_no_collapse():
    assert found_in(notes(3, (0, 3)), at_levels([-90] * 400)) is None


@pytest.mark.parametrize(
    ("spectrum", "is_noise"),
    [
        ([0, 1.5, 0, 1.5, 0], True),
        ([0, 1.6, 0, 1.6, 0], False),
        ([0, -8, -16, -24, -32, -40, -48, -56, -90], True),
        ([0, -8, -16, -24, -32, -40, -70], False),
    ],
)
def test_noise_is_smooth_across_its_strong_bands(spectrum, is_noise):
    levels = notes(11, bands=len(spectrum))
    levels[2:9] = np.array(spectrum) - 20
    assert found_in(levels) == Collapse(2, 10, is_noise)


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize(("swing_db", "found"), [(1.2, True), (1.5, False)])
def test_a_pulse_is_heard_even_where_the_channels_cancel(polarity, swing_db, found):
    # In no steady rhythm, since noise that keeps a beat is a drum whatever its swing.
    signs = np.array([1, 1, 1, -1, -1, -1, -1, 1, -1, 1, 1, -1, 1, -1, -1, 1])
    gains = np.resize(np.repeat(10 ** (signs * swing_db / 20), 2048), (32_000, 1))
    sound = STEADY[:32_000] * gains * [1, polarity]
    assert (found_in(notes(3, (0, 3)), sound) is not None) == found


@pytest.mark.parametrize(("rate", "length"), [(8000, 512), (44_100, 2048)])
@pytest.mark.parametrize("downmix", [True, False])
def test_the_swing_against_a_plain_spectrogram(rate, length, downmix):
    signal = pytest.importorskip("scipy.signal")
    sound = signal.sosfilt(
        signal.cheby1(4, 1, 800, fs=rate, output="sos"), noise(2, rate=rate), axis=0
    )
    part = sound[rate // 2 : 3 * rate // 2]
    power = signal.spectrogram(
        (part.mean(axis=1, keepdims=True) if downmix else part).T,
        rate,
        "hann",
        length,
        0,
        None,
        False,
    )[2].mean(axis=0)
    edges = np.unique(np.minimum(np.geomspace(60, 10_000, 21), rate / 2) * length // rate)
    bands = np.array([own.sum(axis=0) for own in np.split(power, edges.astype(int))[1:-1]])
    strong = bands[bands.mean(axis=1) > bands.mean(axis=1).max() / 10**4.5]
    assert len(strong) < len(bands)
    expected = (10 * np.log10(strong)).mean(axis=0).std()
    assert collapse._swing_db(opened(sound, rate)[0], 0.5, 1.5, downmix) == pytest.approx(expected)


def test_a_stretch_is_judged_by_its_own_strongest_band():
    levels = notes(24)
    levels[12:21] = -70
    assert found_in(levels) == Collapse(12, 22, True)
