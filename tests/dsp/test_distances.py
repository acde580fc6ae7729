"""Ratios, spectra and conversions against closed forms, plain loops and the peers' values."""

import numpy as np
import pytest

from music_eval.dsp import conversion, stft
from music_eval.dsp.alignment import Overlap, compare_at_lag, same_samples
from music_eval.dsp.conversion import channel_matrix, converted, layout_in_words
from music_eval.dsp.distortion import pair_sums, ratio_db, sdr_db, si_sdr_db
from music_eval.dsp.levels import measure_levels
from music_eval.dsp.mel import MelBands
from music_eval.dsp.resample import resample
from music_eval.dsp.spectral_distances import (
    log_spectral_distance,
    mel_distance,
    multi_resolution_stft,
    multiscale_mel_distance,
    short_mel_distance,
    stft_distance,
)
from music_eval.dsp.stft import Pair, Resolution, magnitudes
from music_eval.io.audio import audio_from_array
from music_eval.io.stream import speakers_of
from tests.peer_signals import CODEC_CLIPS, codec_pair, stored
from tests.signals import noise


def pair_of(audio, reference, rate=8000):
    return Pair(audio_from_array(audio, rate), audio_from_array(reference, rate), 0, len(reference))


def plain_stft(samples, size, hop, length, mode="reflect"):
    """(channels, spectra, bins), one frame at a time."""
    window = np.zeros(size)
    window[(size - length) // 2 :][:length] = np.sin(np.pi * np.arange(length) / length) ** 2
    padded = np.pad(samples.T, ((0, 0), (size // 2, size // 2)), mode)
    starts = range(0, padded.shape[1] - size + 1, hop)
    return np.abs(np.fft.rfft(np.stack([padded[:, s : s + size] * window for s in starts], 1)))


@pytest.mark.parametrize("clip", CODEC_CLIPS)
def test_every_distance_equals_its_peer(clip):
    audio, reference, rate = codec_pair(clip)
    pair, sums = pair_of(audio, reference, rate), pair_sums(*np.float64([audio, reference]))
    found = {
        "mel_distance": mel_distance(pair).value,
        "si_sdr_db": si_sdr_db(sums, audio.size),
        "sdr_db": sdr_db(sums),
        "mrstft": multi_resolution_stft(pair),
        "stft": stft_distance(pair),
        "mel_multiscale": multiscale_mel_distance(pair),
    }
    assert found == pytest.approx(stored("codec")[clip], rel=2e-5)


@pytest.mark.parametrize(("clip", "size"), [("stereo", 2048), ("mono", 743), ("odd_fft", 2229)])
def test_the_log_spectral_distance_follows_its_formula(clip, size):
    audio, reference, rate = codec_pair(clip)
    reference[:4000] = 0
    ours, theirs = (
        plain_stft(side.mean(1, float, keepdims=True), size, rate // 100, size, "constant")[0].T
        for side in (audio, reference)
    )
    expected = np.sqrt((np.log10(theirs**2 / (ours + 1e-12) ** 2 + 1e-12) ** 2).mean(axis=0))
    distance, silent_share = log_spectral_distance(pair_of(audio, reference, rate))
    assert distance == pytest.approx(expected.mean(), rel=1e-9)
    assert silent_share == np.isclose(expected, 12).mean() > 0


def test_pair_sums():
    sums = pair_sums(np.array([[1.0, 2], [3, 4]]), np.array([[2.0, 0], [-1, 5]]))
    assert sums.tolist() == [10, 6, 30, 30, 19, 22]


def test_ratios_are_capped_and_nothing_over_nothing_is_unknown():
    found = ratio_db([100, 1, 0, 1e-30, 0], [1, 0, 1, 1, 0])
    np.testing.assert_array_equal(found, [20, 160, -160, -160, np.nan])


@pytest.mark.parametrize("gain", [1e-30, -0.3, 1, 1e30])
@pytest.mark.parametrize("expected", [-20, 0, 60, 120])
def test_si_sdr_ignores_gain_and_offset(gain, expected):
    phase = 2 * np.pi * np.arange(1000) / 100
    audio = gain * (np.sin(phase) + 10 ** (-expected / 20) * np.cos(phase) + 0.5)
    found = si_sdr_db(pair_sums(audio, np.sin(phase) - 0.25), 1000)
    assert found == pytest.approx(expected, abs=0.02 if expected > 100 else 1e-6)


def test_ratios_of_equal_scaled_silent_and_constant_signals():
    sound, flat = noise(0.1), np.full((4800, 2), 0.1)
    assert sdr_db(pair_sums(sound, sound)) == 160
    assert sdr_db(pair_sums(0 * sound, sound)) == 0
    assert sdr_db(pair_sums(sound, 0 * sound)) is None
    for gain in (1, 0.3, 0.7, -1.1):
        assert si_sdr_db(pair_sums(gain * sound, sound), 9600) == 160
    for sides in ((flat, sound), (sound, flat), (0 * sound, sound), (sound, 0 * sound)):
        assert si_sdr_db(pair_sums(*sides), 9600) is None
    wobble = flat + 1e-5 * sound
    assert si_sdr_db(pair_sums(wobble, wobble), 9600) == 160


@pytest.mark.parametrize("frames", [1, 2, 7, 33, 64, 500])
@pytest.mark.parametrize("shape", [(64, 16, 64), (64, 5, 30), (31, 10, 31), (8, 20, 8)])
@pytest.mark.parametrize("mode", ["reflect", "constant"])
def test_spectra_do_not_depend_on_blocks(monkeypatch, frames, shape, mode):
    monkeypatch.setattr(stft, "_SAMPLES_AT_ONCE", 800)
    monkeypatch.setattr(stft, "_READ_FRAMES", 200)
    sides = np.random.default_rng(frames).normal(size=(2, frames, 2))
    blocks = magnitudes(pair_of(*sides), Resolution(*shape), reflect=mode == "reflect")
    found = np.concatenate(list(blocks), axis=2)
    assert found.dtype.itemsize == np.fft.rfft(np.zeros(4, np.float32)).real.itemsize
    np.testing.assert_allclose(found, [plain_stft(s, *shape, mode) for s in sides], atol=2e-5)


def test_a_pair_shifts_the_candidate_and_mirrors_at_its_own_ends():
    candidate, reference = (audio_from_array(np.arange(1.0, 7) * k, 8000) for k in (10, 1))
    pair = Pair(candidate, reference, start=1, stop=5, lag=2)
    assert pair.frames == 4
    assert pair.read(-2, 5, float, reflect=True)[:, 0].tolist() == [
        [60, 50, 40, 50, 60, 0, 60],
        [4, 3, 2, 3, 4, 5, 4],
    ]
    assert pair.read(-1, 2, float, reflect=False)[1, 0].tolist() == [0, 2, 3]
    assert pair.read(3, 6, float, reflect=True)[1, 0].tolist() == [5, 4, 3]
    assert pair.read(-3, 1, float, reflect=True)[1, 0].tolist() == [5, 4, 3, 2]


def test_huge_samples_are_measured_in_double_precision():
    sound = noise(0.5, rate=8000)
    assert pair_of(sound, sound).dtype is np.float32
    assert pair_of(1e9 * sound, sound).dtype is np.float64
    assert pair_of(sound, 1e9 * sound).dtype is np.float64
    found = multi_resolution_stft(pair_of(2e40 * sound, 1e40 * sound))
    assert found == pytest.approx(1 + np.log(2))


@pytest.mark.filterwarnings("ignore:Empty filters")
@pytest.mark.parametrize("layout", [(44_100, 2048, 150), (8000, 32, 5), (1500, 512, 33)])
def test_mel_bands_equal_librosas(layout):
    librosa = pytest.importorskip("librosa")
    rate, size, count = layout
    bands, spectra = MelBands(*layout), np.random.default_rng(0).random((2, 3, size // 2 + 1))
    expected = librosa.filters.mel(sr=rate, n_fft=size, n_mels=count)
    np.testing.assert_allclose(bands.of(spectra), spectra @ expected.T, rtol=1e-5)
    centres = librosa.mel_frequencies(count + 2, fmax=rate / 2)[1:-1]
    np.testing.assert_allclose(bands.centres_hz, centres)


def test_the_mel_distance_says_where_the_difference_lies():
    reference = noise(401 * 512 / 8000, rate=8000)
    audio = reference * np.linspace(0.2, 1.5, len(reference))[:, None]
    bands, found = MelBands(8000, 2048, 150), mel_distance(pair_of(audio, reference))
    ours, theirs = (plain_stft(s, 2048, 512, 2048) @ bands.weights for s in (audio, reference))
    levels = 20 * np.log10(ours / theirs)
    np.testing.assert_allclose(found.bias_db, levels.mean(axis=(0, 1)), atol=1e-4)
    by_three = np.abs(levels).mean(axis=0).reshape(134, 3, 150).mean(axis=1)
    np.testing.assert_allclose(found.absolute_db, by_three, atol=1e-4)
    assert found.column_frames.tolist() == list(range(512, 402 * 512, 3 * 512))
    assert found.centres_hz.tolist() == bands.centres_hz.tolist()
    shorter = mel_distance(pair_of(reference[:102_400] / 2, reference[:102_400]))
    assert shorter.column_frames[-2:].tolist() == [198.5 * 512, 200 * 512]
    np.testing.assert_allclose(shorter.absolute_db, 20 * np.log10(2), rtol=1e-5)


def test_stretches_that_equal_the_reference_count_as_no_difference(monkeypatch):
    reference = np.random.default_rng(0).normal(0, 0.1, (200_000, 2))
    audio = reference.copy()
    audio[90_000:100_000, 1] *= 0.5
    spared = mel_distance(pair_of(audio, reference))
    monkeypatch.setattr(np, "array_equal", lambda *_: False)
    whole = mel_distance(pair_of(audio, reference))
    assert spared.value == pytest.approx(whole.value, abs=1e-6)
    assert whole.value > 0
    assert spared.absolute_db == pytest.approx(whole.absolute_db, abs=1e-5)


def test_channels_fold_and_spread():
    mono, stereo, surround, half = speakers_of(1), speakers_of(2), speakers_of(6), 0.5**0.5
    assert channel_matrix(stereo, mono).tolist() == [[0.5, 0.5]]
    assert channel_matrix(mono, stereo).tolist() == [[1], [1]]
    assert channel_matrix(("FR", "FL"), stereo).tolist() == [[1, 0], [0, 1]]
    assert channel_matrix(surround, stereo).tolist() == [
        [1, 0, half, 0, half, 0],
        [0, 1, half, 0, 0, half],
    ]
    assert channel_matrix(stereo, surround).tolist() == np.eye(6, 2).tolist()
    assert channel_matrix(("", "", ""), stereo).tolist() == [[1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_conversion_resamples_and_mixes_across_its_steps(monkeypatch, dtype):
    monkeypatch.setattr(conversion, "_STEP_FRAMES", 700)
    samples = noise(0.25, rate=12_000).astype(dtype)
    audio = audio_from_array(samples, 12_000)
    assert converted(audio, 12_000, speakers_of(2), 10) is audio
    mono = converted(audio, 8000, speakers_of(1), 9999)
    assert layout_in_words(mono) == "1 channel at 8000 Hz"
    assert mono.dtype == dtype
    expected = resample(samples.T, 12_000, 8000)
    np.testing.assert_allclose(mono.samples[:, 0], expected.mean(axis=0), atol=1e-7)
    cut = converted(audio, 8000, speakers_of(2), 1500)
    np.testing.assert_allclose(cut.samples, expected.T[:1500], atol=1e-7)
    np.testing.assert_allclose(
        converted(mono, 8000, speakers_of(2), 9999).samples, np.tile(mono.samples, 2)
    )


def test_equal_signals_are_told_from_nearly_equal_ones():
    samples = noise(1.5).astype(np.float32)
    audio, changed = audio_from_array(samples, 48_000), samples.copy()
    changed[-1, 1] += 1e-6
    assert same_samples(audio, audio_from_array(samples.astype(float), 48_000))
    for other in ((changed, 48_000), (samples, 44_100), (samples[:-1], 48_000)):
        assert not same_samples(audio, audio_from_array(*other))
        assert not same_samples(audio_from_array(*other), audio)
    quick, plain = Overlap.with_itself(measure_levels(audio)), compare_at_lag(audio, audio)
    np.testing.assert_allclose(quick.sums, plain.sums)
    assert quick.frames == plain.frames
    assert quick.first_difference_frame is None
    assert quick.first_divergence_frame is None


@pytest.mark.parametrize("level", [3e-6, 1e-4, 1])
def test_each_distance_follows_its_formula_on_both_sides_of_its_floor(level):
    reference = level * noise(0.6, 1, 8000) * np.linspace(0, 1, 4800)[:, None] ** 2
    audio = reference[::-1] * [0.5, 0]
    pair = pair_of(audio, reference)

    def differences(size, bands=None):
        both = np.array([plain_stft(side, size, size // 4, size) for side in (audio, reference)])
        both = both @ MelBands(8000, size, bands).weights if bands else both
        logs = np.log10(np.maximum(both, 1e-5))
        return np.abs(both[0] - both[1]).mean(), np.abs(logs[0] - logs[1]).mean()

    def auraloss(*shape):
        ours, theirs = (np.maximum(plain_stft(side, *shape), 1e-4) for side in (audio, reference))
        relative = np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)
        return relative + np.abs(np.log(ours / theirs)).mean()

    short, long = (np.dot(differences(*scale), (1, 2)) for scale in ((512, 80), (2048, 150)))
    expected = {
        short_mel_distance: short,
        lambda pair: mel_distance(pair).value: short + long,
        stft_distance: sum(np.dot(differences(size), (1, 2)) for size in (2048, 512)),
        multiscale_mel_distance: sum(differences(32 << k, 5 << k)[1] for k in range(7)),
        multi_resolution_stft: np.mean(
            [auraloss(1024, 120, 600), auraloss(2048, 240, 1200), auraloss(512, 50, 240)]
        ),
    }
    assert [own(pair) for own in expected] == pytest.approx([*expected.values()], rel=1e-5)


@pytest.mark.parametrize("shape", [(64, 7, 31), (33, 7, 20)])
@pytest.mark.parametrize("lag", [-40, 40])
def test_spectra_of_a_shifted_mean_with_a_window_that_is_off_centre(monkeypatch, shape, lag):
    monkeypatch.setattr(stft, "_SAMPLES_AT_ONCE", 400)
    monkeypatch.setattr(stft, "_READ_FRAMES", 50)
    sides = np.random.default_rng(0).normal(size=(2, 300, 3))
    pair = Pair(*(audio_from_array(side, 8000) for side in sides), start=10, stop=290, lag=lag)
    blocks = magnitudes(pair, Resolution(*shape), dtype=np.float64, mono=True)
    shifted = np.pad(sides[0], ((40, 40), (0, 0)))[40 + lag :]
    expected = [plain_stft(s[10:290].mean(1, keepdims=True), *shape) for s in (shifted, sides[1])]
    np.testing.assert_allclose(np.concatenate(list(blocks), axis=2), expected, atol=1e-12)


def test_speakers_keep_their_place_or_fold_to_their_own_side():
    half, surround = 0.5**0.5, ("FL", "FR", "FC", "LFE", "BL", "BR")
    assert channel_matrix(("BC", "SR", "FLC", "TFR"), ("FL", "FR")).tolist() == [
        [half, 0, half, 0],
        [half, half, 0, half],
    ]
    quad = channel_matrix(("FL", "FR", "BL", "BR"), surround)
    assert quad.tolist() == np.eye(6)[:, [0, 1, 4, 5]].tolist()
    assert channel_matrix(surround, ("FC",)).tolist() == [[1 / 6] * 6]


def test_conversion_applies_the_fold_of_surround_channels():
    samples = np.random.default_rng(0).normal(0, 0.1, (100, 6))
    found = converted(audio_from_array(samples, 8000), 8000, speakers_of(2), 999)
    expected = samples[:, :2] + 0.5**0.5 * (samples[:, [2]] + samples[:, 4:])
    np.testing.assert_allclose(found.samples, expected, atol=1e-15)
    assert found.speakers == speakers_of(2)
