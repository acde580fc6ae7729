"""Sums are taken in double precision, and samples keep the precision that they came in."""

import numpy as np
import pytest

from music_eval import open_audio
from music_eval.dsp.alignment import compare_at_lag, estimate_lag
from music_eval.dsp.conversion import converted
from music_eval.dsp.ending import measure_ending
from music_eval.dsp.k_weighting import KWeighting
from music_eval.dsp.levels import measure_levels
from music_eval.dsp.mel import MelBands, log_mel
from music_eval.dsp.resample import read_mono, read_resampled, resample
from music_eval.dsp.spectrum import short_spectra
from music_eval.dsp.windows import window_bounds
from tests.signals import noise

RATE = 8000
SINGLE = (noise(1, rate=RATE) + 0.3).astype(np.float32)
DOUBLE = SINGLE.astype(np.float64)


def test_sums_of_single_precision_samples_lose_nothing():
    audio, other = open_audio((SINGLE, RATE)), open_audio((SINGLE[::-1], RATE))
    levels, ours, theirs = measure_levels(audio), DOUBLE, DOUBLE[::-1]
    np.testing.assert_allclose(levels.sums, ours.sum(axis=0), 1e-12)
    np.testing.assert_allclose(levels.products, ours.T @ ours, 1e-12)
    terms = [ours, theirs, ours**2, theirs**2, ours * theirs, (ours - theirs) ** 2]
    np.testing.assert_allclose(compare_at_lag(audio, other).sums, np.sum(terms, axis=1), 1e-12)
    tail = 10 * np.log10(np.mean(ours[-2000:].mean(axis=1) ** 2))
    assert measure_ending(audio)["tail_rms_dbfs"] == pytest.approx(tail, rel=1e-12)


def test_a_lag_is_found_in_samples_whose_squares_vanish_in_single_precision():
    sound = (1e-25 * noise(12, rate=1000)).astype(np.float32)
    sound[:2500] = sound[4000:] = 0
    late = np.roll(sound, 9, axis=0)
    assert estimate_lag(open_audio((late, 1000)), open_audio((sound, 1000)), 0) == 9


@pytest.mark.parametrize("samples", [SINGLE, DOUBLE])
def test_samples_keep_their_precision(samples):
    audio, dtype = open_audio((samples, RATE)), samples.dtype
    assert read_resampled(audio, 4000).dtype == dtype
    assert resample(samples.T, RATE, 4000).dtype == dtype
    assert MelBands(RATE, 2, 1).of(samples).dtype == dtype
    assert KWeighting(RATE, 2, dtype)(samples[:512].T.copy()).dtype == dtype
    assert short_spectra(samples.T, 64, 64).dtype == np.fft.rfft(samples).real.dtype
    mono = converted(audio, RATE, ("FC",), 99)
    assert mono.encoding == audio.encoding
    assert mono.container == "array"


def test_what_models_and_charts_get_is_small():
    audio = open_audio((DOUBLE, RATE))
    assert read_mono(audio, 4000).dtype == np.float32
    assert log_mel(audio).dtype == np.float16
    assert MelBands(RATE, 2, 1).weights.dtype == np.float32


@pytest.mark.parametrize("hop", [None, 2.0**31])
def test_frame_numbers_are_integers_that_do_not_overflow(hop):
    starts, stops = window_bounds(2**32, 2.0**31, hop)
    assert starts.dtype == np.int64
    assert stops.tolist() == [2**31, 2**32]
