"""Tencent's MuQ-MuLan (Zhu et al., 2025)."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from music_eval.core.errors import MissingExtraError, Unmeasurable
from music_eval.core.extras import install_hint, package_version, require
from music_eval.models.checkpoints import Checkpoint, find_checkpoint, loading
from music_eval.models.runtime import quiet_transformers, unit_rows
from music_eval.models.state_files import read_state
from music_eval.models.windows import Clip

RATE_HZ, WINDOW_FRAMES, MOST_TOKENS = 24_000, 240_000, 512


def check_transformers_version() -> None:
    if not (package_version("transformers") or "").startswith("4."):
        raise MissingExtraError(f"MuQ works only with transformers 4: {install_hint('muq')}")


def _settings(joint: Checkpoint) -> dict[str, Any]:
    return json.loads((joint.path / "config.json").read_text(encoding="utf-8"))


def stored_state(checkpoint: Checkpoint) -> dict[str, Any]:
    """Return the tensors in a folder that the library saved."""
    safe = checkpoint.path / "model.safetensors"
    return read_state(safe if safe.exists() else checkpoint.path / "pytorch_model.bin")


def inner_models(joint: Checkpoint) -> list[Checkpoint]:
    """Return the audio and text models that it names, which the library would fetch unrecorded."""
    with loading(joint.path):
        names = [_settings(joint)[part]["name"] for part in ("audio_model", "text_model")]
    places = (
        str(joint.path / name) if os.path.isdir(joint.path / name) else name for name in names
    )
    return [find_checkpoint(place, None, "muq") for place in places]


class MuqMulan:
    def __init__(
        self, joint: Checkpoint, audio_model: Checkpoint, text_model: Checkpoint, device: str
    ) -> None:
        library = require("muq", "muq", "MuQ-MuLan")
        quiet_transformers()
        with loading(joint.path):
            settings = _settings(joint)
            settings["audio_model"]["name"] = str(audio_model.path)
            settings["text_model"]["name"] = str(text_model.path)
            self.model = library.MuQMuLan(settings)
            self.model.load_state_dict(stored_state(joint), strict=True)
        self.model.float().to(device).eval()
        self.device = device

    def audio(self, clips: Sequence[Clip]) -> Any:
        """Return unit vectors. A short clip is repeated to fill its window."""
        import torch

        waves = torch.from_numpy(np.stack([np.resize(clip, WINDOW_FRAMES) for clip in clips]))
        return unit_rows(self.model.mulan_module.get_audio_latents(waves.to(self.device)))

    def texts(self, texts: Sequence[str]) -> list[Any]:
        """Return unit vectors. Texts go one at a time, as the library pools over padding."""
        tokenizer = self.model.mulan_module.text.tokenizer
        if any(len(tokenizer(text)["input_ids"]) > MOST_TOKENS for text in texts):
            raise Unmeasurable(f"a text has more than the model's {MOST_TOKENS} tokens; shorten it")
        return [unit_rows(self.model(texts=[text]))[0] for text in texts]

    def are_cut(self, texts: Sequence[str]) -> list[Any]:
        """None is, since `texts` refuses one that is too long."""
        return [np.array(False) for _ in texts]
