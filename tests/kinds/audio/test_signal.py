import json

import numpy as np
import pytest

from music_eval import evaluate, open_audio
from music_eval.core.evidence import flatten
from tests.evidence import codes, measured, result_of
from tests.signals import RATE, melody, noise, tone


def test_levels_of_a_tone():
    found = measured("integrity", audio=(tone(2, -6) + 0.01, RATE))
    amplitude = 10 ** (-6 / 20)
    assert found["peak_dbfs"] == pytest.approx(20 * np.log10(amplitude + 0.01), abs=1e-4)
    assert found["rms_dbfs"] == pytest.approx(10 * np.log10(amplitude**2 / 2 + 1e-4), abs=1e-4)
    assert (found["frames"], found["stereo_correlation"], found["clipped_sample_ratio"]) == (
        2 * RATE,
        pytest.approx(1),
        0,
    )


@pytest.mark.parametrize("rate", [32_000, 44_100])
def test_a_gap_is_measured_to_the_frame(rate):
    samples = np.full((3 * rate, 2), 0.25)
    samples[rate + 7 : 2 * rate - 93] = 0
    result = result_of(
        "integrity", audio=(samples, rate), expectations={"max_dropout_seconds": 0.5}
    )
    assert result["metrics"]["integrity"]["longest_dropout_seconds"] == (rate - 100) / rate
    assert result["dropouts"][0]["start_seconds"] == (rate + 7) / rate
    assert "dropout_limit" in codes(result)


@pytest.mark.parametrize(
    ("change", "code", "status"),
    [
        (lambda x: x * [1, 0], "dead_channel", "warning"),
        (lambda x: x[:, :1] * [1, -1], "anti_phase", "warning"),
        (lambda x: np.clip(x, -0.1, 0.1), "flat_top_clipping", "warning"),
        (lambda x: np.clip(9 * x, -1, 1), "clipping_detected", "warning"),
        (
            lambda x: np.where(np.arange(len(x))[:, None] == 99, np.nan, x),
            "non_finite_samples",
            "fail",
        ),
        (lambda x: 0 * x, "all_silent", "fail"),
        (lambda x: x[:0], "empty_audio", "fail"),
    ],
)
def test_planted_faults(change, code, status):
    result = result_of("integrity", audio=(change(melody(3)), RATE))
    assert code in codes(result)
    assert result["status"] == status


def test_clean_music_has_no_finding():
    assert evaluate((melody(5), RATE)).results[0]["findings"] == []


@pytest.mark.parametrize("lag", [-300, 0, 960])
def test_lag_and_gain_against_a_reference(lag):
    reference = melody(4)
    found = measured(
        "pairwise", audio=(0.5 * np.roll(reference, lag, axis=0), RATE), reference=(reference, RATE)
    )
    assert (found["reference_lag_frames"], found["reference_gain_db"]) == (
        lag,
        pytest.approx(-6.0206, abs=0.01),
    )


def test_the_first_divergence_and_plain_formulas():
    reference = melody(4)
    audio = reference.copy()
    audio[2 * RATE :] += noise(2, 0.05)
    found = measured("pairwise", audio=(audio, RATE), reference=(reference, RATE))
    assert found["reference_first_divergence_seconds"] == pytest.approx(2, abs=1e-3)
    assert found["reference_nrmse"] == pytest.approx(
        np.linalg.norm(audio - reference) / np.linalg.norm(reference), rel=1e-5
    )
    assert found["reference_waveform_correlation"] == pytest.approx(
        np.corrcoef(audio.ravel(), reference.ravel())[0, 1], abs=1e-5
    )
    assert measured("pairwise", audio=(reference, RATE), reference=(reference, RATE))[
        "reference_pcm_exact"
    ]


@pytest.mark.parametrize("gain", [1, 0.03])
def test_clicks_are_found_at_any_level(gain):
    samples = melody(4)
    samples[[50_000, 130_000]] += 0.3
    events = measured("production_quality", audio=(gain * samples, RATE))["clicks.events"]
    assert [round(event["at_seconds"] * RATE) for event in events] == [50_000, 130_000]


def test_rolloff_of_white_noise():
    found = measured("production_quality", audio=(noise(10), RATE))
    assert found["spectral.rolloff_95_hz"] == pytest.approx(0.95 * RATE / 2, rel=0.005)
    assert found["spectral.energy_ratio_above_18khz"] == pytest.approx(0.25, abs=0.005)


def test_a_loop_is_a_near_duplicate_and_a_level_step_a_jump():
    looped = measured("temporal_consistency", audio=(np.tile(melody(2), (20, 1)), RATE))
    assert looped["nonlocal_repetition.near_duplicate_window_ratio"] == 1
    assert (
        measured("temporal_consistency", audio=(melody(40), RATE))[
            "nonlocal_repetition.near_duplicate_window_ratio"
        ]
        < 0.5
    )
    stepped = measured(
        "temporal_consistency", audio=(np.vstack([tone(20, -30), tone(20, -10)]), RATE)
    )
    assert stepped["first_to_last.rms_delta_db"] == pytest.approx(20, abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_no_result_depends_on_the_block_size(seed):
    generator = np.random.default_rng(seed)
    reference = melody(7, seed=seed)
    samples = np.clip(np.roll(reference, 100, axis=0) + noise(7, 1e-4, seed=seed), -0.3, 0.3)
    samples[generator.integers(RATE, 4 * RATE) :][: RATE // 2 + 11] = 0
    results = []
    for frames in (65_536, int(generator.integers(900, 30_000))):
        audio, other = open_audio((samples, RATE)), open_audio((reference, RATE))
        audio.block_frames = other.block_frames = frames
        found = flatten(evaluate(audio, reference=other).results[0]["metrics"])
        results.append(
            {path: value for path, value in found.items() if isinstance(value, int | float)}
        )
    assert results[1] == pytest.approx(results[0], rel=1e-5, abs=1e-5)


def test_the_pyloudnorm_meter_gives_that_library_s_figures(data):
    pytest.importorskip("pyloudnorm")
    name = "song-hot-32k.mp3"
    expected = json.loads((data / "music/expected.json").read_text())
    found = measured("production_quality", {"meter": "pyloudnorm"}, audio=data / "music" / name)
    assert found["loudness.integrated_lufs"] == pytest.approx(
        expected[name]["pyloudnorm"]["lufs"], abs=1e-3
    )
