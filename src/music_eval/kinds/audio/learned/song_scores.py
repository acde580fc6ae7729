"""What SongEval and SongBench share: one pass of MuQ over the whole song, and a head on it."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from music_eval.core import limits
from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable, UsageError, quoted
from music_eval.core.evidence import Evidence, Value
from music_eval.core.measure import Measure
from music_eval.core.options import Option
from music_eval.dsp.resample import read_mono
from music_eval.kinds.audio.learned.base import (
    WINDOW_CODES,
    LearnedMetric,
    checkpoint_option,
    downmix_findings,
)
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.models.checkpoints import Checkpoint, ModelError, find_checkpoint
from music_eval.models.muq import RATE_HZ, check_transformers_version
from music_eval.models.muq_features import MuqFeatures
from music_eval.models.song_head import SongHead, check_head
from music_eval.models.windows import SILENT_AUDIO, finite_outputs, is_silent

_MUQ = "OpenMuQ/MuQ-large-msd-iter"
_SHORTEST_SECONDS = 1.0


def song_measures(dimensions: Mapping[str, str], scale: str, caveat: str) -> tuple[Measure, ...]:
    """Return a measure for each dimension, in the order of the head's outputs, and the settings."""
    return (
        *(
            Measure(
                name,
                f"predicted rating, {scale}, of {meaning}",
                direction="higher",
                caveat=caveat,
                headline=True,
                title=name.capitalize(),
            )
            for name, meaning in dimensions.items()
        ),
        Measure(
            "head_license",
            "the terms under which the head's weights may be used",
            type=str,
            setting=True,
            title="Licence of the head",
        ),
        Measure("device", "where the model ran", type=str, setting=True, title="Device"),
    )


def _features(case: Case, muq: Any) -> Any:
    audio = measurable_audio(case)
    if not _SHORTEST_SECONDS <= audio.duration_seconds <= limits.SCORED_SONG_SECONDS:
        raise Unmeasurable(
            f"the song has {audio.duration_seconds:,.1f} s; it is scored in one pass, which takes "
            f"from {_SHORTEST_SECONDS:g} to {limits.SCORED_SONG_SECONDS:,} s"
        )
    samples = read_mono(audio, RATE_HZ)
    if is_silent(samples):
        raise Unmeasurable(SILENT_AUDIO)
    return muq.run("hidden_states", [samples])[0]


class SongScores(LearnedMetric):
    """A score is ``middle + reach * tanh(z)``, where z is one output of the head."""

    codes = (*WINDOW_CODES, "academic_use_only")
    dimensions: ClassVar[Mapping[str, str]]
    middle: ClassVar[float]
    reach: ClassVar[float]
    head_source: ClassVar[str]
    head_license: ClassVar[str]

    extra = "muq"
    modules = ("torch", "muq")
    packages = ("torch", "transformers", "muq")
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {
        _MUQ: ("0562a57814f6f8bbd9fdea0a25921a2fce1a841a", "CC-BY-NC-4.0: non-commercial use only")
    }
    memory_bytes = 2 << 30

    checkpoint = checkpoint_option(_MUQ)
    head: Option[str | None] = Option(
        None, "the head's .safetensors file, which you download yourself", in_signature=False
    )

    def head_file(self) -> Checkpoint:
        advice = (
            f"download {self.head_source} (about 101 MB; {self.head_license}), "
            f"and name it with --set {self.name}.head=FILE"
        )
        if not self.head:
            raise UsageError(f'metric "{self.name}" needs the weights of its head: {advice}')
        path = os.path.expanduser(self.head)
        if not os.path.isfile(path):
            raise UsageError(f"{self.name}.head names no file: {quoted(path, 200)}; {advice}")
        try:
            check_head(Path(path), len(self.dimensions))
        except ModelError as error:
            raise ModelError(f"{error}; {advice}") from None
        return find_checkpoint(path, None, self.extra)

    def check(self, cases: Sequence[Case]) -> None:
        self.head_file()
        super().check(cases)
        check_transformers_version()

    def identity(self) -> Mapping[str, str]:
        return {**super().identity(), "head": self.head_file().weights_sha256[:16]}

    def provenance(self) -> Mapping[str, Any]:
        return {
            **super().provenance(),
            "head_sha256": self.head_file().weights_sha256,
            "head_license": self.head_license,
        }

    def scores(self, logits: Any) -> dict[str, float]:
        """Return the head's outputs on the published scale, by dimension."""
        scaled = self.middle + self.reach * np.tanh(finite_outputs(logits))
        return dict(zip(self.dimensions, scaled.tolist(), strict=True))

    def measure(self, case: Case) -> Iterator[Evidence]:
        muq = self.shared(MuqFeatures, self.weights(), batch_size=1)
        head = self.shared(SongHead, self.head_file(), len(self.dimensions), batch_size=1)
        (logits,) = head.run("logits", [case.derive(_features, muq)])
        yield from (Value(name, score) for name, score in self.scores(logits).items())
        yield Value("head_license", self.head_license)
        yield Value("device", self.device_name(head))
        yield from downmix_findings(case)
