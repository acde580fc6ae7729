"""Against EBU Tech 3341 and 3342, ITU-R BS.2217 and libebur128's readings of real music."""

import json

import numpy as np
import pytest

from music_eval.dsp.k_weighting import KWeighting, k_weighting_biquads
from music_eval.dsp.levels import measure_levels
from music_eval.dsp.loudness import channel_weights, measure_loudness
from music_eval.dsp.true_peak import true_peaks
from music_eval.dsp.units import decibels
from music_eval.io.audio import open_audio
from tests.signals import RATE, noise, tone


def loudness(samples, rate=RATE):
    return measure_loudness(open_audio((samples.astype(np.float32), rate)))


def true_peak_db(source):
    audio = open_audio(source)
    return decibels(true_peaks(audio, measure_levels(audio).peaks).max())


def sequence(*parts):
    return np.concatenate([tone(seconds, level) for level, seconds in parts])


def test_filter_has_the_standards_coefficients():
    (shelf_b, shelf_a), (_, high_pass_a) = k_weighting_biquads(48_000)
    assert shelf_b == pytest.approx([1.53512485958697, -2.69169618940638, 1.19839281085285])
    assert shelf_a[1:] == pytest.approx([-1.69065929318241, 0.73248077421585])
    assert high_pass_a[1:] == pytest.approx([-1.99004745483398, 0.99007225036621])


@pytest.mark.parametrize("rate", [8000, 44_100, 192_000])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 5e-6)])
def test_matrix_filter_equals_the_recursion(rate, dtype, tolerance):
    signal = pytest.importorskip("scipy.signal")
    samples = (noise(0.8).T + 0.3).astype(dtype)
    expected = samples.astype(float)
    for b, a in k_weighting_biquads(rate):
        expected = signal.lfilter(b, a, expected)
    weighting = KWeighting(rate, 2, np.dtype(dtype))
    found = np.hstack([weighting(block.copy()) for block in np.split(samples, [256, 6400], axis=1)])
    assert np.abs(found - expected).max() < tolerance


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([(-23, 20)], -23),
        ([(-33, 20)], -33),
        ([(-36, 10), (-23, 60), (-36, 10)], -23),
        ([(-72, 10), (-36, 10), (-23, 60), (-36, 10), (-72, 10)], -23),
        ([(-26, 20), (-20, 20.1), (-26, 20)], -23),
    ],
)
def test_3341_cases_1_to_5(parts, expected):
    found = loudness(sequence(*parts))
    assert found.integrated_lufs == pytest.approx(expected, abs=0.1)
    if len(parts) == 1:
        assert found.max_momentary_lufs == pytest.approx(expected, abs=0.1)
        assert found.max_short_term_lufs == pytest.approx(expected, abs=0.1)


def test_3341_case_6():
    channels = [tone(20, level, channels=1) for level in (-28, -28, -24, -30, -30)]
    assert loudness(np.hstack(channels)).integrated_lufs == pytest.approx(-23, abs=0.1)


def test_3341_cases_9_and_12_are_steady():
    short_term = loudness(sequence(*[(-20, 1.34), (-30, 1.66)] * 5)).short_term_lufs
    momentary = loudness(sequence(*[(-20, 0.18), (-30, 0.22)] * 25)).momentary_lufs
    assert np.abs(np.concatenate([short_term, momentary]) + 23).max() < 0.1


@pytest.mark.parametrize("i", range(20))
def test_3341_cases_10_and_13(i):
    long = loudness(sequence((-np.inf, 0.15 * i), (-23, 3), (-np.inf, 1)))
    short = loudness(sequence((-np.inf, 0.02 * i), (-23, 0.4), (-np.inf, 1)))
    assert long.max_short_term_lufs == pytest.approx(-23, abs=0.1)
    assert short.max_momentary_lufs == pytest.approx(-23, abs=0.1)


def faded(samples):
    ramp = np.minimum(np.arange(len(samples)), np.arange(len(samples))[::-1]) / (0.01 * RATE)
    return samples * np.minimum(ramp, 1)[:, None]


@pytest.mark.parametrize(
    ("divisor", "amplitude", "phase", "expected"),
    [(4, 0.5, 0, -6), (4, 0.5, 45, -6), (6, 0.5, 60, -6), (8, 0.5, 67.5, -6), (4, 1.41, 45, 3)],
)
def test_3341_cases_15_to_19(divisor, amplitude, phase, expected):
    samples = faded(amplitude * tone(1, 0, RATE / divisor, phase_degrees=phase))
    assert -0.4 <= true_peak_db((samples, RATE)) - expected <= 0.2


@pytest.mark.parametrize("offset", range(4))
def test_3341_cases_20_to_23(offset):
    steady = 0.5 * np.sin(2 * np.pi * np.arange(24 * 2000) / 24)
    fast = np.concatenate([steady, np.sin(2 * np.pi * np.arange(16) / 16), steady])
    low_pass = np.sinc(np.arange(-400, 401) / 4) * np.kaiser(801, 9) / 4
    samples = np.convolve(fast, low_pass, "same")[offset::4, None]
    assert -0.4 <= true_peak_db((faded(samples), RATE)) <= 0.2


@pytest.mark.parametrize(
    ("levels", "expected"),
    [((-20, -30), 10), ((-20, -15), 5), ((-40, -20), 20), ((-50, -35, -20, -35, -50), 15)],
)
def test_3342(levels, expected):
    found = loudness(sequence(*[(level, 20) for level in levels]))
    assert found.loudness_range_lu == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("samples", "rate", "expected"),
    [
        (tone(5, 0, 997, channels=1), RATE, -3.01),
        (tone(5, -23, rate=8000), 8000, -22.98),
        (tone(5, -23, rate=96_000), 96_000, -23.01),
        (tone(5, -23) * [1, -1], RATE, -22.99),
        (tone(5, -23, channels=6), RATE, -18.35),
        (tone(5, -23, channels=8), RATE, -17.07),
    ],
)
def test_rates_and_layouts(samples, rate, expected):
    assert loudness(samples, rate).integrated_lufs == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("samples", "rate", "reason"),
    [
        (tone(0.39), RATE, "shorter than one 400 ms"),
        (tone(1, -75), RATE, "below the gate"),
        (tone(1, channels=6) * [0, 0, 0, 1, 0, 0], RATE, "below the gate"),
        (tone(1, rate=3000), 3000, "at least 8000 Hz"),
    ],
)
def test_undefined_loudness_has_a_reason(samples, rate, reason):
    found = loudness(samples, rate)
    assert found.integrated_lufs is None
    assert reason in found.reasons["integrated_lufs"]


@pytest.mark.parametrize(("rate", "factor"), [(44_100, 4), (96_000, 2)])
@pytest.mark.parametrize("seed", range(5))
def test_skipping_rows_loses_no_peak(rate, factor, seed):
    samples = noise(0.1, channels=1, seed=seed) * np.hanning(4800)[:, None] ** (20 * seed)
    stuffed = np.kron(samples[:, 0], np.eye(factor)[0])
    tap = np.arange(49)
    taps = np.sinc((tap - 24) / factor) * (1 - np.cos(2 * np.pi * tap / 48)) / 2
    expected = decibels(np.abs(np.convolve(stuffed, taps)).max())
    assert true_peak_db((samples, rate)) == pytest.approx(expected, abs=1e-9)


def test_real_music_matches_libebur128(data):
    pytest.importorskip("soundfile")
    clips = json.loads((data / "music/expected.json").read_text())
    assert len(clips) == 10
    for name, clip in clips.items():
        audio, expected = open_audio(data / "music" / name), clip["libebur128"]
        found = measure_loudness(audio)
        assert (audio.frames, audio.findings) == (clip["frames"], ()), name
        assert found.integrated_lufs == pytest.approx(expected["lufs"], abs=0.001), name
        assert found.loudness_range_lu == pytest.approx(expected["lra_100ms_hop"], abs=0.002), name
        assert found.momentary_lufs.max() == pytest.approx(expected["max_momentary"], abs=0.002)
        assert true_peak_db(audio) == pytest.approx(expected["true_peak_dbtp"], abs=0.002), name


@pytest.mark.parametrize(("name", "expected"), [("abs", -69.452), ("rel", -10.029)])
def test_itu_gating_files(data, name, expected):
    pytest.importorskip("soundfile")
    found = measure_loudness(open_audio(data / f"loudness/itu-{name}-gate.flac"))
    assert found.integrated_lufs == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("speakers", "weights"),
    [
        (("FL", "LFE", "BL", "BR"), [1, 0, 1.41, 1.41]),
        (("BL", "BR", "SL", "SR"), [1, 1, 1.41, 1.41]),
        (("BL", "SL"), [1, 1.41]),
        (("BR", "SR"), [1, 1.41]),
    ],
)
def test_only_the_pair_beside_the_listener_weighs_more(speakers, weights):
    assert channel_weights(speakers).tolist() == weights


@pytest.mark.parametrize(("rate", "hop"), [(8004, 800), (8005, 801), (11_025, 1103)])
@pytest.mark.parametrize(("hops", "name"), [(4, "max_momentary_lufs"), (30, "max_short_term_lufs")])
def test_one_whole_window_is_enough_at_any_rate(rate, hop, hops, name):
    samples = tone(4, -23, rate=rate)[: hops * hop]
    assert loudness(samples, rate).hop_seconds == hop / rate
    assert getattr(loudness(samples, rate), name) == pytest.approx(-23, abs=0.05)
    assert getattr(loudness(samples[:-1], rate), name) is None


def test_a_low_rate_and_silence_have_no_maximum():
    found = loudness(tone(4, rate=7999), 7999)
    assert set(found.reasons.values()) == {"K-weighting needs a sample rate of at least 8000 Hz"}
    assert found.max_momentary_lufs is None
    assert loudness(np.zeros((4000, 1)), 8000).max_momentary_lufs is None
    assert loudness(np.zeros((0, 1)), 8000).integrated_lufs is None
