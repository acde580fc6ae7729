"""The cutoff of spectra that are given strip by strip, and the strips against SciPy."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.cutoff import Cutoff, measure_cutoff
from music_eval.dsp.spectrum import Spectrum, power_of_two_near, welch_spectrum
from tests.signals import noise


def cutoff_of(*columns_db):
    """Each column has 100 strips of 100 Hz, and the Nyquist frequency lies a little above."""
    strips = 10 ** (np.array(columns_db, float) / 10)
    return measure_cutoff(Spectrum(None, None, 10_050.0, None, None, strips, 100.0, None, None))


def steps(*levels_and_ends):
    levels, ends = zip(*levels_and_ends, strict=True)
    return np.repeat(np.array(levels, float), np.diff(ends, prepend=0))


def band(strips, level_db=0):
    return steps((level_db, strips), (-200, 100))


@pytest.mark.parametrize("gain_db", [-60, 30])
@pytest.mark.parametrize(
    ("column", "hz"),
    [
        (band(100), 10_050),
        (band(99), 9900),
        (band(1), 100),
        (steps((0, 30), (-51, 100)), 3000),
        (steps((0, 30), (-49, 100)), 10_050),
        (steps((0, 10), (-40, 60), (-61, 100)), 6000),
        (steps((0, 10), (-40, 60), (-59, 100)), 10_050),
        (steps((0, 10), (-79, 60), (-200, 100)), 6000),
        (steps((0, 10), (-81, 60), (-200, 100)), 1000),
        (steps((0, 10), (-200, 50), (-30, 51), (-200, 100)), 5100),
        (steps((-200, 10), (0, 30), (-60, 100)), 3000),
        (steps((0, 10), (-40, 45), (-55, 50), (-70, 100)), 4500),
        (steps((0, 10), (-40, 45), (-55, 51), (-70, 100)), 10_050),
        (-1.5 * np.arange(100), 5400),
    ],
)
def test_the_highest_cliff_or_else_the_end_of_the_range(column, hz, gain_db):
    assert cutoff_of(column + gain_db) == Cutoff(hz, hz, 0)


@pytest.mark.parametrize(("bright", "hz"), [(1, 3000), (2, 8000)])
def test_what_fills_less_than_a_tenth_of_the_columns_is_ignored(bright, hz):
    assert cutoff_of(*[band(80)] * bright, *[band(30)] * (20 - bright)).hz == hz


@pytest.mark.parametrize(
    ("dull", "level_db", "expected"),
    [
        (4, 0, Cutoff(8000, 3000, 0.8)),
        (3, 0, Cutoff(8000, 8000, 0)),
        (10, -8.3, Cutoff(8000, 3000, 0.5)),
        (10, -8.8, Cutoff(8000, 8000, 0)),
    ],
)
def test_a_loss_holds_for_a_fifth_of_the_time_and_a_twentieth_of_the_power(
    dull, level_db, expected
):
    assert cutoff_of(*[band(80)] * (20 - dull), *[band(30, level_db)] * dull) == expected


def test_a_gradual_loss_is_dated_at_its_halfway_point():
    found = cutoff_of(*[band(80)] * 2, band(56), band(55), band(54), *[band(30)] * 5)
    assert found == Cutoff(8000, 3000, 0.3)


def test_audio_that_is_nine_tenths_silent_has_no_cutoff():
    assert cutoff_of(band(50), *[band(50, -200)] * 19) is None


@pytest.mark.parametrize(("rate", "frames"), [(8000, 90_000), (96_000, 30_000), (8000, 1001)])
def test_the_spectrum_and_its_strips_equal_scipys(monkeypatch, rate, frames):
    signal = pytest.importorskip("scipy.signal")
    monkeypatch.setattr("music_eval.dsp.spectrum._PICTURE_COLUMNS", 4)
    monkeypatch.setattr("music_eval.dsp.spectrum._SEGMENTS_PER_CALL", 3)
    samples, length = noise(frames / rate, rate=rate) + 0.2, min(frames, 8192)
    found = welch_spectrum(open_audio((samples, rate)))
    hz, _, power = signal.spectrogram(
        samples.mean(axis=1), rate, "hann", length, length // 2, scaling="spectrum"
    )
    power *= (length / 2) ** 2
    assert found.frequencies_hz == pytest.approx(hz)
    np.testing.assert_allclose(found.power, power.mean(axis=1), 1e-6)
    width, count = round(100 * length / rate), power.shape[1]
    assert found.strip_hz == pytest.approx(width * hz[1])
    power[1:] /= 2
    strips = power[: (len(hz) - 1) // width * width].reshape(-1, width, count).sum(axis=1)
    column = np.arange(count) * min(4, count) // count
    expected = [strips[:, column == own].sum(axis=1) for own in range(min(4, count))]
    np.testing.assert_allclose(found.strips, expected, 1e-6)


@pytest.mark.parametrize(("frames", "length"), [(0.5, 2), (2, 2), (720, 512), (730, 1024)])
def test_the_nearest_power_of_two(frames, length):
    assert power_of_two_near(frames) == length
