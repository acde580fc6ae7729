"""Each audio probe does what its meaning says."""

import numpy as np
import pytest

from music_eval import Unmeasurable, make_case, open_audio
from music_eval.kinds.audio import probes
from tests.signals import noise, tone

RATE = 8000
CLEAN = noise(10, rate=RATE).astype(np.float32)


def damaged(probe, dose, samples=CLEAN):
    sound = probe().damage(probes.Sound(samples, RATE), dose, np.random.default_rng(0))
    assert sound is None or (sound.rate, sound.samples.dtype) == (RATE, np.float32)
    return sound and sound.samples


def test_noise_lies_its_dose_below_the_music():
    assert np.std(damaged(probes.Noise, 20) - CLEAN) / np.std(CLEAN) == pytest.approx(0.1, 0.01)


def test_clipping_clips_its_share():
    samples = damaged(probes.Clipping, 0.1)
    assert (samples.min(), samples.max()) == (-1, 1)
    assert np.mean(np.abs(samples) == 1) == pytest.approx(0.1, abs=1e-4)


def test_a_dropout_is_one_gap_away_from_the_ends():
    for seconds in (0.5, 5.99):
        gap = np.flatnonzero(~damaged(probes.Dropout, seconds).any(axis=1))
        assert len(gap) == gap[-1] - gap[0] + 1 == round(seconds * RATE)
        assert 2 * RATE <= gap[0] < gap[-1] < 8 * RATE
    assert damaged(probes.Dropout, 6) is None


def test_clicks_jump_to_the_opposite_peak():
    samples = damaged(probes.Clicks, 8)
    changed = samples != CLEAN
    assert changed.any(axis=1).sum() == 8
    assert np.array_equal(samples[changed], -np.sign(CLEAN[changed]) * np.abs(CLEAN).max())


def test_a_lowpass_keeps_what_lies_below_and_removes_the_rest():
    low, high = (tone(2, hz=hz, rate=RATE) for hz in (850, 1020))
    assert np.abs(damaged(probes.Lowpass, 1000, low + high) - low)[2000:-2000].max() < 1e-4
    assert damaged(probes.Lowpass, 4000) is None
    assert damaged(probes.Lowpass, 3999) is not None


def test_bit_crush_rounds_to_steps_below_the_peak():
    step, samples = np.abs(CLEAN).max() / 8, damaged(probes.BitCrush, 4)
    assert np.abs(samples - CLEAN).max() == pytest.approx(step / 2, 1e-3)
    assert np.allclose(samples / step, np.rint(samples / step), atol=1e-5)


def test_a_loop_repeats_the_two_seconds_before_it():
    expected = np.vstack([CLEAN[: 4 * RATE], *[CLEAN[2 * RATE : 4 * RATE]] * 3])
    assert np.array_equal(damaged(probes.LoopCollapse, 0.6), expected)
    assert np.array_equal(damaged(probes.LoopCollapse, 0.9), np.vstack([CLEAN[:RATE]] * 10))


def test_a_shuffle_moves_its_share_of_whole_seconds():
    longer = np.vstack([CLEAN, CLEAN[:7]])
    samples = damaged(probes.SegmentShuffle, 0.6, longer)
    assert (samples[::RATE, 0] != longer[::RATE, 0]).sum() == 6
    assert np.array_equal(np.sort(samples, axis=0), np.sort(longer, axis=0))


def test_detuning_lowers_the_pitch_and_keeps_the_length():
    samples = damaged(probes.Detune, 100, tone(10, rate=RATE))
    assert len(samples) == 10 * RATE
    assert np.abs(np.fft.rfft(samples[:, 0])).argmax() / 10 == pytest.approx(943.9, abs=0.5)


def test_cuts_dead_channels_and_controls():
    assert np.array_equal(damaged(probes.Truncation, 0.3), CLEAN[: 7 * RATE])
    alive = np.column_stack([np.ones(10 * RATE), np.arange(10 * RATE) < 7 * RATE])
    assert np.array_equal(damaged(probes.DeadChannel, 0.3), CLEAN * alive)
    assert np.array_equal(damaged(probes.Polarity, 1), -CLEAN)
    assert np.array_equal(damaged(probes.ChannelSwap, 1), CLEAN[:, [1, 0]])
    assert damaged(probes.DeadChannel, 0.3, CLEAN[:, :1]) is None
    assert damaged(probes.ChannelSwap, 1, CLEAN[:, :1]) is None


def test_a_probe_loads_and_saves_audio_unchanged(tmp_path):
    probe, case = probes.Noise(), make_case({"id": "a", "audio": (CLEAN, RATE)})
    sound = probe.load(case, {})
    assert probe.length(sound) == 10
    assert probe.save(sound, tmp_path / "a") == {"audio": tmp_path / "a.wav"}
    assert np.array_equal(open_audio(tmp_path / "a.wav").samples, CLEAN)
    assert probe.is_same(sound, probes.Sound(CLEAN, RATE))
    assert not probe.is_same(sound, probes.Sound(-CLEAN, RATE))
    assert probe.completed(case)["reference"] is case["audio"]
    assert probe.completed(case.with_fields(reference="b.wav"))["reference"] == "b.wav"


@pytest.mark.parametrize("probe", [probes.Truncation, probes.LoopCollapse])
def test_a_whole_dose_leaves_the_first_frame(probe):
    assert np.array_equal(np.unique(damaged(probe, 1), axis=0), CLEAN[:1])


def test_two_seconds_change_places():
    expected = np.roll(CLEAN[: 2 * RATE], RATE, axis=0)
    assert np.array_equal(damaged(probes.SegmentShuffle, 1, CLEAN[: 2 * RATE]), expected)


@pytest.mark.parametrize("probe", [probes.Clipping, probes.BitCrush])
def test_silence_cannot_be_clipped_or_crushed(probe):
    assert damaged(probe, 0.1, 0 * CLEAN) is None


def test_clicks_may_fall_on_every_frame():
    assert (damaged(probes.Clicks, 99, CLEAN[:3]) != CLEAN[:3]).all()


def test_a_probe_loads_single_precision_and_refuses_what_cannot_be_measured():
    def load(samples):
        return probes.Noise().load(make_case({"id": "a", "audio": (samples, RATE)}), {})

    assert load(CLEAN.astype(float)).samples.dtype == np.float32
    with pytest.raises(Unmeasurable, match="no samples"):
        load(CLEAN[:0])
