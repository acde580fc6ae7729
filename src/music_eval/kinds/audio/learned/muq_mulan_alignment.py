"""Prompt match by MuQ-MuLan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from music_eval.core.case import Case
from music_eval.core.evidence import Evidence, values
from music_eval.core.extras import package_version
from music_eval.core.measure import Measure
from music_eval.core.shared_model import SharedModel
from music_eval.kinds.audio.learned.alignment import AlignmentMetric, alignment_measures
from music_eval.kinds.audio.learned.base import WINDOW_CODES, LearnedMetric, checkpoint_option
from music_eval.models.muq import RATE_HZ, MuqMulan, check_transformers_version, inner_models

_DEFAULT, _LICENCE = "OpenMuQ/MuQ-MuLan-large", "CC-BY-NC-4.0"
_FACTS = {
    "muq_version": ("muq version", "version of the muq package"),
    "weights_license": ("Licence", "licence of the published weights"),
    "precision": ("Precision", "the number format that the model ran in"),
    "preprocessing.short_window_handling": ("Short windows", "how a short window is filled"),
}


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
        check_transformers_version()

    def identity(self) -> Mapping[str, str]:
        audio_model, text_model = inner_models(self.weights())
        return {
            **super().identity(),
            "audio_model": audio_model.sha256[:16],
            "text_model": text_model.sha256[:16],
        }

    def model(self) -> SharedModel:
        joint = self.weights()
        return self.shared(MuqMulan, joint, *inner_models(joint))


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
