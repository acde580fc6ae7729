"""The Kullback-Leibler divergence between PaSST's labels for a clip and for its reference."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable
from music_eval.core.evidence import Evidence, Finding, LeftOut, Value, values
from music_eval.core.measure import Measure
from music_eval.core.options import Option
from music_eval.core.shared_model import GPU_BATCH, SharedModel
from music_eval.dsp.sound_share import sound_share_outside
from music_eval.io.audio import Audio
from music_eval.kinds.audio.learned.base import WINDOW_CODES, LearnedMetric, RecipeCheckpoint
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.models.passt import RATE_HZ, Passt
from music_eval.models.recipe_audio import as_audiocraft, as_stable_audio
from music_eval.models.windows import Clip, finite_outputs

_RELEASES = "https://github.com/kkoutini/PaSST/releases/download"
_WEIGHTS = {
    "audiocraft": f"{_RELEASES}/v0.0.5/passt-s-f128-20sec-p16-s10-ap.474-swa.pt",
    "stable-audio": f"{_RELEASES}/v0.0.1-audioset/passt-s-f128-p16-s10-ap.476-swa.pt",
}
_MODEL_SECONDS = {"audiocraft": 20, "stable-audio": 10}
_EPSILON = 1e-6
_LEAST_SECONDS = 0.15  # PaSST needs more than this for one patch
_PADDED_ABOVE_SECONDS = 1.5
_LENGTH_SLACK_SECONDS = 1.0
_CAVEAT = "it compares AudioSet labels, not quality; the two recipes do not compare"


def _softmax(logits: FloatArray) -> FloatArray:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def divergence(first_logits: FloatArray, second_logits: FloatArray) -> FloatArray:
    """Return KL(first ‖ second) in nats for each row, with 1e-6 added to the second's shares."""
    first, second = _softmax(first_logits), _softmax(second_logits)
    log_first = np.log(first, out=np.zeros_like(first), where=first > 0)
    return np.sum(first * (log_first - np.log(second + _EPSILON)), axis=-1)


def _segments(samples: Clip) -> list[Clip]:
    length = _MODEL_SECONDS["audiocraft"] * RATE_HZ
    parts = (samples[start : start + length] for start in range(0, len(samples), length))
    return [part for part in parts if len(part) > _LEAST_SECONDS * RATE_HZ]


def _overlapping_windows(samples: Clip) -> list[Clip]:
    length = _MODEL_SECONDS["stable-audio"] * RATE_HZ
    hop = length // 2
    if len(samples) <= _PADDED_ABOVE_SECONDS * RATE_HZ:
        return _segments(samples)
    parts = (samples[at : at + length] for at in range(0, max(hop, len(samples) - hop), hop))
    return [
        part if len(part) == length else np.pad(part, (0, length - len(part))) for part in parts
    ]


class PasstKl(LearnedMetric):
    """KL divergence of PaSST's labels from a reference's, as AudioCraft or Stability AI give it."""

    name = "passt_kl"
    needs = ("audio", "reference")
    extra = "passt"
    modules = ("torch", "hear21passt")
    packages = ("torch", "hear21passt")
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = dict.fromkeys(
        _WEIGHTS.values(), (None, "Apache-2.0")
    )
    memory_bytes = 1200 << 20
    codes = (*WINDOW_CODES, "lengths_differ")
    measures = (
        Measure(
            "kl_reference_generated",
            "KL(reference ‖ generated), averaged over 20 s segments, by the recipe audiocraft",
            unit="nats",
            direction="lower",
            caveat=_CAVEAT,
            pooled=True,
            headline=True,
            title="KL(reference ‖ generated)",
        ),
        Measure(
            "kl_generated_reference",
            "KL(generated ‖ reference) of the whole files' labels, by the recipe stable-audio",
            unit="nats",
            direction="lower",
            caveat=_CAVEAT,
            headline=True,
            title="KL(generated ‖ reference)",
        ),
        Measure(
            "checkpoint", "the weights that were used", type=str, setting=True, title="Weights"
        ),
        Measure("device", "where the model ran", type=str, setting=True, title="Device"),
    )

    recipe = Option("audiocraft", "whose number to reproduce", choices=tuple(_WEIGHTS))
    checkpoint = RecipeCheckpoint(
        _WEIGHTS["audiocraft"], "a file, an address or a hub id", _WEIGHTS
    )

    def identity(self) -> Mapping[str, str]:
        return {
            **super().identity(),
            **({"recipe_version": "2"} if self.recipe == "audiocraft" else {}),
        }

    def model(self) -> SharedModel:
        return self.shared(Passt, self.weights(), _MODEL_SECONDS[self.recipe])

    def _logits(self, model: SharedModel, clips: Sequence[Clip]) -> FloatArray:
        if not clips:
            raise Unmeasurable(f"PaSST needs over {_LEAST_SECONDS:g} s of audio and of reference")
        step = max(self.batch_size, GPU_BATCH)
        found = [model.run("logits", clips[at : at + step]) for at in range(0, len(clips), step)]
        return finite_outputs(np.concatenate(found))

    def _by_segments(self, model: SharedModel, pair: Mapping[str, Audio]) -> Iterator[Evidence]:
        lengths = {name: audio.frames / audio.sample_rate for name, audio in pair.items()}
        seconds = min(lengths.values())
        mono = [
            as_audiocraft(audio, RATE_HZ, generated=name == "audio", seconds=seconds)
            for name, audio in pair.items()
        ]
        frames = min(map(len, mono))
        generated, reference = (self._logits(model, _segments(side[:frames])) for side in mono)
        found = divergence(reference, generated)
        yield Value("kl_reference_generated", found.mean(), (found.sum(), len(found)))
        # The recipe cuts a longer clip whatever it holds; a shorter one escapes the reference.
        if lengths["reference"] - seconds > _LENGTH_SLACK_SECONDS:
            share = sound_share_outside(pair["reference"], 0.0, seconds)
            yield LeftOut(share, "the audio ends before its reference")
        if max(lengths.values()) - seconds > _LENGTH_SLACK_SECONDS:
            yield Finding(
                "lengths_differ",
                "warning" if lengths["audio"] == seconds else "notice",
                f"the audio has {lengths['audio']:.1f} s and the reference "
                f"{lengths['reference']:.1f} s; only the first {seconds:.1f} s were compared",
            )

    def _by_files(self, model: SharedModel, pair: Mapping[str, Audio]) -> Iterator[Evidence]:
        mono = (as_stable_audio(audio, RATE_HZ, self.extra, name) for name, audio in pair.items())
        generated, reference = (
            self._logits(model, _overlapping_windows(side.astype(np.float32))).mean(axis=0)
            for side in mono
        )
        yield Value("kl_generated_reference", float(divergence(generated, reference)))

    def measure(self, case: Case) -> Iterator[Evidence]:
        pair = {name: measurable_audio(case, name) for name in self.needs}
        model = self.model()
        compare = self._by_segments if self.recipe == "audiocraft" else self._by_files
        yield from compare(model, pair)
        yield from values({"checkpoint": self.checkpoint, "device": self.device_name(model)})
