"""Meta's Audiobox Aesthetics (Tjandra et al., 2025)."""

from __future__ import annotations

import json
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from music_eval.core.extras import require
from music_eval.models.checkpoints import Checkpoint, loading
from music_eval.models.windows import Clip

RATE_HZ, WINDOW_FRAMES = 16_000, 160_000
AXES = ("CE", "CU", "PC", "PQ")


class Audiobox:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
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
        self.model.to(device).eval()
        self.device = device

    def _padded(self, clips: Sequence[Clip]) -> tuple[Any, Any]:
        import torch

        waves = np.stack([np.pad(clip, (0, WINDOW_FRAMES - len(clip))) for clip in clips])
        real = np.arange(WINDOW_FRAMES) < np.array([[len(clip)] for clip in clips])
        return torch.from_numpy(waves).to(self.device), torch.from_numpy(real).to(self.device)

    def scores(self, clips: Sequence[Clip]) -> Any:
        """Return the four axes, of shape (clips, 4)."""
        waves, real = self._padded(clips)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # torch's advice on upstream's masks
            raw, scales = (
                self.model({"wav": waves[:, None], "mask": real[:, None]}),
                self.model.target_transform,
            )
        return np.column_stack(
            [raw[a].cpu().double().numpy() * scales[a]["std"] + scales[a]["mean"] for a in AXES]
        )

    def audio(self, clips: Sequence[Clip]) -> Any:
        """Return the encoder's last state, averaged over each clip's real frames."""
        waves, real = self._padded(clips)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            (_, states), padding = self.model.wavlm_model.extract_features(
                source=waves, padding_mask=~real, output_layer=13, ret_layer_results=True
            )
        weights = (~padding).T[:, :, None].float()
        return ((states[12][0] * weights).sum(0) / weights.sum(0).clamp(min=1)).cpu().numpy()
