"""Tencent's MuQ-MuLan (Zhu et al., 2025)."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core.errors import Unmeasurable
from music_eval.core.extras import require
from music_eval.models.checkpoints import Checkpoint, find_checkpoint, loading
from music_eval.models.runtime import quiet_transformers, unit_rows
from music_eval.models.state_files import read_state
from music_eval.models.windows import Clip

RATE_HZ, WINDOW_FRAMES, MOST_TOKENS = 24_000, 240_000, 512


@dataclass(frozen=True)
class MuqFiles:
    """The joint model, and the two models that its configuration names."""

    joint: Checkpoint
    audio_model: Checkpoint
    text_model: Checkpoint


def _settings(joint: Checkpoint) -> dict[str, Any]:
    return json.loads((joint.path / "config.json").read_text(encoding="utf-8"))


def stored_state(checkpoint: Checkpoint) -> dict[str, Any]:
    """Return the tensors in a folder that the library saved."""
    safe = checkpoint.path / "model.safetensors"
    return read_state(safe if safe.exists() else checkpoint.path / "pytorch_model.bin")


def find_muq_files(joint: Checkpoint) -> MuqFiles:
    """Resolve the named models, which the library would otherwise fetch unrecorded."""
    with loading(joint.path):
        names = [_settings(joint)[part]["name"] for part in ("audio_model", "text_model")]
    beside = (
        str(joint.path / name) if os.path.isdir(joint.path / name) else name for name in names
    )
    return MuqFiles(joint, *(find_checkpoint(name, None, "muq") for name in beside))


class MuqMulan:
    def __init__(self, files: MuqFiles, device: str) -> None:
        library = require("muq", "muq", "MuQ-MuLan")
        quiet_transformers()
        with loading(files.joint.path):
            settings = _settings(files.joint)
            settings["audio_model"]["name"] = str(files.audio_model.path)
            settings["text_model"]["name"] = str(files.text_model.path)
            self.model = library.MuQMuLan(settings)
            self.model.load_state_dict(stored_state(files.joint), strict=True)
        self.model.float().to(device).eval()
        self.device = device

    def audio(self, clips: Sequence[Clip]) -> Any:
        """Return unit vectors. A short clip is repeated to fill its window."""
        import torch

        waves = torch.from_numpy(np.stack([np.resize(clip, WINDOW_FRAMES) for clip in clips]))
        return unit_rows(self.model.mulan_module.get_audio_latents(waves.to(self.device)))

    def text(self, text: str) -> Any:
        """Return a unit vector. Texts go one at a time, as the library pools over padding."""
        if len(self.model.mulan_module.text.tokenizer(text)["input_ids"]) > MOST_TOKENS:
            raise Unmeasurable(f"a text has more than the model's {MOST_TOKENS} tokens; shorten it")
        return unit_rows(self.model(texts=[text]))[0]

    def is_cut(self, text: str) -> bool:
        return False
