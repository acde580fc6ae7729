"""Prompt match by CLAP."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from music_eval.core.case import Case
from music_eval.core.errors import UsageError
from music_eval.core.evidence import Evidence, Value
from music_eval.core.extras import check_installed, package_version
from music_eval.core.measure import Measure
from music_eval.core.options import Option
from music_eval.core.shared_model import SharedModel
from music_eval.metrics._alignment import AlignmentMetric, alignment_measures
from music_eval.metrics._learned import LearnedMetric
from music_eval.models.checkpoints import Checkpoint, find_checkpoint
from music_eval.models.clap import RATE_HZ, load_clap

UNFUSED, FUSED = "laion/clap-htsat-unfused", "laion/clap-htsat-fused"


class ClapModel(LearnedMetric):
    """The options and weights of whatever runs CLAP."""

    extra = "clap"
    modules = ("torch", "transformers")
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {
        UNFUSED: (None, "Apache-2.0"),
        FUSED: ("365dea6ef167def6676140ed93bbc43f84dabb28", "Apache-2.0"),
    }
    memory_bytes = 400 << 20
    rate_hz = RATE_HZ

    checkpoint = Option(
        UNFUSED, "a hub id, a local folder, or one of LAION's .pt files", in_signature=False
    )
    backend = Option(
        "transformers", "the library that runs it", choices=("transformers", "laion-clap")
    )
    tokenizer = Option(
        "FacebookAI/roberta-base", "for a .pt file: a hub id or folder", in_signature=False
    )
    trust_pickle = Option(
        False, "load a .pt file even if that can run its code", in_signature=False
    )
    check_collapse = Option(True, "refuse a checkpoint that gives all texts one vector")

    def _tokenizer(self) -> Checkpoint:
        if os.path.isfile(self.checkpoint):
            return find_checkpoint(self.tokenizer, None, self.extra, weights=False)
        return self.weights()

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        if self.backend == "laion-clap":
            check_installed("laion_clap", "laion-clap", "backend=laion-clap")
            if not os.path.isfile(self.checkpoint):
                raise UsageError(f"backend=laion-clap needs a .pt file as {self.name}.checkpoint")

    def identity(self) -> Mapping[str, str]:
        separate = (
            {"tokenizer": self._tokenizer().sha256[:16]} if os.path.isfile(self.checkpoint) else {}
        )
        return {**super().identity(), **separate}

    def model(self) -> SharedModel:
        return self.shared(
            load_clap,
            self.weights(),
            self._tokenizer(),
            self.backend,
            self.trust_pickle,
            self.check_collapse,
        )


class ClapAlignment(ClapModel, AlignmentMetric):
    """CLAP's cosine of audio and prompt, with margin and rank against hard negatives."""

    name = "clap_alignment"
    measures = (
        *alignment_measures(name),
        Measure("transformers_version", "of the library", type=str, setting=True),
    )

    def measure(self, case: Case) -> Iterator[Evidence]:
        yield from super().measure(case)
        yield Value("transformers_version", package_version("transformers"))
