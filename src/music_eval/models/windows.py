"""Audio as the mono windows that a model hears, a bounded batch at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from music_eval.core.arrays import FloatArray
from music_eval.core.errors import Unmeasurable
from music_eval.dsp.resample import Kernel, read_resampled, resampled_frames
from music_eval.dsp.windows import window_bounds
from music_eval.io.audio import Audio

Clip = NDArray[np.float32]

SILENT_DBFS = -70.0
SHORT_SECONDS = 2.0
_RINGING_FRAMES = 128
SILENT_AUDIO = "the audio is silent, or its channels cancel in mono, so a score would mislead"


@dataclass(frozen=True)
class Windows:
    """Consecutive windows, and the model's output for each, of shape (windows, …)."""

    starts: FloatArray
    ends: FloatArray
    silent: NDArray[np.bool_]
    outputs: FloatArray
    device: str = ""  # where a shared model made them

    @property
    def short(self) -> NDArray[np.bool_]:
        return self.ends - self.starts < SHORT_SECONDS

    @property
    def counted(self) -> NDArray[np.bool_]:
        """All but a short tail, unless that is all there is."""
        return ~self.short | self.short.all()

    def mean(self, values: FloatArray) -> Any:
        """Return the mean over windows, weighted by their length."""
        return np.average(values, axis=0, weights=self.ends - self.starts)

    def summary(self, values: FloatArray) -> dict[str, float]:
        """Return the mean and the low end of one value a window. A short tail sets no minimum."""
        counted = np.flatnonzero(self.counted)
        worst = counted[values[counted].argmin()]
        return {
            "mean": float(self.mean(values)),
            "p10": float(np.percentile(values[counted], 10)),
            "minimum": float(values[worst]),
            "worst_window_start_seconds": float(self.starts[worst]),
        }

    def rows(self) -> list[dict[str, Any]]:
        columns = (self.starts, self.ends, self.silent, self.short)
        names = ("start_seconds", "end_seconds", "silent", "short")
        return [
            dict(zip(names, row, strict=True))
            for row in zip(*(c.tolist() for c in columns), strict=True)
        ]


def is_silent(clip: NDArray[Any]) -> bool:
    """Return whether a clip holds no more than a constant offset.

    Its ends are ignored, because a resampler makes an offset ring there.
    """
    inner = clip[_RINGING_FRAMES:-_RINGING_FRAMES] if len(clip) > 4 * _RINGING_FRAMES else clip
    return not len(inner) or float(np.var(inner, dtype=np.float64)) < 10 ** (SILENT_DBFS / 10)


def finite_outputs(outputs: ArrayLike) -> FloatArray:
    """Return what a model gave in double precision, or raise `Unmeasurable`."""
    array = np.asarray(outputs, np.float64)
    if not np.isfinite(array).all():
        raise Unmeasurable("the model gave a value that is not finite")
    return array


def run_on_windows(
    audio: Audio,
    model: Callable[[Sequence[Clip]], Any],
    rate: int,
    *,
    seconds: float = 10.0,
    batch_size: int = 1,
    kernel: Kernel = "best",
) -> Windows:
    """Feed a model consecutive windows of the channels' mean. Memory does not grow with the audio.

    Parameters
    ----------
    audio : from `measurable_audio`
    model : takes a list of float32 clips, of which the last may be short, and gives an array each
    rate : the model's sample rate, in Hz
    seconds : the length of a window
    batch_size : the most clips in one call
    kernel : of the resampler

    Returns
    -------
    The `Windows`, with their times, silence flags and outputs.

    Raises
    ------
    Unmeasurable : if every window is silent, or an output is not finite
    """
    starts, stops = window_bounds(
        resampled_frames(audio.frames, audio.sample_rate, rate), round(seconds * rate)
    )
    bounds = list(zip(starts.tolist(), stops.tolist(), strict=True))
    outputs = []
    silent: list[bool] = []
    for first in range(0, len(bounds), batch_size):
        clips = [
            np.array(read_resampled(audio, rate, *span, mono=True, kernel=kernel)[0], np.float32)
            for span in bounds[first : first + batch_size]
        ]
        silent += map(is_silent, clips)
        outputs.append(np.asarray(model(clips), np.float64))
    if all(silent):
        raise Unmeasurable(SILENT_AUDIO)
    found = finite_outputs(np.concatenate(outputs))
    return Windows(starts / rate, stops / rate, np.array(silent), found)
