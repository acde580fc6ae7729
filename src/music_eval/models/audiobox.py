"""Meta's Audiobox Aesthetics (Tjandra et al., 2025)."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from music_eval.core.extras import require
from music_eval.models.checkpoints import Checkpoint, loading
from music_eval.models.precision import computing_in, lower_weights
from music_eval.models.windows import Clip

RATE_HZ, WINDOW_FRAMES = 16_000, 160_000
AXES = ("CE", "CU", "PC", "PQ")


class Audiobox:
    def __init__(self, checkpoint: Checkpoint, precision: str, device: str) -> None:
        # Only this module imports without torchaudio's native libraries.
        library = require("audiobox_aesthetics.model.aes", "audiobox", "Audiobox")
        from safetensors.torch import load_file

        with loading(checkpoint.path), warnings.catch_warnings():
            warnings.simplefilter("ignore", FutureWarning)
            settings = json.loads((checkpoint.path / "config.json").read_text(encoding="utf-8"))
            self.model = library.AesMultiOutput(**settings)
            self.model.load_state_dict(
                load_file(checkpoint.path / "model.safetensors"), strict=True, assign=True
            )
        lower_weights(self.model.wavlm_model, precision)
        self.model.to(device).eval()
        self.precision, self.device = precision, device
        # Every window has one length, and the package works this table out on the CPU each time.
        attention = self.model.wavlm_model.encoder.layers[0].self_attn
        attention.compute_bias = cache(attention.compute_bias)

    def _padded(self, clips: Sequence[Clip]) -> tuple[Any, Any]:
        import torch

        waves = np.zeros((len(clips), WINDOW_FRAMES), np.float32)
        for wave, clip in zip(waves, clips, strict=True):
            wave[: len(clip)] = clip
        lengths = torch.tensor([[len(clip)] for clip in clips], device=self.device)
        padding = torch.arange(WINDOW_FRAMES, device=self.device) >= lengths
        return torch.from_numpy(waves).to(self.device), padding

    def _layer_means(self, clips: Sequence[Clip]) -> Any:
        """Return each layer's state, averaged over real frames: (layers, clips, width)."""
        import torch

        waves, padding = self._padded(clips)
        with warnings.catch_warnings(), computing_in(self.precision, self.device):
            warnings.simplefilter("ignore", UserWarning)  # torch's advice on upstream's masks
            (_, states), padding = self.model.wavlm_model.extract_features(
                waves, padding, output_layer=self.model.nth_layer, ret_layer_results=True
            )
        weights = (~padding).T[:, :, None].float()
        sums = torch.stack([(state * weights).sum(0) for state, _ in states])
        return sums / weights.sum(0).clamp(min=1)

    def scores(self, clips: Sequence[Clip]) -> Any:
        """Return the four axes, of shape (clips, 4).

        The package mixes the layers frame by frame for each axis, and then averages. Averaging
        first gives the same for far less work, which leaves the heads room to run in float32.
        """
        import torch

        model, means, raw = self.model, self._layer_means(clips), []
        for axis in AXES:
            mixed = means[-1]
            if model.use_weighted_layer_sum:
                mixed = torch.einsum("lbc,l->bc", means, model.layer_weights[axis].softmax(-1))
            if model.normalize_embed:
                mixed = torch.nn.functional.normalize(mixed, dim=-1)
            raw.append(model.proj_layer[axis](mixed))
        std, mean = ([model.target_transform[a][key] for a in AXES] for key in ("std", "mean"))
        return torch.cat(raw, dim=1).cpu().double().numpy() * std + mean

    def audio(self, clips: Sequence[Clip]) -> Any:
        """Return the encoder's last state, averaged over each clip's real frames."""
        return self._layer_means(clips)[-1].cpu().numpy()
