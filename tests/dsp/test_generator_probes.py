"""Each probe for a generator's fault does what its meaning says."""

import numpy as np
import pytest

from music_eval.dsp import generator_probes as probes
from tests.dsp.test_probes import CLEAN, RATE, damaged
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
