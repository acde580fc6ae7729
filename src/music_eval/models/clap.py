"""LAION's CLAP (Wu et al., 2023), through Transformers or through its own package."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from music_eval.core.extras import require
from music_eval.models.checkpoints import Checkpoint, ModelError, loading
from music_eval.models.clap_features import ClapFeatures
from music_eval.models.laion_layout import TEXT_EPSILON, model_from_state
from music_eval.models.precision import computing_in, lower_weights
from music_eval.models.runtime import fixed_draws, quiet_transformers, unit_rows, whole_model
from music_eval.models.state_files import read_state
from music_eval.models.windows import Clip

RATE_HZ, MOST_TOKENS = 48_000, 77
_COLLAPSED_COSINE = 0.99
_SIZES = {96: "HTSAT-tiny", 128: "HTSAT-base"}  # by the width of the patch embedding
_UNRELATED_CAPTIONS = (
    "a slow solo cello",
    "loud techno with a pounding kick drum",
    "rain falling on a tin roof while a dog barks",
    "a woman reads the news",
)


class Clap:
    """Unit vectors for clips and texts. Samples go in as floats, neither clipped nor rounded."""

    tokenizer: Any
    device: str

    def audio(self, clips: Sequence[Clip]) -> Any:
        raise NotImplementedError

    def whole_clips(self, clips: Sequence[Clip]) -> Any:
        """Like `audio`, but a fused model shrinks a long clip as the recipes' tools do."""
        return self.audio(clips)

    def texts(self, texts: Sequence[str]) -> Any:
        raise NotImplementedError

    def are_cut(self, texts: Sequence[str]) -> list[Any]:
        return [np.array(len(self.tokenizer(text)["input_ids"]) > MOST_TOKENS) for text in texts]

    def tokens(self, texts: Sequence[str]) -> dict[str, object]:
        found = self.tokenizer(
            list(texts), padding=True, truncation=True, max_length=MOST_TOKENS, return_tensors="pt"
        )
        return {name: found[name].to(self.device) for name in ("input_ids", "attention_mask")}

    def refuse_collapse(self) -> None:
        vectors = self.texts(_UNRELATED_CAPTIONS)
        cosine = float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())
        if cosine > _COLLAPSED_COSINE:
            raise ModelError(
                "this checkpoint maps unrelated texts to one direction (mean cosine "
                f"{cosine:.4f}), so it cannot tell prompts apart; choose another"
            )


def _clap_state(checkpoint: Checkpoint, trust_pickle: bool | None) -> dict[str, Any]:
    state = read_state(checkpoint.path, trust_pickle)
    if not any(name.startswith(("audio_branch.", "audio_model.")) for name in state):
        raise ValueError("it holds the weights of another model than CLAP")
    return state


class TransformersClap(Clap):
    """CLAP from a Transformers folder or one of LAION's files. It has no `tokenizer` at first."""

    precision = "float32"

    def __init__(self, checkpoint: Checkpoint, trust_pickle: bool | None, device: str) -> None:
        transformers = quiet_transformers()
        with loading(checkpoint.path):
            if checkpoint.path.is_dir():
                model = whole_model(transformers.ClapModel, checkpoint.path)
                extractor = transformers.ClapFeatureExtractor.from_pretrained(checkpoint.path)
            else:
                model = model_from_state(transformers, _clap_state(checkpoint, trust_pickle))
                extractor = transformers.ClapFeatureExtractor(frequency_min=50)
            self.model = model.float().to(device).eval()
        fused = self.model.config.audio_config.enable_fusion
        self.features, self.device = ClapFeatures(extractor, fused, device), device

    def lower_precision(self, precision: str) -> None:
        """Lower that of the audio encoder alone, since texts are few and each is run once."""
        lower_weights(self.model.audio_model, precision)
        self.precision = precision

    def restore_text_epsilon(self) -> None:
        """Replace the 1e-12 of the hub's text models, which moves a cosine's fifth decimal."""
        import torch

        for layer in self.model.text_model.modules():
            if isinstance(layer, torch.nn.LayerNorm):
                layer.eps = TEXT_EPSILON

    def audio(self, clips: Sequence[Clip]) -> Any:
        inputs = self.features(clips)
        with computing_in(self.precision, self.device):
            pooled = self.model.audio_model(**inputs, return_dict=True).pooler_output
        return unit_rows(self.model.audio_projection(pooled.float()))

    def texts(self, texts: Sequence[str]) -> Any:
        output = self.model.get_text_features(**self.tokens(texts))
        return unit_rows(getattr(output, "pooler_output", output))  # Transformers 4 gives it bare


class _PackageClap(Clap):
    def __init__(self, checkpoint: Checkpoint, trust_pickle: bool, device: str) -> None:
        quiet_transformers()
        state = _clap_state(checkpoint, trust_pickle)
        size = _SIZES.get(len(state["audio_branch.patch_embed.proj.bias"]), "HTSAT-base")
        with contextlib.redirect_stdout(io.StringIO()):
            package = require("laion_clap", "laion-clap", "backend=laion-clap")
            fused = any("fusion_model" in name for name in state)
            self.module = package.CLAP_Module(enable_fusion=fused, device=device, amodel=size)
        state.pop("text_branch.embeddings.position_ids", None)
        self.module.model.load_state_dict(state, strict=True)
        self.module.eval()
        self.device = device

    def _one(self, clip: Clip) -> Any:
        import torch

        with fixed_draws():  # afresh for each clip, so that its crops ignore its batch mates
            found = self.module.get_audio_embedding_from_data(
                [torch.from_numpy(clip)], use_tensor=True
            )
        return unit_rows(found)[0]

    def audio(self, clips: Sequence[Clip]) -> Any:
        return [self._one(clip) for clip in clips]

    def whole_clips(self, clips: Sequence[Clip]) -> Any:
        from unittest import mock

        # The package takes torchvision's default, which was not to antialias in the pinned 0.16.
        transforms = require("torchvision.transforms", "laion-clap", "backend=laion-clap")
        with mock.patch.object(transforms, "Resize", partial(transforms.Resize, antialias=False)):
            return self.audio(clips)

    def texts(self, texts: Sequence[str]) -> Any:
        return unit_rows(
            self.module.get_text_embedding(texts, tokenizer=self.tokens, use_tensor=True)
        )


def load_clap(
    checkpoint: Checkpoint,
    tokenizer: Checkpoint,
    backend: str,
    trust_pickle: bool,
    check_collapse: bool,
    as_trained: bool,
    precision: str,
    device: str,
) -> Clap:
    """Return CLAP for audio and text. `as_trained` matches LAION's package to the last digit."""
    builder = _PackageClap if backend == "laion-clap" else TransformersClap
    with loading(checkpoint.path):
        model: Clap = builder(checkpoint, trust_pickle, device)
    if isinstance(model, TransformersClap):
        model.lower_precision(precision)
        if as_trained:
            model.restore_text_epsilon()
    with loading(tokenizer.path):
        model.tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(tokenizer.path)
        if len(model.tokenizer) <= len(model.tokenizer.all_special_ids):
            raise FileNotFoundError("it holds no tokenizer")  # Transformers 5 makes an empty one
        if check_collapse:
            model.refuse_collapse()
    return model


def load_unfused(checkpoint: Checkpoint, size: str, device: str) -> Clap:
    """Return CLAP for audio alone. All sizes give 512 numbers, so a mix-up would go unnoticed."""
    model = TransformersClap(checkpoint, None, device)
    settings = model.model.config.audio_config
    found = _SIZES.get(settings.patch_embeds_hidden_size, "an unknown size")
    if settings.enable_fusion or found != size:
        raise ModelError(
            f"this encoder's CLAP is {size} without fusion, but the checkpoint is {found} "
            f"{'with' if settings.enable_fusion else 'without'} fusion, so its vectors do not "
            "compare with fadtk's; leave the checkpoint unset, or use the encoder clap"
        )
    return model
