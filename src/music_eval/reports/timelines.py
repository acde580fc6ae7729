"""A waveform and a spectrogram of two clips on the same scales, drawn from their files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.views import Curve, Image, Series
from music_eval.dsp.picture import HIGHEST_HZ, LOWEST_HZ, SHADED_DB, band_peaks
from music_eval.dsp.spectrum import power_of_two_near
from music_eval.io.audio import Audio

_OUTLINE_POINTS = 400
_LEAST_COLUMNS, _MOST_COLUMNS = 8, 200
_WINDOW_SECONDS = 0.093
_LARGEST_DRAWN = 4.0
_SMOOTHED_COLUMNS = 5


def _finite(samples: FloatArray) -> FloatArray:
    return np.nan_to_num(samples).clip(-_LARGEST_DRAWN, _LARGEST_DRAWN)


def _outline(audio: Audio) -> Series:
    step = -(-audio.frames // _OUTLINE_POINTS)
    starts = np.arange(0, audio.frames, step)
    span = step * max(1, audio.block_frames // step)
    lows, highs = [], []
    for start in range(0, audio.frames, span):
        block = audio.read(start, start + span)
        edges = np.arange(0, block.shape[1], step)
        lows.append(np.minimum.reduceat(block, edges, axis=1).min(axis=0))
        highs.append(np.maximum.reduceat(block, edges, axis=1).max(axis=0))
    low, high = (_finite(np.concatenate(ends, dtype=np.float64)) for ends in (lows, highs))
    seconds = np.minimum(starts + step / 2, audio.frames) / audio.sample_rate
    return Series("waveform", seconds.round(3), low=low.round(3), high=high.round(3))


def _picture_db(audio: Audio, seconds: float, columns: int, top_hz: float) -> FloatArray:
    """Return band levels of shape (bands, columns), in dB relative to a full-scale sine."""
    length = max(16, power_of_two_near(_WINDOW_SECONDS * audio.sample_rate))
    centres = (np.arange(columns) + 0.5) * seconds / columns * audio.sample_rate
    starts = (centres.astype(np.int64) - length // 2).tolist()
    # Two channels show an anti-phase or one-sided signal, which their mean would hide.
    frames = _finite(np.array([audio.read_padded(at, at + length)[:2] for at in starts]))
    window = np.hanning(length)
    power = (np.abs(np.fft.rfft(frames * window)) ** 2).mean(axis=1) / (window.sum() / 2) ** 2
    bands = band_peaks(power, np.linspace(0, audio.sample_rate / 2, length // 2 + 1), top_hz)
    return 10 * np.log10(np.maximum(bands, 10 ** (SHADED_DB[0] / 10)))


@dataclass(frozen=True)
class Timelines:
    """`views` holds each clip's drawings. `most_different_seconds` needs two clips."""

    views: list[list[Curve | Image]]
    most_different_seconds: float | None = None


def draw_timelines(clips: Sequence[Audio | None]) -> Timelines:
    """Draw clips so that the same height, shade and place mean the same in each."""
    known = {at: clip for at, clip in enumerate(clips) if clip and clip.frames}
    views: list[list[Curve | Image]] = [[] for _ in clips]
    if not known:
        return Timelines(views)
    seconds = max(clip.duration_seconds for clip in known.values())
    top_hz = max(clip.sample_rate / 2 for clip in known.values())
    top_hz = min(max(top_hz, 2 * LOWEST_HZ), HIGHEST_HZ)
    columns = int(np.clip(2 * seconds / _WINDOW_SECONDS, _LEAST_COLUMNS, _MOST_COLUMNS))
    outlines = {at: _outline(clip) for at, clip in known.items()}
    pictures = {at: _picture_db(clip, seconds, columns, top_hz) for at, clip in known.items()}
    edges = [
        np.asarray(edge) for outline in outlines.values() for edge in (outline.low, outline.high)
    ]
    reach = float(np.abs(np.concatenate(edges)).max()) or 1.0
    for at in known:
        views[at] = [
            Curve("Waveform", [outlines[at]], y_range=(-reach, reach), timeline=True),
            Image(
                "Spectrogram",
                pictures[at],
                x_range=(0, seconds),
                y_range=(LOWEST_HZ, top_hz),
                value_range=SHADED_DB,
                y_label="Hz",
                y_log=True,
                timeline=True,
            ),
        ]
    if len(known) != 2:
        return Timelines(views)
    distance = np.abs(np.subtract(*pictures.values())).mean(axis=0)
    column = int(np.convolve(distance, np.ones(_SMOOTHED_COLUMNS), "same").argmax())
    return Timelines(views, (column + 0.5) * seconds / columns)
