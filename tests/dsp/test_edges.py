"""Block boundaries, single rails and defaults, where a slip leaves ordinary signals unchanged."""

import numpy as np
import pytest

from music_eval import read_resampled
from music_eval.dsp.clipping import clipped_samples
from music_eval.dsp.spectrum import analysed_signals
from music_eval.dsp.steps import find_steps
from music_eval.dsp.temporal import _profiles
from music_eval.formats.audio import audio_from_array
from tests.evidence import measured, result_of
from tests.signals import RATE, noise, tone


def as_audio(samples):
    return audio_from_array(samples, RATE)


def test_the_downmix_is_the_mean_of_all_channels():
    block = noise(0.01, channels=5).T
    assert analysed_signals(block.copy(), True) == pytest.approx(block.mean(axis=0)[None])


def test_a_step_between_two_blocks_counts_once():
    audio = as_audio(np.zeros((10, 1)))
    samples = np.zeros((2 * audio.block_frames + 5, 1))
    samples[audio.block_frames :] = 0.75
    samples[-1] = 0
    steps = find_steps(as_audio(samples))
    assert steps.first_frames == [audio.block_frames - 1, len(samples) - 2]
    assert steps.count == 2


@pytest.mark.parametrize("rail", [-0.5, 0.5])
def test_a_sample_exactly_at_either_threshold_is_clipped(rail):
    found = clipped_samples(as_audio(np.array([[0.0], [rail], [0.1]])), 0.5)
    assert (found.samples, found.first_frame, found.last_frame) == (1, 1, 1)


def test_a_profile_is_floored_80_db_below_its_largest_band():
    logs = np.array([4.0, 0.0, -4.0, -4.0]) + 1
    profile, flat, silent = _profiles(np.array([[1e4, 1, 1e-6, 0], [1e-3] * 4, [0] * 4]))
    assert profile == pytest.approx(logs / np.linalg.norm(logs))
    assert not flat.any()
    assert not silent.any()


def test_resampled_reading_gives_every_channel_and_frame_by_default():
    samples = tone(0.5) * [1, -0.5]
    expected = (tone(0.5, rate=16_000) * [1, -0.5]).T
    found = read_resampled(as_audio(samples), 16_000)
    assert found.shape == expected.shape
    assert found[:, 500:-500] == pytest.approx(expected[:, 500:-500], abs=1e-5)


@pytest.mark.parametrize("reference", [(noise(1), 44_100), (noise(1)[:, :1], RATE)])
def test_another_rate_or_layout_is_not_exact(reference):
    found = measured("pairwise", audio=(noise(1), RATE), reference=reference)
    assert found["reference_pcm_exact"] is False


@pytest.mark.parametrize("lag", [-480, 480])
def test_divergence_is_timed_in_the_audio_after_a_lag(lag):
    reference = noise(2)
    samples = np.roll(reference, lag, axis=0)
    samples[RATE:] += 0.01
    found = measured("pairwise", audio=(samples, RATE), reference=(reference, RATE))
    assert found["reference_lag_frames"] == lag
    assert found["reference_first_divergence_seconds"] == 1


def test_pyloudnorm_says_why_it_has_no_figure():
    pytest.importorskip("pyloudnorm")
    path = "production_quality.loudness.integrated_lufs"
    options = {"meter": "pyloudnorm"}
    silent = result_of("production_quality", options, audio=(0 * tone(4), RATE))
    assert silent["missing"][path] == "pyloudnorm finds no window above its gate"
    short = result_of("production_quality", options, audio=(tone(0.1), RATE))
    assert short["missing"][path].startswith("pyloudnorm: Audio must have length")
