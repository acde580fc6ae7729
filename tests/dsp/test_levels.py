"""Windows, decibels, whole-file levels and the survey at their edges."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.levels import measure_levels, pearson
from music_eval.dsp.survey import survey_audio
from music_eval.dsp.units import amplitude_of, decibels, power_decibels
from music_eval.dsp.windows import SpanSums, runs_by_sampling, window_bounds
from tests.signals import noise


@pytest.mark.parametrize(
    ("frames", "length", "hop", "starts", "stops"),
    [
        (0, 4, None, [], []),
        (0, 4, 2, [], []),
        (1, 4, 2, [0], [1]),
        (9, 4, None, [0, 4, 8], [4, 8, 9]),
        (8, 4, 2, [0, 2, 4], [4, 6, 8]),
        (9, 4, 2, [0, 2, 4, 5], [4, 6, 8, 9]),
        (5, 4, 1, [0, 1], [4, 5]),
    ],
)
def test_windows_cover_the_audio(frames, length, hop, starts, stops):
    assert [own.tolist() for own in window_bounds(frames, length, hop)] == [starts, stops]


@pytest.mark.parametrize("size", [1, 7, 10, 99])
def test_sums_over_spans_do_not_depend_on_blocks(size):
    values, starts, stops = np.arange(100.0).reshape(2, 50), [1, 10, 5], [10, 11, 49]
    sums = SpanSums(2, starts, stops)
    for start in range(0, 50, size):
        sums.add(start, values[:, start : start + size])
    expected = [values[:, a:b].sum(axis=1) for a, b in zip(starts, stops, strict=True)]
    assert np.array_equal(sums.over(starts, stops).T, expected)
    assert sums.over([], []).shape == (2, 0)


@pytest.mark.parametrize(("shortest", "tried"), [(8, [3, 7, 11]), (1, list(range(3, 13)))])
def test_only_two_places_in_each_shortest_run_are_tried(shortest, tried):
    seen = []
    assert list(runs_by_sampling(seen.append, 3, 13, shortest)) == []
    assert seen == tried


def test_a_run_ends_with_its_range():
    assert list(runs_by_sampling(lambda at: True, 3, 9, 6)) == [(3, 9)]
    assert list(runs_by_sampling(lambda at: True, 3, 4, 1)) == [(3, 4)]


def test_decibels_have_a_floor_and_amplitudes_stay_finite():
    assert [decibels(size) for size in (0, 1e-7, 1e-5, 10)] == [-120, -120, -100, 20]
    with np.errstate(all="raise"):
        assert power_decibels([0, 1e-13, 1e-11, 10]).tolist() == [-120, -120, -110, 10]
    assert [amplitude_of(level) for level in (-20, 1e9)] == pytest.approx([0.1, 1e150])


@pytest.mark.parametrize("gain", [1e-9, 1, 1e9])
@pytest.mark.parametrize("sign", [-1, 1])
def test_correlation_ignores_level_and_offset_and_stays_within_one(gain, sign):
    def of(x, y):
        return pearson(len(x), (x.sum(), y.sum()), (x @ x, y @ y), x @ y)

    x, y = gain * (noise(0.001) + np.array([1, -2])).T
    assert of(x, y) == pytest.approx(np.corrcoef(x, y)[0, 1])
    assert of(x, 0 * y) is None
    assert of(gain + 1e-9 * x, y) is None
    assert pearson(4, (0, 0), (1, 1), sign * 1.001) == sign


@pytest.mark.parametrize(("frames", "length"), [(130, 64), (40_000, 100), (40_001, 101)])
def test_the_outline_has_up_to_400_points_of_64_frames_or_more(frames, length):
    samples = noise(frames / 8000, rate=8000, channels=3) - 0.1
    audio = open_audio((samples, 8000))
    audio.block_frames = 777
    found, starts = measure_levels(audio), np.arange(0, frames, length)
    parts = np.split(samples, starts[1:])
    assert found.envelope_low.tolist() == [part.min() for part in parts]
    assert found.envelope_high.tolist() == [part.max() for part in parts]
    assert 8000 * found.envelope_seconds == pytest.approx(starts + [len(p) / 2 for p in parts])
    assert found.peaks.tolist() == np.abs(samples).max(axis=0).tolist()
    np.testing.assert_allclose(found.products, samples.T @ samples)


def test_a_window_longer_than_the_audio_is_the_audio():
    survey = survey_audio(open_audio((np.full(99, 0.1), 8000)), np.inf)
    assert survey.window_dbfs == pytest.approx([-20])
    assert survey.frame_variance.min() >= 0
