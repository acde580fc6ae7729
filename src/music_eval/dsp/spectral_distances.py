"""The spectral distances of the codec and vocoder literature, each as its source defines it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.dsp.mel import MelBands, mel_bands
from music_eval.dsp.stft import Pair, Resolution, magnitudes
from music_eval.io.pcm import Samples

# descript-audio-codec: the least magnitude, and (window, mel bands) of each scale.
_FLOOR = 1e-5
_EVALUATION_SCALES = ((2048, 150), (512, 80))
_TRAINING_SCALES = ((32, 5), (64, 10), (128, 20), (256, 40), (512, 80), (1024, 160), (2048, 320))
# auraloss: the least magnitude, and its three resolutions.
_AURALOSS_FLOOR = 1e-4
_AURALOSS = (Resolution(1024, 120, 600), Resolution(2048, 240, 1200), Resolution(512, 50, 240))
_LSD_EPSILON = 1e-12

_MOST_COLUMNS = 200


def _log_ratios(both: Samples, floor: float) -> Samples:
    """Return log10 of the candidate over the reference. `both` is raised to `floor` in place."""
    np.maximum(both, floor, out=both)
    ratios = both[0] / both[1]
    return np.log10(ratios, out=ratios)


def _absolute_sum(values: Samples) -> float:
    return float(np.abs(values).sum())


def _mean_differences(blocks: Iterable[Samples]) -> tuple[float, float]:
    """Return the mean absolute difference of the magnitudes, and that of their log10."""
    linear, logarithmic, count = 0.0, 0.0, 0
    for both in blocks:
        linear += _absolute_sum(both[0] - both[1])
        logarithmic += _absolute_sum(_log_ratios(both, _FLOOR))
        count += both[0].size
    return linear / count, logarithmic / count


def _mel_blocks(pair: Pair, size: int, bands: MelBands) -> Iterator[Samples]:
    return map(bands.of, magnitudes(pair, Resolution.quarter_hop(size), only_differences=True))


def _mel_differences(pair: Pair, size: int, count: int) -> tuple[float, float]:
    bands = mel_bands(pair.reference.sample_rate, size, count)
    return _mean_differences(_mel_blocks(pair, size, bands))


def stft_distance(pair: Pair) -> float:
    """Return descript-audio-codec's STFT distance."""
    scales = (magnitudes(pair, Resolution.quarter_hop(size)) for size, _ in _EVALUATION_SCALES)
    return sum(linear + 2 * log for linear, log in map(_mean_differences, scales))


def multiscale_mel_distance(pair: Pair) -> float:
    """Return the mel distance that descript-audio-codec is trained with."""
    return sum(_mel_differences(pair, *scale)[1] for scale in _TRAINING_SCALES)


def short_mel_distance(pair: Pair) -> float:
    """Return the part of `mel_distance` that comes from its short window."""
    linear, log = _mel_differences(pair, *_EVALUATION_SCALES[1])
    return linear + 2 * log


@dataclass(frozen=True)
class MelDistance:
    """A mel distance, and where in time and frequency its long window finds the difference.

    Attributes
    ----------
    column_frames : the middle of each stretch of time, counted from the pair's start
    absolute_db : the mean absolute difference in level, of shape (stretches, bands)
    bias_db : per band, the candidate's mean level minus the reference's
    """

    value: float
    column_frames: FloatArray
    centres_hz: FloatArray
    absolute_db: FloatArray
    bias_db: FloatArray


def mel_distance(pair: Pair) -> MelDistance:
    """Return the mel distance of descript-audio-codec's evaluation script."""
    size, count = _EVALUATION_SCALES[0]
    bands = mel_bands(pair.reference.sample_rate, size, count)
    resolution = Resolution.quarter_hop(size)
    spectra, channels = resolution.count(pair.frames), pair.reference.channels
    per_column = math.ceil(spectra / _MOST_COLUMNS)
    starts = np.arange(0, spectra, per_column)
    widths = np.diff(starts, append=spectra)
    absolute, signed = np.zeros((len(starts), count)), np.zeros(count)
    linear, done = 0.0, 0
    for both in _mel_blocks(pair, size, bands):
        linear += _absolute_sum(both[0] - both[1])
        ratios = _log_ratios(both, _FLOOR)
        signed += ratios.sum(axis=(0, 1))
        rows = np.abs(ratios).sum(axis=0)
        for column in range(done // per_column, (done + len(rows) - 1) // per_column + 1):
            first = column * per_column - done
            absolute[column] += rows[max(first, 0) : first + per_column].sum(axis=0)
        done += len(rows)
    long_part = (linear + 2 * float(absolute.sum())) / (channels * spectra * count)
    return MelDistance(
        long_part + short_mel_distance(pair),
        (starts + (widths - 1) / 2) * resolution.hop,
        bands.centres_hz,
        20 * absolute / (channels * widths[:, None]),
        20 * signed / (channels * spectra),
    )


def _auraloss_term(pair: Pair, resolution: Resolution) -> float:
    error, energy, logarithmic, count = 0.0, 0.0, 0.0, 0
    for both in magnitudes(pair, resolution):
        logarithmic += _absolute_sum(_log_ratios(both, _AURALOSS_FLOOR))
        difference, reference = (both[0] - both[1]).ravel(), both[1].ravel()
        error += float(difference @ difference)
        energy += float(reference @ reference)
        count += reference.size
    return math.sqrt(error / energy) + math.log(10) * logarithmic / count


def multi_resolution_stft(pair: Pair) -> float:
    """Return auraloss's multi-resolution STFT distance."""
    return sum(_auraloss_term(pair, resolution) for resolution in _AURALOSS) / len(_AURALOSS)


def log_spectral_distance(pair: Pair) -> tuple[float, float]:
    """Return ssr_eval's log-spectral distance, and the share of silent reference spectra.

    The formula scores each of those 12, whatever the candidate holds.
    """
    rate = pair.reference.sample_rate
    size = 2048 * rate // 44_100
    resolution = Resolution(size, rate // 100, size)
    total, silent = 0.0, 0
    # With so small an epsilon, the rounding of single precision would show in empty bands.
    for both in magnitudes(pair, resolution, dtype=np.float64, reflect=False, mono=True):
        ours, theirs = both[:, 0]
        logs = np.log10((theirs / (ours + _LSD_EPSILON)) ** 2 + _LSD_EPSILON)
        total += float(np.sqrt(np.square(logs).mean(axis=1)).sum())
        silent += int((~theirs.any(axis=1)).sum())
    count = resolution.count(pair.frames)
    return total / count, silent / count
