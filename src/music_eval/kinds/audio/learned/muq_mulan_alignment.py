"""Prompt match by MuQ-MuLan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import MissingExtraError
from music_eval.core.evidence import Evidence, values
from music_eval.core.extras import install_hint, package_version
from music_eval.core.measure import Measure
from music_eval.core.shared_model import SharedModel
from music_eval.kinds.audio.learned.alignment import AlignmentMetric, alignment_measures
from music_eval.kinds.audio.learned.base import WINDOW_CODES, LearnedMetric, checkpoint_option
from music_eval.models.checkpoints import Checkpoint
from music_eval.models.muq import RATE_HZ, MuqFiles, MuqMulan, find_muq_files

_DEFAULT, _LICENCE = "OpenMuQ/MuQ-MuLan-large", "CC-BY-NC-4.0"
_FACTS = {
    "muq_version": ("muq version", "version of the muq package"),
    "weights_license": ("Licence", "licence of the published weights"),
    "precision": ("Precision", "the number format that the model ran in"),
    "preprocessing.short_window_handling": ("Short windows", "how a short window is filled"),
}


class _Joint(MuqMulan):
    """MuQ-MuLan with the methods that `AlignmentMetric` calls."""

    def __init__(
        self, joint: Checkpoint, audio_model: Checkpoint, text_model: Checkpoint, device: str
    ) -> None:
        super().__init__(MuqFiles(joint, audio_model, text_model), device)

    def texts(self, texts: Sequence[str]) -> list[Any]:
        return [self.text(text) for text in texts]

    def are_cut(self, texts: Sequence[str]) -> list[Any]:
        return [np.array(self.is_cut(text)) for text in texts]


class MuqModel(LearnedMetric):
    """The options and weights of whatever runs MuQ-MuLan."""

    extra = "muq"
    modules = ("torch", "muq")
    packages = ("torch", "transformers", "muq")
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {
        _DEFAULT: (None, f"{_LICENCE}: non-commercial use only")
    }
    memory_bytes = 1 << 30
    rate_hz = RATE_HZ

    checkpoint = checkpoint_option(_DEFAULT)

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        if not (package_version("transformers") or "").startswith("4."):
            raise MissingExtraError(f"MuQ works only with transformers 4: {install_hint('muq')}")

    def identity(self) -> Mapping[str, str]:
        files = find_muq_files(self.weights())
        return {
            **super().identity(),
            "audio_model": files.audio_model.sha256[:16],
            "text_model": files.text_model.sha256[:16],
        }

    def model(self) -> SharedModel:
        files = find_muq_files(self.weights())
        return self.shared(_Joint, files.joint, files.audio_model, files.text_model)


class MuqMulanAlignment(MuqModel, AlignmentMetric):
    """MuQ-MuLan's cosine of audio and prompt. Its weights are for non-commercial use only."""

    name = "muq_mulan_alignment"
    codes = (*WINDOW_CODES, "text_cut")
    measures = (
        *alignment_measures(name, "MuQ-MuLan"),
        *(
            Measure(path, meaning, type=str, setting=True, title=title)
            for path, (title, meaning) in _FACTS.items()
        ),
    )

    def measure(self, case: Case) -> Iterator[Evidence]:
        yield from super().measure(case)
        facts = (package_version("muq"), _LICENCE, "float32", "repeated to fill the window")
        yield from values(dict(zip(_FACTS, facts, strict=True)))
