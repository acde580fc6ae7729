"""The stages of the tempo estimate against the autocorrelation of pulses."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp import tempo
from music_eval.dsp.hearing import hear

FPS = 22_050 / 256
TEMPI = 40 * 1.001 ** np.arange(1800)


def pulses(seconds, bpm, size=1.0):
    """An onset strength without a mean, whose autocorrelation is a sum of five cosines."""
    turns = np.arange(round(seconds * FPS)) / FPS * bpm / 60
    return size * sum(np.cos(2 * np.pi * n * turns) for n in range(1, 6)) / 2.5**0.5


def salience(bpm, true_bpm, seconds):
    """The weighted autocorrelation of `pulses` at a half, one, two and four beats of `bpm`."""
    lags = 60 / np.asarray(bpm)[..., None] * [0.5, 1, 2, 4]
    cosines = sum(np.cos(2 * np.pi * n * lags * true_bpm / 60) for n in range(1, 6)) / 5
    return np.average(cosines * np.maximum(0, 1 - lags / seconds), -1, [1, 2, 2, 2])


@pytest.fixture
def estimate(monkeypatch):
    """Estimate from a given onset strength."""
    monkeypatch.setattr(tempo, "_onset_strength", lambda strength: strength)
    return tempo.estimate_tempo


@pytest.mark.parametrize(("seconds", "size"), [(4, 1e-3), (12, 1)])
def test_periodicity_is_the_autocorrelation_and_ends_with_the_signal(seconds, size):
    found = tempo._recurrence(pulses(seconds, 120, size)) @ tempo._WEIGHTS
    np.testing.assert_allclose(found, salience(TEMPI, 120, seconds), atol=0.2 / seconds)


@pytest.mark.parametrize(
    ("chosen", "top", "expected"), [(50, 45, 45), (50, 99, 70), (50, 0, 30), (5, 0, 0)]
)
def test_a_preferred_tempo_climbs_its_peak_by_two_per_cent_at_most(chosen, top, expected):
    places = np.arange(100)
    assert tempo._peak(200.0 - np.abs(places - top), places == chosen) == expected


@pytest.mark.parametrize(("bpm", "second"), [(120, 240), (170, 85)])
def test_a_steady_pulse(estimate, bpm, second):
    found = estimate(pulses(24, bpm))
    both = np.array([bpm, second])
    weights = salience(both, bpm, 12) * np.exp(-0.5 * (np.log2(both / 145) / 0.8) ** 2)
    assert [found.bpm, found.second_bpm] == pytest.approx(both, rel=0.002)
    assert found.strength == pytest.approx(max(0.5, weights[0] / weights.sum()), abs=0.01)
    assert found.clarity == pytest.approx(salience(bpm, bpm, 12), abs=0.01)
    assert found.local[:4, 0] == pytest.approx([6, 10, 14, 18], abs=0.03)
    assert found.local[:, 1] == pytest.approx(bpm, rel=0.002)


def test_the_local_tempo_follows_a_change_and_skips_a_rest(estimate):
    found = estimate(np.concatenate([pulses(32, 120), pulses(12, 120, 0), pulses(12, 132)]))
    by_second = {round(seconds): bpm for seconds, bpm in found.local}
    assert found.bpm == pytest.approx(120, rel=0.002)
    assert by_second[6] == pytest.approx(120, rel=0.002)
    assert by_second[50] == pytest.approx(132, rel=0.002)
    assert 38 not in by_second


@pytest.mark.parametrize(("size", "heard"), [(0.078, False), (0.082, True)])
def test_a_pulse_must_move_the_bands(estimate, size, heard):
    found = estimate(pulses(12, 120, size))
    assert (found.bpm is not None) == heard
    assert bool(len(found.local)) == heard


@pytest.mark.parametrize(("seconds", "least"), [(4, 0.1 * 3**0.5), (12, 0.1)])
@pytest.mark.parametrize("share", [0.9, 1.1])
def test_a_shorter_clip_needs_a_clearer_pulse(estimate, seconds, least, share):
    strength = pulses(seconds, 120)
    # Two opposite spikes add to the energy, and cancel at the lags of the beat.
    energy = len(strength) * (salience(120, 120, seconds) / (share * least) - 1)
    strength[:2] += (energy / 2) ** 0.5 * np.array([1, -1])
    found = estimate(strength)
    assert found.clarity == pytest.approx(share * least, rel=0.03)
    assert (found.bpm is not None) == (share > 1)


def test_silence_has_no_tempo():
    found = tempo.estimate_tempo(hear(open_audio((np.zeros(4 * 8000), 8000))))
    assert found.bpm is None
    assert found.clarity == 0
    assert found.strength == 0.5
