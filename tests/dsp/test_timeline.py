"""Window features of tiny and silent audio, the ending, and repetition against all pairs."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp import repetition
from music_eval.dsp.ending import measure_ending
from music_eval.dsp.repetition import measure_repetition
from music_eval.dsp.spectrum import rolloff_bin, welch_spectrum
from music_eval.dsp.summaries import describe
from music_eval.dsp.temporal import Timeline, _profiles, measure_timeline
from tests.signals import noise

SPECTRAL = ["centroid_hz", "bandwidth_hz", "rolloff_95_hz", "flatness"]


@pytest.mark.parametrize("samples", [np.zeros(100), np.array([0.5])])
def test_silence_and_one_sample_have_no_spectrum(samples):
    found = measure_timeline(open_audio((samples, 8000)))
    assert [found.features[f"spectral_{name}"][0] for name in SPECTRAL] == [0, 0, 0, 0]
    assert found.features["zero_crossing_rate"] == [0]
    assert found.profiles.tolist() == [[0] * 64]
    assert found.tuning == [0]


@pytest.mark.parametrize("frames", [3, 30, 510, 512, 1001])
@pytest.mark.parametrize("level", [1e-3, 1])
def test_a_short_window_of_two_channels_against_plain_formulas(frames, level):
    samples = level * (noise(1, rate=frames) + 0.05)
    found = measure_timeline(open_audio((samples, 8000)), downmix=False)
    power = np.mean(np.abs(np.fft.rfft(samples.T * np.hanning(frames))) ** 2, axis=0)
    hz, edges = np.fft.rfftfreq(frames, 1 / 8000), np.geomspace(20, 4000, 65)
    centroid = np.average(hz, weights=power)
    expected = {
        "rms_dbfs": 10 * np.log10(np.mean(samples**2)),
        "spectral_centroid_hz": centroid,
        "spectral_bandwidth_hz": np.average((hz - centroid) ** 2, weights=power) ** 0.5,
        "spectral_rolloff_95_hz": hz[np.argmax(np.cumsum(power) >= 0.95 * power.sum())],
        "spectral_flatness": np.exp(np.log(power[1:]).mean()) / power[1:].mean(),
        "zero_crossing_rate": np.mean(np.diff(samples < 0, axis=0)),
    }
    assert {name: own[0] for name, own in found.features.items()} == pytest.approx(expected, 1e-4)
    bands = [power[(hz >= edges[n]) & (hz < edges[n + 1])] for n in range(64)]
    means = np.array([own.mean() if len(own) else 0 for own in bands])
    logs = np.log10(np.maximum(means, means.max() / 1e8) + 1e-12)
    logs -= logs.mean()
    np.testing.assert_allclose(found.profiles[0], logs / np.linalg.norm(logs), atol=1e-9)


def test_a_nearly_flat_profile_has_unit_length_too():
    assert _profiles(np.array([[1, 1.001]]))[0] == pytest.approx([-(0.5**0.5), 0.5**0.5])


def test_by_default_the_channels_are_mixed_first():
    audio = open_audio((noise(0.1, channels=1) * [1, -1], 48_000))
    assert measure_timeline(audio).features["rms_dbfs"] == [-120]
    assert measure_ending(audio)["tail_rms_dbfs"] == -120
    assert not welch_spectrum(audio).power.any()


def test_the_ending_of_channels_that_are_not_mixed():
    samples = np.repeat([[0.9, 0.9], [0.01, -0.01], [0.1, -0.1]], [10, 25, 25], axis=0)
    samples[-1] = 0, -(0.02**0.5)
    assert measure_ending(open_audio((samples, 100)), downmix=False) == pytest.approx(
        {
            "tail_seconds": 0.25,
            "tail_rms_dbfs": -20,
            "tail_to_previous_rms_delta_db": 20,
            "last_sample_absolute": 0.02**0.5,
        }
    )


@pytest.mark.parametrize(("at", "share"), [(0, 0.5), (255, 0.5), (256, 0.5), (511, 1), (599, 1)])
def test_rolloff_at_the_seams_of_its_groups(at, share):
    power = np.zeros(600)
    power[at] = 1
    power[-1] += 1 / share - 1
    assert rolloff_bin(power, share) == at


@pytest.mark.parametrize(("rate", "top_hz"), [(8000, 4000), (96_000, 24_000)])
def test_the_picture_shows_the_level_of_a_tone_in_its_band(monkeypatch, rate, top_hz):
    monkeypatch.setattr("music_eval.dsp.spectrum._PICTURE_COLUMNS", 3)
    hz = 40 * (top_hz / 40) ** (39.5 / 40)
    sound = 0.02**0.5 * np.sin(2 * np.pi * hz * np.arange(20 * 4096) / rate)
    found = welch_spectrum(open_audio((sound, rate)))
    assert found.picture_range_hz == (40, top_hz)
    band = found.picture_db[:, 0].argmax()
    assert band >= 124  # the top fortieth
    assert found.picture_db[band] == pytest.approx([-20] * 3, abs=1.42)  # a Hann window's scallop
    assert found.picture_db[:124].max() < -90


def repetition_of(profiles):
    starts = np.arange(len(profiles), dtype=float)
    return measure_repetition(Timeline(starts, starts + 2, {}, profiles, None, None))


@pytest.mark.parametrize("count", [9, 10, 60])
@pytest.mark.parametrize("spread", [0.002, 0.3, 3])
@pytest.mark.parametrize("cells", [1, 200, 10**6])
def test_repetition_against_the_whole_matrix(monkeypatch, count, spread, cells):
    monkeypatch.setattr(repetition, "_CELLS_PER_BLOCK", cells)
    angles = np.random.default_rng(count).normal(0, spread, count)
    profiles, sounds = np.column_stack([np.cos(angles), np.sin(angles)]), np.arange(count) != 3
    found = repetition_of(profiles * sounds[:, None])
    far = (np.abs(np.arange(count) - np.arange(count)[:, None]) >= 8) & np.outer(sounds, sounds)
    cosines = np.cos(angles - angles[:, None])
    pairs, best = cosines[np.triu(far)], np.where(far, cosines, -1).max(axis=1)[far.any(axis=1)]
    expected = [pairs.mean(), *np.percentile(pairs, [5, 95, 0, 100])]
    assert list(found.similarity.values()) == pytest.approx(expected, abs=1e-9)
    assert found.pair_count == len(pairs)
    assert found.comparable_window_count == len(best)
    assert found.near_duplicate_window_ratio == np.mean(best >= 0.995)


@pytest.mark.parametrize("sign", [-1, 1])
def test_rounding_never_takes_a_similarity_past_one(sign):
    profiles = np.zeros((9, 1))
    profiles[[0, 8], 0] = 1.001, sign
    assert set(repetition_of(profiles).similarity.values()) == {sign}


def test_without_a_far_pair_there_are_no_statistics():
    nothing = describe(np.array([np.nan]))
    assert list(nothing.values()) == [None] * 5
    assert repetition_of(np.ones((8, 1))) == repetition.Repetition(0, nothing, 0, None)
