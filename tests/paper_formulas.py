"""The papers' measures of control, written with librosa and SciPy, on mono samples."""

import librosa
import numpy as np
from scipy import signal

RATE = 44_100


def chroma_cosine(output, guide, rate):
    length, bank = min(len(output), len(guide)), librosa.filters.chroma(sr=rate, n_fft=16_384)

    def strongest(samples):
        spectra = librosa.stft(samples[:length], n_fft=16_384, hop_length=4096, pad_mode="reflect")
        return (bank @ np.abs(spectra) ** 2).argmax(axis=0)[: -(-length // 4096)]

    return np.mean(strongest(output) == strongest(guide))


def _over_the_shorter(curve, output, guide):
    one, other = curve(output), curve(guide)
    return one[: len(other)], other[: len(one)]


def melody_accuracy(output, guide):
    def strongest(samples):
        passed = signal.filtfilt(*signal.butter(2, 261.2, "high", fs=RATE), samples)
        return librosa.feature.chroma_stft(y=passed, sr=RATE, hop_length=256).argmax(axis=0)

    return np.mean(np.equal(*_over_the_shorter(strongest, output, guide)))


def dynamics_correlation(output, guide):
    def curve(samples):
        spectra = np.abs(librosa.stft(samples.clip(-1, 1), n_fft=1024, hop_length=160))
        bands = librosa.filters.mel(sr=RATE, n_fft=1024, n_mels=64, fmax=8000) @ spectra
        levels = librosa.amplitude_to_db((bands**2).sum(axis=0), ref=np.max)
        return signal.savgol_filter(levels, 279, 1)

    return np.corrcoef(*_over_the_shorter(curve, output, guide))[0, 1]
