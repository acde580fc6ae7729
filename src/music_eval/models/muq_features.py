"""Hidden state 6 of Tencent's MuQ (Zhu et al., 2025), for a whole song in bounded memory.

The library would run every layer, and hold each one's frames × frames attention matrices and the
whole song's convolution maps: over 14 GB for ten minutes. The result here is the same.
"""

from __future__ import annotations

import dataclasses
import functools
import json
from collections.abc import Sequence
from typing import Any

from music_eval.core.extras import require
from music_eval.models.attention import attend
from music_eval.models.checkpoints import Checkpoint, loading
from music_eval.models.muq import stored_state
from music_eval.models.runtime import quiet_transformers
from music_eval.models.windows import Clip

LAYERS = 6
_CHUNK_FRAMES = 250
# The spectrum's window and the four convolutions together reach 14 spectra, or at most 7 frames.
_MARGIN_FRAMES = 8
# These choose how the model was trained, and need packages or files that scoring does not.
_TRAINING_ONLY = ("is_flash", "use_rvq_target", "use_vq_target", "use_encodec_target")


def _self_attention(
    layer: Any, hidden_states: Any, relative_position_embeddings: Any = None, **_: Any
) -> tuple[Any, None]:
    """Stand in for a conformer's attention, without its matrix of weights."""
    placed = layer._apply_rotary_embedding(hidden_states, relative_position_embeddings)
    queries, keys = layer.linear_q(placed), layer.linear_k(placed)
    mixed = attend(queries, keys, layer.linear_v(hidden_states), layer.num_heads)
    return layer.linear_out(mixed), None


class MuqFeatures:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        library = require("muq", "muq", "MuQ")
        quiet_transformers()
        with loading(checkpoint.path):
            stored = json.loads((checkpoint.path / "config.json").read_text(encoding="utf-8"))
            if "w2v2_config" not in stored:
                raise ValueError("it is not a MuQ model; MuQ-MuLan will not do")
            known = {field.name for field in dataclasses.fields(library.MuQConfig)}
            config = library.MuQConfig(
                **{name: stored[name] for name in known.intersection(stored) - {*_TRAINING_ONLY}}
            )
            rotary = config.w2v2_config["position_embeddings_type"] == "rotary"
            if config.encoder_depth < LAYERS or not rotary:
                raise ValueError(f"it needs rotary positions and at least {LAYERS} layers")
            # Only the last hidden state passes through the encoder's closing norm.
            self.is_last = config.encoder_depth == LAYERS
            self.model = library.MuQ(dataclasses.replace(config, encoder_depth=LAYERS)).model
            self._load_what_runs(checkpoint)
        for layer in self.model.conformer.layers:
            layer.self_attn.forward = functools.partial(_self_attention, layer.self_attn)
        self.model.float().to(device).eval()
        self.device = device

    def _load_what_runs(self, checkpoint: Checkpoint) -> None:
        state = stored_state(checkpoint)
        layers = (f"conformer.layers.{number}" for number in range(LAYERS))
        for name in ("conv", "conformer.embed_positions", "conformer.layer_norm", *layers):
            prefix = f"model.{name}."
            part = {k.removeprefix(prefix): v for k, v in state.items() if k.startswith(prefix)}
            self.model.get_submodule(name).load_state_dict(part, strict=True)

    def _subsampled(self, wave: Any) -> Any:
        """Run the spectrum and the convolutions in chunks, with margins that hide the cuts."""
        import torch

        hop = self.model.hop_length * self.model.n_fold
        frames = -(-(wave.shape[1] // self.model.hop_length) // self.model.n_fold)
        chunks = []
        for start in range(0, frames, _CHUNK_FRAMES):
            first = max(start - _MARGIN_FRAMES, 0)
            piece = wave[:, first * hop : (start + _CHUNK_FRAMES + _MARGIN_FRAMES) * hop]
            spectra = self.model.normalize(self.model.preprocessing(piece, ["melspec_2048"]))
            subsampled = self.model.conv(spectra["melspec_2048"])
            chunks.append(subsampled[:, start - first :][:, :_CHUNK_FRAMES])
        return torch.cat(chunks, dim=1)

    def hidden_states(self, songs: Sequence[Clip]) -> list[Any]:
        """Return an array of shape (frames, width) for each song, given as mono at 24 kHz."""
        import torch

        encoder, found = self.model.conformer, []
        for song in songs:
            hidden = self._subsampled(torch.tensor(song, device=self.device)[None])
            positions = encoder.embed_positions(hidden)
            for layer in encoder.layers:
                hidden = layer(hidden, relative_position_embeddings=positions)[0]
            found.append((encoder.layer_norm(hidden) if self.is_last else hidden)[0].cpu().numpy())
        return found
