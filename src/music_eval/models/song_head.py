"""The network that SongEval (Yao et al., 2025) and SongBench put on top of MuQ's features."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from music_eval.core.errors import Unmeasurable
from music_eval.core.extras import require
from music_eval.models.attention import attend
from music_eval.models.checkpoints import Checkpoint, loading

_ATTENTION_LAYERS, _HEADS = 4, 8
_NEEDED_BY = "reading the head of a song score"


def _shapes(width: int, inner: int, dimensions: int) -> dict[str, tuple[int, ...]]:
    matrices = {"ffd.0.": (inner, width), "ffd.2.": (width, inner), "fc.": (dimensions, 2 * width)}
    for number in range(_ATTENTION_LAYERS):
        matrices[f"attn.{number}.in_proj_"] = (3 * width, width)
        matrices[f"attn.{number}.out_proj."] = (width, width)
    return {
        **{f"{name}weight": shape for name, shape in matrices.items()},
        **{f"{name}bias": shape[:1] for name, shape in matrices.items()},
    }


def check_head(path: Path, dimensions: int) -> None:
    """Raise `ModelError` unless a file holds exactly a head's tensors. Reads only its header."""
    library = require("safetensors", "muq", _NEEDED_BY)
    with loading(path):
        with library.safe_open(path, framework="numpy") as file:
            names = file.keys()
            found = {name: tuple(file.get_slice(name).get_shape()) for name in names}
        inner, width = found.get("ffd.0.weight", (0, 0))
        expected = _shapes(width, inner, dimensions)
        if absent := expected.keys() - found.keys():
            raise ValueError(f"it lacks {len(absent)} of the head's tensors, such as {min(absent)}")
        if foreign := found.keys() - expected.keys():
            raise ValueError(f"it holds tensors that the head has not, such as {min(foreign)}")
        if found["fc.bias"] != (dimensions,):
            raise ValueError(
                f"it scores {found['fc.bias'][0]} dimensions, and this metric has {dimensions}; "
                "SongEval and SongBench each have a head of their own"
            )
        for name, shape in expected.items():
            if found[name] != shape:
                raise ValueError(f"{name} has the shape {found[name]}, and should have {shape}")


class SongHead:
    def __init__(self, file: Checkpoint, dimensions: int, device: str) -> None:
        check_head(file.path, dimensions)
        state = require("safetensors.torch", "muq", _NEEDED_BY).load_file(file.path)
        self.weights = {name: tensor.float().to(device) for name, tensor in state.items()}
        self.device = device

    def _dense(self, prefix: str, inputs: Any) -> Any:
        return inputs @ self.weights[f"{prefix}weight"].T + self.weights[f"{prefix}bias"]

    def logits(self, songs: Sequence[Any]) -> list[Any]:
        """Return a number for each dimension, from each song's features (frames, width)."""
        import torch

        found, width = [], self.weights["ffd.0.weight"].shape[1]
        for song in songs:
            if song.shape[1] != width:
                raise Unmeasurable(
                    f"the head takes {width} features a frame, and the checkpoint gives "
                    f"{song.shape[1]}; name the MuQ model that the head was trained on"
                )
            features = torch.tensor(song, device=self.device)[None]
            projected = attended = self._dense("ffd.2.", self._dense("ffd.0.", features).relu_())
            for number in range(_ATTENTION_LAYERS):
                stacked = self._dense(f"attn.{number}.in_proj_", attended)
                queries, keys, values = stacked.chunk(3, -1)
                mixed = attend(queries, keys, values, _HEADS)
                attended = self._dense(f"attn.{number}.out_proj.", mixed)
            pooled = torch.cat([attended.mean(dim=1), projected.amax(dim=1)], dim=1)
            found.append(self._dense("fc.", pooled)[0].cpu().numpy())
        return found
