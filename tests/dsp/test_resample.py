"""The resampler against closed forms, its defining sum and soxr."""

import numpy as np
import pytest

from music_eval.dsp.resample import read_resampled, resample
from music_eval.io.audio import audio_from_array
from tests.signals import noise, tone

RATES = [(44_100, 48_000), (44_100, 16_000), (192_000, 16_000), (8000, 24_000), (8001, 8000)]


@pytest.mark.parametrize(("source", "target"), RATES)
def test_a_sine_keeps_its_level_and_phase(source, target):
    hz = 0.45 * min(source, target)

    converted = resample(tone(0.5, 0, hz, source).T, source, target)

    expected = tone(0.5, 0, hz, target).T
    assert np.abs(converted[:, 400:3600] - expected[:, 400:3600]).max() < 1e-5


def test_what_the_new_rate_cannot_hold_is_removed():
    converted = resample(tone(0.5, 0, 8020, 44_100).T, 44_100, 16_000)

    assert np.abs(converted[:, 200:-200]).max() < 1e-6


@pytest.mark.parametrize(("source", "target"), RATES)
def test_the_torchaudio_kernel_equals_its_defining_sum(source, target):
    signal = np.random.default_rng(0).standard_normal(701)
    cutoff = 0.99 * min(1, target / source)
    centres = np.arange(int(np.ceil(701 * target / source))) * source / target
    t = cutoff * (np.arange(701) - centres[:, None])
    taps = cutoff * np.sinc(t) * np.cos(np.pi * t / 12) ** 2 * (np.abs(t) < 6)

    converted = resample(signal[None], source, target, "torchaudio")

    np.testing.assert_allclose(converted[0], taps @ signal, atol=1e-11)


@pytest.mark.parametrize(("source", "target"), RATES[:4])
def test_white_noise_comes_out_as_from_soxr(source, target):
    soxr = pytest.importorskip("soxr")
    signal = noise(1, rate=source)

    ours, theirs = resample(signal.T, source, target).T, soxr.resample(signal, source, target, "HQ")

    assert np.linalg.norm(ours - theirs) < 0.01 * np.linalg.norm(theirs)


@pytest.mark.parametrize("kernel", ["best", "torchaudio"])
@pytest.mark.parametrize(("source", "target"), [*RATES[:4], (16_000, 16_000)])
def test_any_stretch_equals_that_of_the_whole(source, target, kernel):
    signal = noise(3.3, rate=source)
    whole, audio = resample(signal.T, source, target, kernel), audio_from_array(signal, source)

    for start, stop in np.sort(np.random.default_rng(1).integers(0, 4 * target, (6, 2))).tolist():
        part = read_resampled(audio, target, start, stop, mono=True, kernel=kernel)
        np.testing.assert_allclose(part[0], whole.mean(axis=0)[start:stop], atol=1e-12)


@pytest.mark.parametrize(("frames", "expected"), [(0, 0), (1, 1), (3, 2)])
def test_the_length_is_rounded_up_and_single_precision_is_kept(frames, expected):
    converted = resample(np.ones((2, frames), np.float32), 44_100, 16_000)

    assert (converted.shape, converted.dtype) == ((2, expected), np.float32)


@pytest.mark.parametrize(
    ("kernel", "share", "crossings", "beta"),
    [("best", 0.9565, 90, 12.8), ("fadtk", 0.9475937167399596, 64, 14.769656459379492)],
)
def test_a_kaiser_kernel_equals_its_defining_sum(monkeypatch, kernel, share, crossings, beta):
    monkeypatch.setattr("music_eval.dsp.resample._STEP_FRAMES", 1)
    signal = np.random.default_rng(0).standard_normal(400)
    t = share * 0.75 * (np.arange(400) - np.arange(300)[:, None] / 0.75)
    window = np.i0(beta * np.sqrt(np.maximum(0, 1 - (t / crossings) ** 2))) / np.i0(beta)
    taps = share * 0.75 * np.sinc(t) * window * (np.abs(t) < crossings)

    np.testing.assert_allclose(resample(signal[None], 4, 3, kernel)[0], taps @ signal, atol=2e-8)


@pytest.mark.parametrize("rate", [4000, 8000])
@pytest.mark.parametrize(("start", "stop"), [(-5, 9), (9, 5), (0, 0), (10**6, None), (70, 10**6)])
def test_a_stretch_is_cut_to_the_audio(rate, start, stop):
    signal = noise(0.02, rate=8000)

    part = read_resampled(audio_from_array(signal, 8000), rate, start, stop)

    np.testing.assert_allclose(part, resample(signal.T, 8000, rate)[:, max(0, start) : stop])
