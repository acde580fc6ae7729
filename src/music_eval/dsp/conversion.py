"""Bringing audio to another rate and other channels, so that it can be held against a reference."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.wording import counted
from music_eval.dsp.resample import read_resampled, resampled_frames
from music_eval.io.audio import Audio, audio_from_stream
from music_eval.io.decoded import Decoded
from music_eval.io.pcm import Encoding
from music_eval.io.stream import SampleStream

_STEP_FRAMES = 1 << 18
_HALF_POWER = 0.5**0.5
_FILTER_LOSS = 0.005  # what resampling may take from audio that fits the lower rate


def channel_matrix(source: Sequence[str], target: Sequence[str]) -> FloatArray:
    """Return gains of shape (target, source) between two lists of speaker positions.

    Equal counts stay as they are. Mono is the mean of all channels, and goes to every channel.
    Otherwise a position that the target lacks folds into its front pair as in ITU-R BS.775.
    """
    if len(source) == len(target):
        return np.eye(len(source))
    if 1 in (len(source), len(target)):
        return np.full((len(target), len(source)), 1 / len(source))
    gains = np.zeros((len(target), len(source)))
    for channel, position in enumerate(source):
        if not position:
            gains[channel % len(target), channel] = 1
        elif position in target:
            gains[target.index(position), channel] = 1
        elif position != "LFE":
            gains[0, channel] = 0 if "R" in position else _HALF_POWER
            gains[1, channel] = 0 if "L" in position else _HALF_POWER
    return gains


def layout_in_words(audio: Audio) -> str:
    """Return a phrase such as ``2 channels at 44100 Hz``."""
    return f"{counted(audio.channels, 'channel')} at {audio.sample_rate} Hz"


def converted(audio: Audio, rate: int, speakers: tuple[str, ...], most_frames: int) -> Audio:
    """Return the audio at this rate and with these channels; itself if it has them.

    Only the first `most_frames` are made. They are made once, and kept in a temporary file.
    """
    if (audio.sample_rate, audio.channels) == (rate, len(speakers)):
        return audio
    frames = min(most_frames, resampled_frames(audio.frames, audio.sample_rate, rate))
    gains = channel_matrix(audio.speakers, speakers).T.astype(audio.dtype)
    store = Decoded()
    for start in range(0, frames, _STEP_FRAMES):
        store.write(read_resampled(audio, rate, start, min(start + _STEP_FRAMES, frames)).T @ gains)
    encoding = Encoding("float", audio.dtype.itemsize)
    stream = SampleStream(store.file, 0, frames, rate, speakers, encoding, encoding, "array")
    return audio_from_stream(stream, in_memory=False)


def share_lost(audio: Audio, result: Audio) -> float:
    """Return the share of the energy that a fold to mono or a lower rate took from `audio`."""
    is_folded = result.channels == 1 < audio.channels
    is_alike = result.channels == audio.channels or audio.channels == 1
    if not (is_folded or (is_alike and result.sample_rate < audio.sample_rate)):
        return 0.0
    before, after = (_energy(own, result.duration_seconds) for own in (audio, result))
    lost = 1 - after / before if before else 0.0
    return lost if lost > _FILTER_LOSS else 0.0


def _energy(audio: Audio, seconds: float) -> float:
    """Return the energy of the first seconds, for each channel and whatever the rate."""
    frames = min(audio.frames, audio.frames_in(seconds))
    spans = ((start, min(start + _STEP_FRAMES, frames)) for start in range(0, frames, _STEP_FRAMES))
    total = sum(float(np.square(audio.read(*span, dtype=np.float64)).sum()) for span in spans)
    return total / (audio.channels * audio.sample_rate)
