"""Tuning and drift from windows whose distance from equal temperament is given."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.temporal import measure_timeline
from music_eval.dsp.tuning import measure_tuning
from tests.dsp.planted import timeline_of
from tests.music import RATE, hiss, sine


def tuning_of(cents, size=0.5, **options):
    windows = size * np.exp(2j * np.pi * np.asarray(cents) / 100)
    return measure_tuning(timeline_of(len(windows), tuning=windows), **options)


@pytest.mark.parametrize(
    ("count", "length", "hop"), [(3, 3, 1), (30, 6, 1), (96, 8, 2), (170, 14, 3)]
)
def test_an_even_glide_is_read_at_the_middle_of_each_stretch(count, length, hop):
    found = tuning_of(np.arange(count) / 2)
    middles = np.arange(0, count - length + 1, hop) + (length - 1) / 2
    assert found.seconds == pytest.approx(middles + 1)
    assert found.cents == pytest.approx(middles / 2)
    assert found.offset_cents == pytest.approx(middles.mean() / 2)


@pytest.mark.parametrize("slope", [2, -2])
def test_drift_is_the_range_without_its_outer_three_per_cent(slope):
    drift = tuning_of(slope * np.arange(56)).drift
    assert drift.cents == pytest.approx(0.94 * 100)
    assert drift.rises == (slope > 0)
    assert drift.start_seconds == 3.5
    assert drift.end_seconds == 53.5


def test_drift_needs_four_stretches():
    assert tuning_of([10] * 8).drift is None
    assert tuning_of([10] * 9).drift.cents == 0


@pytest.mark.parametrize(("size", "pitched"), [(0.099, False), (0.101, True)])
def test_weak_peaks_are_no_pitch(size, pitched):
    assert (tuning_of([10] * 9, size) is not None) == pitched


@pytest.mark.parametrize(("cents", "pitched"), [(12.5, True), (12.8, False)])
def test_windows_must_agree_on_one_scale(cents, pitched):
    # The cosine of 12.66 cents is 0.7.
    assert (tuning_of([cents, -cents] * 5) is not None) == pitched


def test_windows_that_touch_a_span_are_left_out():
    cents = np.zeros(20)
    cents[6:11], cents[[5, 11]] = 30, (4, -4)
    found = tuning_of(cents, without=(8, 10))
    assert found.cents[found.seconds == 8.5].size == 0
    assert found.cents[found.seconds == 7.5] == pytest.approx([2])
    assert found.cents[found.seconds == 10.5] == pytest.approx([-2])


@pytest.mark.parametrize(("hz", "counts"), [(90, False), (112, True), (2400, True), (2600, False)])
def test_a_window_holds_the_tuning_of_its_tone_within_the_range(hz, counts):
    (found,) = measure_timeline(open_audio((sine(2, hz) + hiss(2, 1e-4), RATE))).tuning
    expected = np.exp(2j * np.pi * 12 * np.log2(hz / 440))
    assert found == pytest.approx(counts * expected, abs=0.15)


def test_note_bands_hold_the_power_of_their_tones():
    sound = sine(2, 56, 0.2) + sine(2, 272 * 2 ** (24.5 / 12), 0.02)
    (found,) = measure_timeline(open_audio((sound, RATE))).note_dbfs
    assert found[[0, 14 + 24]] == pytest.approx(10 * np.log10([0.02, 0.0002]), abs=0.01)
    assert len(found) == 14 + int(12 * np.log2(8000 / 272))
    assert np.delete(found, [0, 38]).max() < -80
