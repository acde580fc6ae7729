"""Every number of the four signal metrics against its definition, in plain whole-array code."""

from itertools import pairwise

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from music_eval import describe_metrics, load_report
from tests.conftest import ROOT
from tests.evidence import measured, result_of
from tests.signals import melody, noise, tone

signal = pytest.importorskip("scipy.signal")
RATE = 48_000
# ITU-R BS.1770's filters for 48 kHz, as it prints them.
SHELF = (
    [1.53512485958697, -2.69169618940638, 1.19839281085285],
    [1, -1.69065929318241, 0.73248077421585],
)
HIGH_PASS = [1, -2, 1], [1, -1.99004745483398, 0.99007225036621]


def db(amplitude):
    return 20 * np.log10(np.maximum(amplitude, 1e-6))


def rms(samples, axis=None):
    return np.sqrt(np.mean(np.square(samples), axis=axis))


def statistics(prefix, values):
    figures = [np.mean(values), *np.percentile(values, [5, 95, 0, 100])]
    names = ("mean", "p05", "p95", "minimum", "maximum")
    return {f"{prefix}.{name}": figure for name, figure in zip(names, figures, strict=True)}


def agree(metric, found, expected, tolerance=1e-6):
    for path, value in expected.items():
        assert found[path] == pytest.approx(value, rel=tolerance, abs=1e-9), path
    return {f"{metric}.{path}" for path in expected}


@pytest.fixture(scope="module")
def song():
    """14.3 s that swell, with a returning passage and noise up to the top of the band."""
    samples = melody(14.3) * np.linspace(0.2, 1, round(14.3 * RATE))[:, None] + noise(14.3, 0.004)
    samples[10 * RATE : 13 * RATE] = samples[RATE : 4 * RATE]
    return samples


def integrity_truth():
    samples = np.column_stack([noise(4, 0.2, channels=1, seed=n)[:, 0] for n in (1, 2)]).clip(
        -0.9, 0.9
    )
    samples[:, 1] += 0.5 * samples[:, 0] + 0.01
    samples = samples.clip(-0.95, 0.95) * 0.5
    samples[RATE - 1], samples[RATE + 30_000], samples[RATE : RATE + 30_000] = 0.3, 0.3, 0
    samples[2 * RATE - 1 : 2 * RATE + 36_001, 1] = np.pad(np.zeros(36_000), 1, constant_values=0.3)
    samples[3 * RATE + 99 : 3 * RATE + 106, 0] = [0.6, 1, 1, 1, 1, 1, 0.6]
    samples[3 * RATE + 999 : 3 * RATE + 1004, 0] = [-0.6, -1, -1, -1, -0.6]
    found = measured("integrity", audio=(samples, RATE), expectations={"duration_seconds": 4.5})
    expected = {
        "sample_rate": RATE,
        "channels": 2,
        "frames": 4 * RATE,
        "duration_seconds": 4,
        "duration_error_seconds": 0.5,
        "sample_width_bytes": 8,
        "non_finite_samples": 0,
        "rms_dbfs": db(rms(samples)),
        "peak_dbfs": 0,
        "channel_rms_dbfs": db(rms(samples, 0)),
        "dc_offset": samples.mean(axis=0),
        "clipped_sample_ratio": 8 / samples.size,
        "flat_top_runs": 2,
        "flat_top_sample_ratio": 8 / samples.size,
        "silent_window_ratio": 2 / 16,
        "longest_dropout_seconds": 30_000 / RATE,
        "stereo_correlation": np.corrcoef(samples.T)[0, 1],
        "mono_fold_loss_db": db(rms(samples)) - db(rms(samples.mean(axis=1))),
        "dead_channels": 0,
        "longest_channel_dropout_seconds": 0.75,
    }
    return agree("integrity", found, expected)


def pairwise_truth(song):
    reference = song[: 6 * RATE]
    audio = -0.5 * np.roll(reference, 480, axis=0) + noise(6, 0.01, seed=5)
    ours, theirs = audio[480:].ravel(), reference[:-480].ravel()
    gain = ours @ theirs / (theirs @ theirs)
    expected = {
        "reference_duration_seconds": 6,
        "reference_sample_rate": RATE,
        "reference_channels": 2,
        "reference_pcm_exact": False,
        "reference_rms_delta_db": db(rms(audio)) - db(rms(reference)),
        "reference_waveform_correlation": np.corrcoef(audio.ravel(), reference.ravel())[0, 1],
        "reference_nrmse": rms(audio - reference) / rms(reference),
        "reference_lag_frames": 480,
        "reference_lag_seconds": 0.01,
        "reference_gain_db": db(-gain),
        "reference_polarity_inverted": True,
        "reference_aligned_correlation": np.corrcoef(ours, theirs)[0, 1],
        "reference_aligned_residual": rms(ours - gain * theirs) / rms(ours),
    }
    found = measured("pairwise", audio=(audio, RATE), reference=(reference, RATE))
    covered = agree("pairwise", found, expected)
    for channel, row in enumerate(found["reference_per_channel"]):
        one, other = audio[480:, channel], reference[:-480, channel]
        assert row["correlation"] == pytest.approx(np.corrcoef(one, other)[0, 1])
        assert row["nrmse"] == pytest.approx(rms(one - other) / rms(other))
        assert row["gain_db"] == pytest.approx(db(-(one @ other) / (other @ other)))
    parting = reference[: 5 * RATE].copy()
    parting[RATE, 0] += 0.0009
    parting[3 * RATE, 1] += 0.0011
    expected = {
        "reference_duration_delta_seconds": 1,
        "reference_polarity_inverted": False,
        "reference_first_difference_seconds": 1,
        "reference_first_divergence_seconds": 3,
        "reference_matching_seconds": 3,
    }
    found = measured("pairwise", audio=(parting, RATE), reference=(reference, RATE))
    return covered | agree("pairwise", found, expected)


def window_features(window):
    power = np.abs(np.fft.rfft(window * np.hanning(len(window)))) ** 2
    hz = np.fft.rfftfreq(len(window), 1 / RATE)
    centroid = np.average(hz, weights=power)
    edges = np.geomspace(20, 20_000, 65)
    bands = np.array([power[(hz >= a) & (hz < b)].mean() for a, b in pairwise(edges)])
    logs = np.log10(np.maximum(bands, bands.max() * 1e-8))
    features = {
        "rms_dbfs": db(rms(window)),
        "spectral_centroid_hz": centroid,
        "spectral_bandwidth_hz": np.average((hz - centroid) ** 2, weights=power) ** 0.5,
        "spectral_rolloff_95_hz": hz[np.argmax(np.cumsum(power) >= 0.95 * power.sum())],
        "spectral_flatness": np.exp(np.log(power[1:]).mean()) / power[1:].mean(),
        "zero_crossing_rate": np.mean(np.diff(np.signbit(window))),
    }
    return features, logs


def temporal_truth(song):
    mono = song.mean(axis=1)
    starts = np.array([*range(0, 13 * RATE, RATE), len(mono) - 2 * RATE])
    rows, logs = zip(*(window_features(mono[at : at + 2 * RATE]) for at in starts), strict=True)
    level, centroid = (np.array([r[k] for r in rows]) for k in ("rms_dbfs", "spectral_centroid_hz"))
    similarity = np.corrcoef(logs)
    far = np.abs(starts - starts[:, None]) >= 8 * RATE
    best = np.where(far, similarity, -1).max(axis=1)[far.any(axis=1)]
    tail, before = mono[-RATE // 4 :], mono[-RATE // 2 : -RATE // 4]
    expected = {
        "downmix_cancelled": False,
        **statistics("transition_summary.rms_jump_db", np.abs(np.diff(level))),
        **statistics("transition_summary.centroid_jump_hz", np.abs(np.diff(centroid))),
        **statistics("transition_summary.spectral_similarity", np.diag(similarity, 1)),
        "first_to_last.rms_delta_db": level[-1] - level[0],
        "first_to_last.centroid_delta_hz": centroid[-1] - centroid[0],
        "first_to_last.spectral_similarity": similarity[0, -1],
        "nonlocal_repetition.pair_count": far.sum() // 2,
        **statistics("nonlocal_repetition.similarity", similarity[np.triu(far)]),
        "nonlocal_repetition.comparable_window_count": len(best),
        "nonlocal_repetition.near_duplicate_window_ratio": np.mean(best >= 0.995),
        "ending.tail_seconds": 0.25,
        "ending.tail_rms_dbfs": db(rms(tail)),
        "ending.tail_to_previous_rms_delta_db": db(rms(tail)) - db(rms(before)),
        "ending.last_sample_absolute": abs(mono[-1]),
    }
    assert 0 < expected["nonlocal_repetition.near_duplicate_window_ratio"] < 1
    found = measured("temporal_consistency", audio=(song, RATE))
    for start, row, window in zip(starts / RATE, rows, found["windows"], strict=True):
        assert window == pytest.approx(
            {"start_seconds": start, "end_seconds": start + 2, **row}, 1e-4
        )
    assert [row["at_seconds"] for row in found["transitions"]] == list(starts[1:] / RATE)
    return agree("temporal_consistency", found, expected, 1e-4)


def loudness_truth(samples):
    weighted = signal.lfilter(*HIGH_PASS, signal.lfilter(*SHELF, samples, axis=0), axis=0)
    energy = np.append(0, np.cumsum(np.square(weighted).sum(axis=1)))

    def powers(seconds, hop):
        length = round(seconds * RATE)
        return (energy[length:] - energy[:-length])[:: round(hop * RATE)] / length

    def lufs(power):
        return -0.691 + 10 * np.log10(power)

    blocks, short = powers(0.4, 0.1), powers(3, 0.1)
    ranked = np.sort(lufs(short[short >= short.mean() / 100]))
    low, high = (ranked[int(share * (len(ranked) - 1) + 0.5)] for share in (0.1, 0.95))
    return {
        "loudness.integrated_lufs": lufs(blocks[blocks >= blocks.mean() / 10].mean()),
        "loudness.loudness_range_lu": high - low,
        "loudness.max_momentary_lufs": lufs(powers(0.4, 0.01).max()),
        "loudness.max_short_term_lufs": lufs(powers(3, 0.01).max()),
        "loudness.loudness_range_stable": False,
    }


def steps_truth(samples):
    steps = np.abs(np.diff(samples, axis=0)).max(axis=1)
    median = np.median(steps)
    threshold = max(0.5, median + 30 * 1.4826 * np.median(np.abs(steps - median)))
    over = np.flatnonzero(steps >= threshold)
    figures = {
        "effective_delta_threshold": threshold,
        "maximum_absolute_delta": steps.max(),
        "candidate_count": len(over),
        "candidate_rate_per_second": len(over) / len(samples) * RATE,
        "first_candidate_seconds": over[:20] / RATE,
    }
    return {f"impulsive_discontinuities.{name}": value for name, value in figures.items()}


def production_truth(song):
    samples = song.copy()
    samples[[RATE + 6000, 5 * RATE + 6000, 9 * RATE + 6000], 0] += 0.7
    hz, power = signal.welch(samples.mean(axis=1), RATE, nperseg=8192)
    squares = np.square(samples).mean(axis=1)
    blocks = db(np.sqrt(sliding_window_view(squares, 19_200)[::4800].mean(axis=1)))
    shares = {"minimum": 0, "p10": 10, "median": 50, "p90": 90, "maximum": 100}
    taps = np.sinc((np.arange(49) - 24) / 4) * np.hanning(49)
    expected = {
        **loudness_truth(samples),
        **steps_truth(samples),
        "loudness.sample_peak_dbfs": db(np.abs(samples).max()),
        "loudness.crest_factor_db": db(np.abs(samples).max() / rms(samples)),
        "loudness.estimated_true_peak_dbtp": db(
            np.abs(signal.upfirdn(taps, samples, 4, axis=0)).max()
        ),
        **{f"loudness.block_rms_dbfs.{k}": np.percentile(blocks, v) for k, v in shares.items()},
        "loudness.block_rms_dbfs.p90_minus_p10_db": np.ptp(np.percentile(blocks, [10, 90])),
        "downmix_cancelled": False,
        **{
            f"spectral.rolloff_{n}_hz": hz[np.argmax(np.cumsum(power) >= n / 100 * power.sum())]
            for n in (95, 99)
        },
        **{
            f"spectral.energy_ratio_above_{n}khz": power[hz >= 1000 * n].sum() / power.sum()
            for n in (15, 18, 20)
        },
        "clicks.count": 3,
        "clicks.rate_per_second": 3 / 14.3,
    }
    assert expected["impulsive_discontinuities.candidate_count"] == 6
    found = measured("production_quality", audio=(samples, RATE))
    assert [row["at_seconds"] for row in found["clicks.events"]] == [1.125, 5.125, 9.125]
    assert [row["size_dbfs"] for row in found["clicks.events"]] == pytest.approx(
        [db(0.7)] * 3, abs=0.2
    )
    return agree("production_quality", found, expected, 1e-5)


def test_every_released_number_has_a_reference_and_meets_it(song):
    released = load_report(ROOT / "tests/samples/1/baseline.json").head["metrics"]
    covered = (
        integrity_truth() | pairwise_truth(song) | temporal_truth(song) | production_truth(song)
    )
    names = ["integrity", "pairwise", "temporal_consistency", "production_quality"]
    numeric = {
        f"{name}.{path}"
        for name, entry in describe_metrics(names).items()
        for path, own in entry["measures"].items()
        if own["type"] in ("number", "integer", "boolean")
        and not own.get("setting")
        and path in released[name]["measures"]
    }
    assert {path.partition(".")[0] for path in numeric} == set(names)
    assert not numeric - covered


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int16])
def test_the_threshold_of_discontinuities_rises_with_rough_audio(dtype):
    samples = noise(1, 0.02)
    samples[[100, 30_000], 0], samples[9000, 1] = 0.99, 0.58
    stored = np.rint(samples * 32768).astype(dtype) if dtype is np.int16 else samples.astype(dtype)
    expected = steps_truth(stored / 32768 if dtype is np.int16 else stored.astype(np.float64))
    assert expected["impulsive_discontinuities.effective_delta_threshold"] > 0.5
    agree("", measured("production_quality", audio=(stored, RATE)), expected)


def test_dead_channels_non_finite_samples_and_a_cancelling_downmix():
    assert (
        measured("integrity", audio=(tone(1, channels=3) * [1, 0, 0], RATE))["dead_channels"] == 2
    )
    assert (
        measured("integrity", audio=(tone(1, channels=6) * [1, 1, 1, 0, 1, 1], RATE))[
            "dead_channels"
        ]
        == 0
    )
    broken = tone(1)
    broken[[5, 70], 0] = np.nan, np.inf
    assert measured("integrity", audio=(broken, RATE))["non_finite_samples"] == 2
    for metric in ("temporal_consistency", "production_quality"):
        assert measured(metric, audio=(tone(1) * [1, -1], RATE))["downmix_cancelled"] is True


def test_a_silent_reference_has_no_normalised_error():
    result = result_of("pairwise", audio=(tone(1), RATE), reference=(0 * tone(1), RATE))
    assert result["missing"]["pairwise.reference_nrmse"] == "the reference is silent"
