"""Prompt match by CLAP."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable, UsageError
from music_eval.core.evidence import Evidence, Finding, Value
from music_eval.core.extras import check_installed, package_version
from music_eval.core.measure import Measure
from music_eval.core.options import Option
from music_eval.core.shared_model import SharedModel
from music_eval.kinds.audio.learned.alignment import AlignmentMetric, alignment_measures
from music_eval.kinds.audio.learned.base import (
    WINDOW_CODES,
    RecipeCheckpoint,
    VariablePrecision,
    checkpoint_option,
)
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.models.checkpoints import Checkpoint, find_checkpoint, names_one_file
from music_eval.models.clap import RATE_HZ, load_clap
from music_eval.models.recipe_audio import as_audiocraft, as_stable_audio, truncated_to_16_bits
from music_eval.models.windows import SILENT_AUDIO, Windows, is_silent

UNFUSED, FUSED = "laion/clap-htsat-unfused", "laion/clap-htsat-fused"
LAION_MUSIC = "hf://lukewys/laion_clap/music_audioset_epoch_15_esc_90.14.pt"
LAION_AUDIO = "hf://lukewys/laion_clap/630k-audioset-best.pt"
_SOURCES = "a hub id, a local folder, or one of LAION's .pt files by path or address"
_RECIPE_WEIGHTS = {"audiocraft": LAION_MUSIC, "stable-audio": FUSED}
_RECIPE_RESAMPLERS = {"audiocraft": "Hann-windowed sinc, as in julius", "stable-audio": "soxr HQ"}
_RECIPE_MODULES = {"audiocraft": "scipy", "stable-audio": "soxr"}
_UNCROPPED_SECONDS = 10.0


class ClapModel(VariablePrecision):
    """The options and weights of whatever runs CLAP."""

    extra = "clap"
    modules = ("torch", "transformers")
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {
        UNFUSED: ("8fa0f1c6d0433df6e97c127f64b2a1d6c0dcda8a", "Apache-2.0"),
        FUSED: ("365dea6ef167def6676140ed93bbc43f84dabb28", "Apache-2.0"),
        LAION_MUSIC: (None, "CC0-1.0"),
        LAION_AUDIO: (None, "CC0-1.0"),
    }
    memory_bytes = 400 << 20
    rate_hz = RATE_HZ

    checkpoint = checkpoint_option(UNFUSED, _SOURCES)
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
        if names_one_file(self.checkpoint):
            return find_checkpoint(self.tokenizer, None, self.extra, weights=False)
        return self.weights()

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        if self.backend == "laion-clap":
            if self.precision != "float32":
                raise UsageError("backend=laion-clap runs only with precision=float32")
            check_installed("laion_clap", "laion-clap", "backend=laion-clap")
            if not names_one_file(self.checkpoint):
                raise UsageError(f"backend=laion-clap needs a .pt file as {self.name}.checkpoint")

    def identity(self) -> Mapping[str, str]:
        if not names_one_file(self.checkpoint):
            return super().identity()
        return {**super().identity(), "tokenizer": self._tokenizer().sha256[:16]}

    def follows_recipe(self) -> bool:
        return False

    def model(self) -> SharedModel:
        return self.shared(
            load_clap,
            self.weights(),
            self._tokenizer(),
            self.backend,
            self.trust_pickle,
            self.check_collapse,
            self.follows_recipe(),
            self.precision,
        )


class ClapAlignment(ClapModel, AlignmentMetric):
    """CLAP's cosine of audio and prompt, with margin and rank against hard negatives."""

    name = "clap_alignment"
    codes = (*WINDOW_CODES, "random_crop", "text_cut")
    measures = (
        *alignment_measures(name, "CLAP"),
        Measure(
            "transformers_version",
            "version of the Transformers library",
            type=str,
            setting=True,
            title="Transformers version",
        ),
    )

    checkpoint = RecipeCheckpoint(UNFUSED, _SOURCES, _RECIPE_WEIGHTS)
    # `identity` names it, and only when it is set, so that runs without one keep their signature.
    recipe: Option[str | None] = Option(
        None, "reproduce that tool's CLAP score", choices=tuple(_RECIPE_WEIGHTS), in_signature=False
    )

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        if self.recipe:
            check_installed(_RECIPE_MODULES[self.recipe], self.extra, f"the recipe {self.recipe}")

    def identity(self) -> Mapping[str, str]:
        return {
            **super().identity(),
            **({"recipe": self.recipe, "recipe_version": "2"} if self.recipe else {}),
        }

    def follows_recipe(self) -> bool:
        return self.recipe is not None

    def preprocessing(self) -> dict[str, object]:
        settings = super().preprocessing()
        if self.recipe:
            settings.update(
                resampler=_RECIPE_RESAMPLERS[self.recipe],
                window_seconds=None,
                hop_seconds=None,
                aggregation="the whole file in one pass",
            )
        return settings

    def embedded(self, case: Case, model: SharedModel) -> Windows:
        if self.recipe is None:
            return super().embedded(case, model)
        audio = measurable_audio(case)
        if self.recipe == "audiocraft":
            clip = as_audiocraft(audio, RATE_HZ, generated=True)
        else:
            clip = truncated_to_16_bits(as_stable_audio(audio, RATE_HZ, self.extra))
        if is_silent(clip):
            raise Unmeasurable(SILENT_AUDIO)
        vectors = np.array(model.run("whole_clips", [clip]))
        ends = np.array([len(clip) / RATE_HZ])
        return Windows(np.zeros(1), ends, np.array([False]), vectors, self.device_name(model))

    def measure(self, case: Case) -> Iterator[Evidence]:
        yield from super().measure(case)
        yield Value("transformers_version", package_version("transformers"))
        audio = measurable_audio(case)
        if self.recipe and audio.frames > _UNCROPPED_SECONDS * audio.sample_rate:
            yield Finding(
                "random_crop",
                "notice",
                "over 10 s this recipe hears random crops; ours are seeded, so the original tool's "
                "score varies around this one",
            )
