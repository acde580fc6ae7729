"""Prompt match by MuQ-MuLan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from music_eval.core.case import Case
from music_eval.core.errors import MissingExtraError
from music_eval.core.evidence import Evidence, values
from music_eval.core.extras import install_hint, package_version
from music_eval.core.measure import Measure
from music_eval.metrics._alignment import AlignmentMetric, alignment_measures
from music_eval.metrics._learned import LearnedMetric, checkpoint_option
from music_eval.models.muq import RATE_HZ, MuqMulan, find_muq_files, load_muq
from music_eval.models.runtime import choose_device

_DEFAULT, _LICENCE = "OpenMuQ/MuQ-MuLan-large", "CC-BY-NC-4.0"
_FACTS = ("muq_version", "weights_license", "precision", "preprocessing.short_window_handling")


class MuqModel(LearnedMetric):
    """The options and weights of whatever runs MuQ-MuLan."""

    extra = "muq"
    modules = ("torch", "muq")
    packages = ("torch", "transformers", "muq")
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {
        _DEFAULT: (None, f"{_LICENCE}: non-commercial use only")
    }
    memory_bytes = 6 << 30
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

    def model(self) -> MuqMulan:
        return load_muq(find_muq_files(self.weights()), choose_device(self.device))


class MuqMulanAlignment(MuqModel, AlignmentMetric):
    """MuQ-MuLan's cosine of audio and prompt. Its weights are for non-commercial use only."""

    name = "muq_mulan_alignment"
    measures = (
        *alignment_measures(name),
        *(
            Measure(path, path.rpartition(".")[2].replace("_", " "), type=str, setting=True)
            for path in _FACTS
        ),
    )

    def measure(self, case: Case) -> Iterator[Evidence]:
        yield from super().measure(case)
        facts = (package_version("muq"), _LICENCE, "float32", "repeated to fill the window")
        yield from values(dict(zip(_FACTS, facts, strict=True)))
