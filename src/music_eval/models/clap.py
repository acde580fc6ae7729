"""LAION's CLAP (Wu et al., 2023), through Transformers or through its own package."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from music_eval.core.extras import require
from music_eval.models.checkpoints import Checkpoint, ModelError, loading
from music_eval.models.laion_layout import model_from_state, read_state
from music_eval.models.runtime import fixed_draws, load_strictly, quiet_transformers, unit_rows
from music_eval.models.windows import Clip

RATE_HZ, WINDOW_FRAMES, MOST_TOKENS = 48_000, 480_000, 77
_COLLAPSED_COSINE = 0.99
_UNRELATED_CAPTIONS = (
    "a slow solo cello",
    "loud techno with a pounding kick drum",
    "rain falling on a tin roof while a dog barks",
    "a woman reads the news",
)


class Clap:
    """Unit vectors for clips and texts. Samples go in as floats, neither clipped nor rounded."""

    tokenizer: Any

    def audio(self, clips: Sequence[Clip]) -> Any:
        raise NotImplementedError

    def text(self, text: str) -> Any:
        raise NotImplementedError

    def is_cut(self, text: str) -> bool:
        return len(self.tokenizer(text)["input_ids"]) > MOST_TOKENS

    def refuse_collapse(self) -> None:
        vectors = np.array(list(map(self.text, _UNRELATED_CAPTIONS)))
        cosine = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
        if cosine > _COLLAPSED_COSINE:
            raise ModelError(
                "this checkpoint maps unrelated texts to one direction (mean cosine "
                f"{cosine:.4f}), "
                "so it cannot tell prompts apart; choose another"
            )


def _features(output: Any) -> Any:
    return unit_rows(getattr(output, "pooler_output", output))  # a bare tensor in Transformers 4


class _TransformersClap(Clap):
    def __init__(
        self, checkpoint: Checkpoint, tokenizer: Checkpoint, device: str, trust_pickle: bool
    ) -> None:
        transformers = quiet_transformers()
        if checkpoint.path.is_dir():
            self.model = load_strictly(transformers.ClapModel, checkpoint, device)
            self.extractor = transformers.ClapFeatureExtractor.from_pretrained(checkpoint.path)
        else:
            state = read_state(checkpoint.path, trust_pickle)
            self.model = model_from_state(transformers, state).to(device).eval()
            self.extractor = transformers.ClapFeatureExtractor(frequency_min=50)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer.path)
        self.fused, self.device = self.model.config.audio_config.enable_fusion, device

    def audio(self, clips: Sequence[Clip]) -> Any:
        import torch

        with fixed_draws():
            truncation = "fusion" if self.fused else "rand_trunc"
            inputs = self.extractor(
                list(clips), sampling_rate=RATE_HZ, truncation=truncation, return_tensors="pt"
            )
        # The extractor would flag a random clip as long when none is.
        longer = torch.tensor([[self.fused and len(clip) > WINDOW_FRAMES] for clip in clips])
        features = inputs["input_features"].float().to(self.device)
        return _features(
            self.model.get_audio_features(input_features=features, is_longer=longer.to(self.device))
        )

    def text(self, text: str) -> Any:
        tokens = self.tokenizer(
            [text], truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        )
        inputs = {name: tokens[name].to(self.device) for name in ("input_ids", "attention_mask")}
        return _features(self.model.get_text_features(**inputs))[0]


class _PackageClap(Clap):
    def __init__(
        self, checkpoint: Checkpoint, _: Checkpoint, device: str, trust_pickle: bool
    ) -> None:
        quiet_transformers()
        state = read_state(checkpoint.path, trust_pickle)
        size = "tiny" if len(state["audio_branch.patch_embed.proj.bias"]) == 96 else "base"
        with contextlib.redirect_stdout(io.StringIO()):
            package = require("laion_clap", "laion-clap", "backend=laion-clap")
            fused = any("fusion_model" in name for name in state)
            self.module = package.CLAP_Module(
                enable_fusion=fused, device=device, amodel=f"HTSAT-{size}"
            )
        state.pop("text_branch.embeddings.position_ids", None)
        self.module.model.load_state_dict(state, strict=True)
        self.module.eval()
        self.tokenizer = self.module.tokenize

    def audio(self, clips: Sequence[Clip]) -> Any:
        import torch

        with fixed_draws():
            return unit_rows(
                self.module.get_audio_embedding_from_data(
                    list(map(torch.from_numpy, clips)), use_tensor=True
                )
            )

    def text(self, text: str) -> Any:
        return unit_rows(self.module.get_text_embedding([text], use_tensor=True))[0]


@lru_cache(maxsize=2)
def load_clap(
    checkpoint: Checkpoint,
    tokenizer: Checkpoint,
    device: str,
    backend: str,
    trust_pickle: bool,
    check_collapse: bool,
) -> Clap:
    with loading(checkpoint.path):
        builder = _PackageClap if backend == "laion-clap" else _TransformersClap
        model = builder(checkpoint, tokenizer, device, trust_pickle)
        if check_collapse:
            model.refuse_collapse()
    return model
