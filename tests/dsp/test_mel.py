import numpy as np
import pytest

from music_eval.dsp.mel import log_mel
from music_eval.io.audio import audio_from_array
from tests.signals import noise


def test_log_mel_equals_librosa_across_its_blocks():
    librosa = pytest.importorskip("librosa")
    samples = noise(13, rate=22_050) * np.linspace(0, 1, 13 * 22_050)[:, None] ** 4
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(samples.mean(axis=1), 1024), 2048)
    power = np.abs(np.fft.rfft(frames[::256] * np.hanning(2049)[:-1])) ** 2
    expected = np.log(librosa.filters.mel(sr=22_050, n_fft=2048, fmin=20) @ power.T + 1e-5)
    np.testing.assert_allclose(log_mel(audio_from_array(samples, 22_050)), expected, 1e-3, 1e-3)
