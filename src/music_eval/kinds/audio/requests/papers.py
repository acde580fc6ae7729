"""The measures of control that MusicGen and MuseControlLite report, as their code defines them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray
from music_eval.dsp.mel import mel_bands
from music_eval.dsp.moving import moving_mean
from music_eval.dsp.resample import Kernel, read_resampled, resampled_frames
from music_eval.dsp.windows import periodic_hann
from music_eval.io.audio import Audio
from music_eval.io.pcm import Samples

Classes = NDArray[np.int8]
_RATE_HZ = 44_100
_SAMPLES_AT_ONCE = 1 << 17
_COSINE_WINDOW, _COSINE_HOP = 16_384, 4096
_MELODY_WINDOW, _MELODY_HOP, _HIGH_PASS_HZ = 2048, 256, 261.2
# The filter's response dies away within `_SETTLING` samples. SciPy mirrors 9 at either end.
_FILTER_SIZE, _SETTLING, _MIRRORED = 1 << 15, 768, 9
_MELODY_FRAMES = 1 + (_FILTER_SIZE - 2 * _SETTLING - _MELODY_WINDOW) // _MELODY_HOP
# In blocks of 0.67 s: 32 s of spectra are kept, and 10 minutes at most give the tuning.
_KEPT_BLOCKS, _TUNING_BLOCKS = 48, 900
_TUNING_BINS = slice(7, 186)  # 150 Hz to 4 kHz
_DYNAMICS_WINDOW, _DYNAMICS_HOP, _SMOOTHING = 1024, 160, 279


def _reader(audio: Audio, rate: int, kernel: Kernel) -> tuple[Callable[[int, int], Samples], int]:
    """Return a reader of the channels' mean, which cuts a span to the audio, and the length."""

    def read(start: int, stop: int) -> Samples:
        samples: Samples = read_resampled(audio, rate, start, stop, mono=True, kernel=kernel)[0]
        return samples

    return read, resampled_frames(audio.frames, audio.sample_rate, rate)


def _padded(read: Callable[[int, int], Samples], start: int, stop: int, mirror: bool) -> Samples:
    inside, before = read(start, stop), max(0, -start)
    if len(inside) == stop - start:
        return inside
    widths = before, stop - start - before - len(inside)
    return np.pad(inside, widths, "reflect") if mirror else np.pad(inside, widths)


@cache
def _hann(size: int) -> Samples:
    """Return the window times its size, which the FFT's norm "forward" divides out again."""
    return (size * periodic_hann(size)).astype(np.float32)


def _magnitudes(samples: Samples, size: int, hop: int, bins: int | None = None) -> Samples:
    frames = sliding_window_view(samples.astype(np.float32, copy=False), size)[::hop]
    magnitudes: Samples = np.abs(np.fft.rfft(frames * _hann(size), norm="forward")[:, :bins])
    return magnitudes


def _centred_spans(count: int, size: int, hop: int, at_once: int) -> Iterator[tuple[int, int]]:
    """Yield the samples that hold `count` centred frames, a few frames at a time."""
    for first in range(0, count, at_once):
        yield first * hop - size // 2, (min(first + at_once, count) - 1) * hop + size // 2


@lru_cache(maxsize=8)
def _chroma_bank(rate: int, size: int, tuning: float) -> Samples:
    """Return librosa's weights, of shape (bins, 12): a bell at each pitch class, widest at A5."""
    pitch = 12 * np.log2(np.arange(1, size // 2 + 2) * rate / size / 27.5) - tuning
    pitch = np.concatenate([[pitch[0] - 18], pitch])
    widths, pitch = np.maximum(np.diff(pitch), 1)[:, None], pitch[:-1, None]
    distances = (pitch - 3 - np.arange(12) + 6) % 12 - 6
    weights = np.exp(-2 * (distances / widths) ** 2)
    weights *= np.exp(-((pitch / 12 - 5) ** 2) / 8) / np.linalg.norm(weights, axis=1, keepdims=True)
    # The tails are far too small to matter, and subnormal products are slow.
    return np.where(weights > 1e-12, weights, 0).astype(np.float32)


def _strongest(power: Samples, bank: Samples) -> Classes:
    return (power @ bank).argmax(axis=1).astype(np.int8)


def _cosine_classes(audio: Audio, rate: int, frames: int) -> Classes:
    whole, _ = _reader(audio, rate, "julius")
    gain, bank = 1 / max(1, audio.scan.finite_peak), _chroma_bank(rate, _COSINE_WINDOW, 0.0)
    spans = _centred_spans(-(-frames // _COSINE_HOP), _COSINE_WINDOW, _COSINE_HOP, 16)
    classes = []
    for start, stop in spans:
        samples = _padded(lambda a, b: whole(a, min(b, frames)), start, stop, mirror=True) * gain
        classes.append(_strongest(_magnitudes(samples, _COSINE_WINDOW, _COSINE_HOP) ** 2, bank))
    return np.concatenate(classes)


def chroma_cosine(audio: Audio, guide: Audio) -> tuple[int, int]:
    """Return how many frames have the guide's strongest pitch class, and how many there are.

    Both are taken at the audio's rate, and cut to the shorter.
    """
    rate = audio.sample_rate
    frames = min(audio.frames, resampled_frames(guide.frames, guide.sample_rate, rate))
    same = _cosine_classes(audio, rate, frames) == _cosine_classes(guide, rate, frames)
    return int(same.sum()), len(same)


@cache
def _high_pass() -> NDArray[np.complex64]:
    """Return the response of a second-order Butterworth filter, by the bilinear transform."""
    angles = np.pi * np.arange(_FILTER_SIZE // 2 + 1) / _FILTER_SIZE
    s = 1j * np.tan(angles) / np.tan(np.pi * _HIGH_PASS_HZ / _RATE_HZ)
    response: NDArray[np.complex64] = (s**2 / (s**2 + 2**0.5 * s + 1)).astype(np.complex64)
    return response


@cache
def _both_ways() -> Samples:
    return np.abs(_high_pass()) ** 2


def _filtered(samples: Samples, response: NDArray[np.complex64] | Samples) -> Samples:
    spectrum = np.fft.rfft(samples, _FILTER_SIZE, norm="ortho") * response
    return np.fft.irfft(spectrum, norm="ortho")[: len(samples)]


def _melody_power(audio: Audio, start: int, stop: int) -> Samples:
    """Return the power spectra of a span after the high-pass has run over it both ways."""
    read, frames = _reader(audio, _RATE_HZ, "torchaudio")
    low, high = start - _SETTLING, stop + _SETTLING
    samples = (read(low, high) / max(1, audio.scan.finite_peak)).astype(np.float32, copy=False)
    if low >= 0 and high <= frames:
        passed = _filtered(samples, _both_ways())
    else:
        # SciPy starts each pass as if its first value had always been there.
        margins = np.array([max(0, -low), max(0, high - frames)])
        before, after = mirrored = np.minimum(margins, _MIRRORED)
        samples = np.pad(samples, mirrored, "reflect", reflect_type="odd")
        forward = _filtered(samples - samples[0], _high_pass())[::-1]
        passed = _filtered(forward - forward[0], _high_pass())[::-1]
        passed = np.pad(passed[before : len(passed) - after], margins)
    return _magnitudes(passed[_SETTLING:-_SETTLING], _MELODY_WINDOW, _MELODY_HOP) ** 2


def _peaks(power: Samples) -> tuple[Samples, Samples]:
    """Return the bin and the height of each peak that reaches a tenth of its frame's highest."""
    first, last = _TUNING_BINS.start, _TUNING_BINS.stop
    frame, at = np.nonzero(power[:, _TUNING_BINS] > 0.1 * power.max(axis=1, keepdims=True))
    below, top, above = (power[:, first - 1 : last + 1][frame, at + n] for n in range(3))
    is_peak = (top > below) & (top >= above)
    slope, bend = ((above - below) / 2)[is_peak], (above + below - 2 * top)[is_peak]
    shift = np.divide(-slope, bend, out=np.zeros_like(slope), where=np.abs(slope) < np.abs(bend))
    return (first + at[is_peak] + shift).astype(np.float32), top[is_peak] + slope * shift / 2


def _tuning(peaks: list[tuple[Samples, Samples]]) -> float:
    """Return the commonest distance of the higher half of the peaks from a semitone."""
    bins, heights = map(np.concatenate, zip(*peaks, strict=True))
    if not len(bins):
        return 0.0
    hz = bins[heights >= np.median(heights)] * (_RATE_HZ / _MELODY_WINDOW)
    off = 12 * np.log2(hz / 27.5) % 1
    counts, edges = np.histogram(off - (off >= 0.5), np.linspace(-0.5, 0.5, 101))
    return float(edges[counts.argmax()])


def _melody_classes(audio: Audio) -> Classes:
    count = 1 + resampled_frames(audio.frames, audio.sample_rate, _RATE_HZ) // _MELODY_HOP
    spans = list(_centred_spans(count, _MELODY_WINDOW, _MELODY_HOP, _MELODY_FRAMES))
    kept = {span: _melody_power(audio, *span) for span in spans[:_KEPT_BLOCKS]}

    def power(span: tuple[int, int]) -> Samples:
        return kept[span] if span in kept else _melody_power(audio, *span)

    tuning = _tuning([_peaks(power(span)) for span in spans[:: -(-len(spans) // _TUNING_BLOCKS)]])
    bank = _chroma_bank(_RATE_HZ, _MELODY_WINDOW, tuning)
    return np.concatenate([_strongest(power(span), bank) for span in spans])


def melody_accuracy(audio: Audio, guide: Audio) -> float:
    """Return the share of frames with the guide's strongest pitch class above middle C."""
    played, asked = _melody_classes(audio), _melody_classes(guide)
    return float((played[: len(asked)] == asked[: len(played)]).mean())


def _smoothed(levels: FloatArray) -> FloatArray:
    """Return a linear Savitzky-Golay filter's output: a moving mean, and a line at either end."""
    reach, places = _SMOOTHING // 2, np.arange(_SMOOTHING)
    smooth = np.asarray(moving_mean(levels, reach), np.float64)
    smooth[:reach] = np.polyval(np.polyfit(places, levels[:_SMOOTHING], 1), places[:reach])
    smooth[-reach:] = np.polyval(np.polyfit(places, levels[-_SMOOTHING:], 1), places[-reach:])
    return smooth


def _dynamics(audio: Audio) -> FloatArray:
    read, frames = _reader(audio, _RATE_HZ, "torchaudio")
    weights = mel_bands(_RATE_HZ, _DYNAMICS_WINDOW, 64, 0.0, 8000.0).weights
    weights = weights[: np.flatnonzero(weights.any(axis=1))[-1] + 1]
    energies = []
    count, at_once = 1 + frames // _DYNAMICS_HOP, _SAMPLES_AT_ONCE // _DYNAMICS_WINDOW
    for span in _centred_spans(count, _DYNAMICS_WINDOW, _DYNAMICS_HOP, at_once):
        samples = np.clip(_padded(read, *span, mirror=False), -1, 1)
        bands = _magnitudes(samples, _DYNAMICS_WINDOW, _DYNAMICS_HOP, len(weights)) @ weights
        energies.append(np.einsum("ij,ij->i", bands, bands))
    levels = 20 * np.log10(np.maximum(np.concatenate(energies), 1e-5), dtype=np.float64)
    levels = np.maximum(levels, levels.max() - 80)
    return _smoothed(levels) if len(levels) >= _SMOOTHING else levels[:0]


def dynamics_correlation(audio: Audio, request: Audio | FloatArray) -> float | None:
    """Return Pearson's r with a guide, or with rows of time and dB. None for a steady level."""
    played = _dynamics(audio)
    if isinstance(request, Audio):
        asked = _dynamics(request)[: len(played)]
        played = played[: len(asked)]
    else:
        seconds = np.arange(len(played)) * _DYNAMICS_HOP / _RATE_HZ
        within = (seconds >= request[0, 0]) & (seconds <= request[-1, 0])
        played, asked = played[within], np.interp(seconds[within], *request.T)
    if not len(played) or min(np.ptp(played), np.ptp(asked)) < 1e-6:
        return None
    return float(np.corrcoef(played, asked)[0, 1])
