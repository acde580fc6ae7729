"""Each probe for a generator's fault does what its meaning says."""

import numpy as np
import pytest

from music_eval.kinds.audio import generator_probes as probes
from tests.kinds.audio.test_probes import CLEAN, RATE, damaged
from tests.signals import tone


def peak_hz(samples):
    return np.abs(np.fft.rfft(samples[:, 0])).argmax() * RATE / len(samples)


def test_an_interruption_holds_one_sample():
    held = np.flatnonzero(~np.diff(damaged(probes.Interruption, 0.25), axis=0).any(axis=1))
    assert len(held) == held[-1] - held[0] + 1 == RATE // 4 - 1
    assert 2 * RATE <= held[0] < 5 * RATE
    assert damaged(probes.Interruption, 5.1) is None


def test_silence_at_either_end():
    frames = np.arange(10 * RATE)[:, None]
    assert np.array_equal(damaged(probes.LateStart, 0.3), CLEAN * (frames >= 3 * RATE))
    assert np.array_equal(damaged(probes.PaddedCut, 0.3), CLEAN * (frames < 7 * RATE))


@pytest.mark.parametrize(
    ("probe", "share"), [(probes.NoiseCollapse, 0.02), (probes.DroneCollapse, 1)]
)
def test_a_collapse_keeps_the_level_and_a_drone_the_last_pitch(probe, share):
    music = np.vstack(
        [tone(3.8, hz=300, rate=RATE), tone(0.2, rate=RATE), tone(6, hz=300, rate=RATE)]
    )
    samples = damaged(probe, 0.6, music)
    assert np.allclose(samples[: 4 * RATE], music[: 4 * RATE])
    assert samples[4 * RATE :].std() == pytest.approx(music.std(), 1e-3)
    power = np.abs(np.fft.rfft(samples[4 * RATE :, 0])) ** 2
    assert power[6 * 960 : 6 * 1040].sum() / power.sum() == pytest.approx(share, abs=0.005)
    assert damaged(probe, 0.6, music[:1]) is None


def test_the_pitch_falls_evenly():
    samples = damaged(probes.PitchDrift, 100, tone(10, rate=RATE))
    for second in (0, 9):
        expected = 1000 * 2 ** (-(second + 0.5) / 120)
        assert peak_hz(samples[second * RATE :][:RATE]) == pytest.approx(expected, abs=2)


def test_a_late_lowpass_spares_the_first_half():
    high = tone(2, hz=2000, rate=RATE)
    samples = damaged(probes.LateLowpass, 1000, high)
    assert np.allclose(samples[:RATE], high[:RATE])
    assert np.abs(samples[RATE:-2000]).max() < 1e-4
    assert damaged(probes.LateLowpass, 4000) is None


def test_an_interruption_starts_between_a_fifth_and_a_half_and_fills_half_at_most():
    starts = set()
    for seed in range(40):
        ramp = np.arange(10.0)[:, None]
        held = probes.Interruption().change(ramp, 1, 5, np.random.default_rng(seed))
        starts.add(int(np.diff(held[:, 0]).argmin()))
    assert starts == {2, 3, 4}


@pytest.mark.parametrize("probe", [probes.NoiseCollapse, probes.DroneCollapse])
def test_a_whole_collapse_leaves_the_first_frame_and_silence_stays_silent(probe):
    assert (damaged(probe, 1, CLEAN[:9]) == CLEAN[:9]).all(axis=1).tolist() == [True] + [False] * 8
    assert not damaged(probe, 0.5, 0 * CLEAN[:99]).any()


def test_a_drone_has_the_spectrum_of_all_that_came_before_and_no_pulse():
    drone = damaged(probes.DroneCollapse, 0.9, CLEAN[:4000])[400:, 0]
    sizes = np.abs(np.fft.rfft(CLEAN[:400].mean(axis=1) * np.hanning(400), 3600))[1:-1]
    spectrum = np.fft.rfft(drone)[1:-1]
    assert np.corrcoef(np.abs(spectrum), sizes)[0, 1] == pytest.approx(1)
    quarters = np.histogram(np.angle(spectrum), 4)[0] / len(spectrum)
    assert quarters == pytest.approx(0.25, abs=0.04)


def test_a_drift_starts_in_place_and_follows_its_closed_form():
    frames = np.cumsum(2 ** (np.linspace(0, -1, RATE) / 12)) - 1
    expected = 0.1 * np.sin(2 * np.pi * 500 * frames / RATE)
    found = damaged(probes.PitchDrift, 100, tone(1, hz=500, rate=RATE))[:, 1]
    assert np.abs(found - expected)[200:].max() < 2e-4
