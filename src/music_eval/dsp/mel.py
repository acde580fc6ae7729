"""The log-mel spectrogram that chart measures are defined on."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from music_eval.dsp.resample import read_resampled, resampled_frames
from music_eval.formats.audio import Audio

RATE_HZ, WINDOW, HOP, BANDS = 22_050, 2048, 256, 128
FRAMES_PER_SECOND = RATE_HZ / HOP
_LOWEST_HZ = 20.0
_FRAMES_AT_ONCE = 1024
# Slaney's scale: linear up to 1 kHz, which is mel 15, and logarithmic above.
_LOG_STEP = np.log(6.4) / 27


@lru_cache(maxsize=1)
def _filters() -> NDArray[np.float32]:
    """Return triangles of equal area, of shape (bins, bands)."""
    mels = np.linspace(_LOWEST_HZ * 3 / 200, 15 + np.log(RATE_HZ / 2000) / _LOG_STEP, BANDS + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp(_LOG_STEP * (mels - 15)))
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    bins = np.fft.rfftfreq(WINDOW, 1 / RATE_HZ)[:, None]
    triangles = np.minimum((bins - low) / (centre - low), (high - bins) / (high - centre))
    return (np.maximum(0, triangles) * 2 / (high - low)).astype(np.float32)


def log_mel(audio: Audio) -> NDArray[np.float16]:
    """Return ln(power + 1e-5) of the channels' mean, of shape (128, frames), frames centred."""
    count = 1 + resampled_frames(audio.frames, audio.sample_rate, RATE_HZ) // HOP
    hann = np.hanning(WINDOW + 1)[:-1].astype(np.float32)
    mel = np.empty((BANDS, count), np.float16)
    for first in range(0, count, _FRAMES_AT_ONCE):
        frames = min(_FRAMES_AT_ONCE, count - first)
        start, length = first * HOP - WINDOW // 2, (frames - 1) * HOP + WINDOW
        samples = read_resampled(audio, RATE_HZ, max(start, 0), start + length, mono=True)[0]
        lead = max(0, -start)
        padded = np.pad(samples, (lead, length - lead - len(samples)))
        spectra = np.fft.rfft(sliding_window_view(padded, WINDOW)[::HOP] * hann)
        power = spectra.real**2 + spectra.imag**2
        mel[:, first : first + frames] = np.log(power @ _filters() + 1e-5).T
    return mel
