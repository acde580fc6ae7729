"""Encoders that give fadtk's vectors, so that its statistics and published scores apply.

Like fadtk, they give one vector a frame, rounded to float16, and embed silence too.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Value
from music_eval.core.options import Option
from music_eval.core.shared_model import GPU_BATCH
from music_eval.dsp.resample import resampled_frames
from music_eval.io.audio import Audio
from music_eval.kinds.audio.learned.base import LearnedMetric, checkpoint_option
from music_eval.kinds.audio.learned.clap_alignment import LAION_AUDIO, LAION_MUSIC, ClapModel
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.kinds.audio.sets.encoders import Encoder
from music_eval.models import clap, vggish
from music_eval.models.recipe_audio import as_fadtk, truncated_to_16_bits

_VGGISH = "https://github.com/harritaylor/torchvggish/releases/download/v0.1/vggish-10086976.pth"
_SOURCES = "a file, an address or a hub id"
_PATCHES_AN_ITEM = 10
_CLAP_SECONDS = 10


class _FadtkEncoder(LearnedMetric, Encoder):
    pooling = Option("window", "fadtk keeps the vector of every frame", choices=("window",))

    def items(self, audio: Audio, frames: int) -> Iterator[Any]:
        """Yield the model's inputs for audio that has so many frames at the model's rate."""
        raise NotImplementedError

    def outputs(self, items: Sequence[Any]) -> list[Any]:
        raise NotImplementedError

    def measure(self, case: Case) -> Iterator[Evidence]:
        audio = measurable_audio(case)
        items = self.items(audio, resampled_frames(audio.frames, audio.sample_rate, self.rate_hz))
        outputs = []
        while batch := list(itertools.islice(items, max(self.batch_size, GPU_BATCH))):
            outputs += self.outputs(batch)
        vectors = np.vstack(outputs)
        if not (np.abs(vectors) <= np.finfo(np.float16).max).all():
            raise Unmeasurable("the model gave a value that is not finite, or too large")
        yield Value("vectors", vectors.astype(np.float16))


class FadtkVggish(_FadtkEncoder):
    """fadtk's ``vggish``: 128 numbers for every 0.96 s."""

    name = "fadtk-vggish"
    extra = "fadtk"
    modules = ("torch",)
    packages = ("torch",)
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {_VGGISH: (None, "Apache-2.0")}
    memory_bytes = 300 << 20
    rate_hz = vggish.RATE_HZ

    checkpoint = checkpoint_option(_VGGISH, _SOURCES)

    def items(self, audio: Audio, frames: int) -> Iterator[Any]:
        frames = max(frames, self.rate_hz)  # a shorter clip is padded to 1 s
        step = _PATCHES_AN_ITEM * vggish.PATCH_HOP
        for start in range(0, frames - vggish.PATCH_LENGTH + 1, step):
            stop = min(frames, start + step - vggish.PATCH_HOP + vggish.PATCH_LENGTH)
            samples = as_fadtk(audio, self.rate_hz, start, stop)
            yield vggish.log_mel_patches(np.pad(samples, (0, stop - start - len(samples))))

    def outputs(self, items: Sequence[Any]) -> list[Any]:
        return self.shared(vggish.Vggish, self.weights()).run("embed", items)


class _FadtkClap(_FadtkEncoder):
    extra = "fadtk"
    modules = ("torch", "transformers")
    known_weights = ClapModel.known_weights
    memory_bytes = ClapModel.memory_bytes
    rate_hz = clap.RATE_HZ
    size: ClassVar[str]

    def items(self, audio: Audio, frames: int) -> Iterator[Any]:
        """Yield the zero-padded 10 s that start at each second. Each second is resampled once."""
        second = self.rate_hz
        window = np.zeros(_CLAP_SECONDS * second, np.float32)
        lead = len(window) - second
        for start in range(0, frames + lead, second):
            new = truncated_to_16_bits(as_fadtk(audio, self.rate_hz, start, start + second))
            window = np.concatenate([window[second:], np.pad(new, (0, second - len(new)))])
            if start >= lead:
                yield window

    def outputs(self, items: Sequence[Any]) -> list[Any]:
        return self.shared(clap.load_unfused, self.weights(), self.size).run("audio", items)


class FadtkClapLaionMusic(_FadtkClap):
    """fadtk's ``clap-laion-music``: 512 numbers for the 10 s that start at each second."""

    name = "fadtk-clap-laion-music"
    size = "HTSAT-base"
    checkpoint = checkpoint_option(LAION_MUSIC, _SOURCES)


class FadtkClapLaionAudio(_FadtkClap):
    """fadtk's ``clap-laion-audio``: the same with LAION's model for general audio."""

    name = "fadtk-clap-laion-audio"
    size = "HTSAT-tiny"
    checkpoint = checkpoint_option(LAION_AUDIO, _SOURCES)
