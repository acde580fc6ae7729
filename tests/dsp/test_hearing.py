"""The front end against planted tones, librosa's mel bands and SciPy's filters."""

from unittest import mock

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp import hearing
from music_eval.dsp.hearing import FRAMES_PER_SECOND, ONSETS_PER_SECOND, hear
from music_eval.dsp.moving import moving_mean
from tests import band
from tests.signals import melody, noise


def heard(samples, rate=band.RATE):
    return hear(open_audio((samples, rate)))


@pytest.mark.parametrize("rate", [8000, 22_050, 48_000])
@pytest.mark.parametrize("cents", [-35, 0, 20])
def test_a_tone_has_its_class_its_tuning_and_its_level(rate, cents):
    hz = 440 * 2 ** ((3 + cents / 100) / 12)
    tone = 0.1 * 2**0.5 * np.sin(2 * np.pi * hz * np.arange(2 * rate) / rate)
    with mock.patch.object(hearing, "_pitch_classes", wraps=hearing._pitch_classes) as folding:
        found = heard(tone, rate)
    _, tuning_semitones = folding.call_args.args
    assert set(found.chroma[4:-4].argmax(axis=1)) == set(found.treble[4:-4].argmax(axis=1)) == {0}
    assert 100 * tuning_semitones == pytest.approx(cents, abs=1.5)
    assert found.level_db[4:-4] == pytest.approx(-20, abs=0.1)


@pytest.mark.parametrize("pitch", range(29, 52, 2))
def test_the_bass_is_told_from_the_chord_above_it(pitch):
    found = heard(band.notes([(0, 1, note) for note in (pitch, 62, 66, 69)], 1))
    assert found.bass.sum(axis=0).argmax() == pitch % 12


def test_onsets_lie_at_their_times():
    found = heard(band.drums([0.5, 2.97, 4.0], 5))
    for at in (0.5, 2.97, 4.0):
        first = round((at - 0.3) * ONSETS_PER_SECOND)
        peak = first + found.onsets[first:][:50].argmax()
        assert peak / ONSETS_PER_SECOND == pytest.approx(at, abs=0.02)


@pytest.mark.parametrize("gain", [1e-4, 1, 1e30])
def test_onsets_are_the_rise_over_neighbouring_mel_bands_at_any_level(gain):
    librosa, filters = pytest.importorskip("librosa"), pytest.importorskip("scipy.ndimage")
    samples = (melody(4, 22_050) + noise(4, 0.002, 22_050)).mean(axis=1)
    power = librosa.feature.melspectrogram(y=samples, n_fft=1024, hop_length=256, n_mels=64).T
    levels = 10 * np.log10(np.maximum(power, power.max() / 1e6))
    rises = (levels[2:] - filters.maximum_filter1d(levels, 3)[:-2]).clip(0).mean(axis=1)
    found = heard(gain * samples, 22_050).onsets
    np.testing.assert_allclose(found[2 : len(levels)], rises, atol=1e-3)


def test_the_size_of_the_blocks_changes_nothing(monkeypatch):
    samples = band.notes(band.tune(7), 7)
    usual = heard(samples)
    monkeypatch.setattr(hearing, "_BLOCK_FRAMES", 9)
    for name, values in vars(heard(samples)).items():
        np.testing.assert_allclose(values, getattr(usual, name), rtol=2e-3, atol=2e-3, err_msg=name)


def test_channels_that_cancel_are_still_heard():
    samples = band.notes([(0, 2, 67)], 2)
    found = heard(np.column_stack([samples, -samples]))
    assert found.is_pitched
    assert found.chroma[round(FRAMES_PER_SECOND)].argmax() == 7


@pytest.mark.parametrize("seed", range(4))
def test_noise_and_drums_have_no_notes_but_notes_under_drums_do(seed):
    drums = band.drums(np.arange(0, 4, 0.25), 4, seed)
    assert not heard(noise(4, rate=band.RATE, seed=seed)).is_pitched
    assert not heard(drums).is_pitched
    assert heard(3 * drums + band.strummed(band.timed("Am F"))).is_pitched


def test_a_moving_mean_shortens_at_the_ends():
    assert moving_mean(np.array([3.0, 0, 0, 6]), 1).tolist() == [1.5, 1, 2, 3]
