"""Block boundaries, single rails and defaults, where a slip leaves ordinary signals unchanged."""

import sys

import numpy as np
import pytest

from music_eval import MissingExtraError, read_resampled
from music_eval.dsp.alignment import estimate_lag
from music_eval.dsp.clipping import clipped_samples
from music_eval.dsp.ending import measure_ending
from music_eval.dsp.pyloudnorm_meter import polyphase_true_peaks, with_pyloudnorm_figures
from music_eval.dsp.repetition import measure_repetition
from music_eval.dsp.resample import read_mono
from music_eval.dsp.spectrum import analysed_signals, rolloff_bin
from music_eval.dsp.steps import find_steps
from music_eval.dsp.temporal import _profiles, measure_timeline
from music_eval.dsp.true_peak import oversampling, true_peaks
from music_eval.io.audio import audio_from_array
from tests.evidence import measured, result_of
from tests.signals import RATE, melody, noise, tone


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


def test_pyloudnorms_own_figures_are_reported():
    meter = pytest.importorskip("pyloudnorm").Meter(RATE)
    samples = np.vstack([tone(4, -30), tone(4, -20)])
    found = measured("production_quality", {"meter": "pyloudnorm"}, audio=(samples, RATE))
    assert found["loudness.loudness_range_lu"] == pytest.approx(meter.loudness_range(samples))


@pytest.mark.parametrize(
    ("module", "function"),
    [
        ("pyloudnorm", lambda: with_pyloudnorm_figures(None, None)),
        ("scipy.signal", lambda: polyphase_true_peaks(None)),
    ],
)
def test_the_other_meter_names_its_extra(monkeypatch, module, function):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=r"meter=pyloudnorm.*\[production\]"):
        function()


@pytest.mark.parametrize("third", range(3))
def test_a_lag_is_found_from_any_third_of_the_audio(third):
    reference = noise(30, 0.001, rate=8000)
    reference[third * 80_000 : (third + 1) * 80_000] *= 100
    samples = noise(30, 0.001, rate=8000, seed=1)
    loud = slice(third * 80_000, (third + 1) * 80_000)
    samples[loud] = np.roll(reference, 37, axis=0)[loud]
    assert estimate_lag(audio_from_array(samples, 8000), audio_from_array(reference, 8000), 0) == 37


@pytest.mark.parametrize(("rate", "factor"), [(95_999, 4), (96_000, 2), (191_999, 2), (192_000, 1)])
def test_oversampling_falls_with_the_rate(rate, factor):
    assert oversampling(rate) == factor


@pytest.mark.parametrize("blocks", [0, 1])
@pytest.mark.parametrize("offset", [0, 15, 31, 40])
def test_a_true_peak_is_found_at_the_start_of_a_block(blocks, offset):
    at = blocks * as_audio(np.zeros((1, 1))).block_frames + offset
    samples = np.zeros((at + 100, 1))
    samples[at : at + 2] = 0.5
    # Halfway between two equal samples lies twice the Hann-tapered sinc at half a sample.
    expected = np.sinc(0.5) * (1 + np.cos(np.pi / 12)) / 2
    assert true_peaks(as_audio(samples), [0.5]) == pytest.approx([expected])


def test_a_threshold_between_two_floats_rounds_up():
    below = np.float32(0.7)
    samples = np.array([[below], [np.nextafter(below, np.float32(1))]], np.float32)
    assert clipped_samples(as_audio(samples), 0.7).first_frame == 1


def test_a_peak_exactly_at_the_threshold_clips_and_a_step_there_counts():
    samples = np.array([0, 0, 0, 0, 0.5, 0.5, 0.5, 0.5])
    found = measured("integrity", {"clip_threshold": 0.5}, audio=(samples, RATE))
    assert found["clipped_sample_ratio"] == 0.5
    assert find_steps(as_audio(samples)).first_frames == [3]


def test_a_model_hears_the_mean_of_the_channels():
    samples = noise(0.01)
    assert read_mono(as_audio(samples), RATE) == pytest.approx(samples.mean(axis=1))


def test_rolloff_is_the_first_bin_that_reaches_its_share():
    for size in (100, 1000):
        power = np.random.default_rng(size).random(size) / size
        expected = [np.cumsum(power).searchsorted(share * power.sum()) for share in (0.1, 0.95)]
        assert [rolloff_bin(power, share) for share in (0.1, 0.95)] == expected


def test_repetition_does_not_depend_on_the_size_of_its_blocks(monkeypatch):
    timeline = measure_timeline(audio_from_array(melody(20, rate=8000), 8000))
    whole = measure_repetition(timeline)
    monkeypatch.setattr("music_eval.dsp.repetition._CELLS_PER_BLOCK", 50)
    parts = measure_repetition(timeline)
    assert parts.similarity == pytest.approx(whole.similarity)
    assert parts.comparable_window_count == whole.comparable_window_count


def test_an_ending_with_nothing_before_it_has_not_changed():
    assert measure_ending(as_audio(tone(0.1)))["tail_to_previous_rms_delta_db"] == 0


@pytest.mark.parametrize("samples", [noise(1, channels=3), noise(1)[:1]])
def test_stereo_correlation_applies_to_two_channels_of_some_length(samples):
    result = result_of("integrity", audio=(samples, RATE))
    assert result["metrics"]["integrity"].get("stereo_correlation") is None
    assert "integrity.stereo_correlation" not in result["missing"]


def test_late_audio_that_stops_early_diverges_where_it_stops():
    reference = noise(2)
    samples = np.vstack([np.zeros((480, 2)), reference[:RATE]])
    found = measured("pairwise", audio=(samples, RATE), reference=(reference, RATE))
    assert found["reference_first_divergence_seconds"] == 1.01
