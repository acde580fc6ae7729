"""Reading a file of tensors without running any code that it may hold."""

from __future__ import annotations

import pickle
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from music_eval.core.errors import quoted
from music_eval.models.checkpoints import ModelError, weight_files


def _only_file(folder: Path) -> Path:
    files = weight_files(folder)
    if len(files) != 1:
        raise ModelError(
            f"{quoted(str(folder), 200)} holds {len(files)} files of weights; name the one to use"
        )
    return files[0]


def read_state(path: Path, trust_pickle: bool | None = None) -> dict[str, object]:
    """Return the tensors of a .safetensors or torch file, or of a folder that holds just one.

    Only plain data is unpickled, unless `trust_pickle`. None means that there is no such option.
    """
    import torch

    if path.is_dir():
        path = _only_file(path)
    if path.suffix == ".safetensors":
        from safetensors.torch import load_file

        return load_file(path)
    scalar = np.float64(0).__reduce__()[0]
    plain = [(scalar, f"numpy.{core}.multiarray.scalar") for core in ("core", "_core")]
    try:
        with torch.serialization.safe_globals(
            [*plain, np.dtype, type(np.dtype("f8")), type(np.dtype("f4"))]
        ):
            stored = torch.load(path, map_location="cpu", weights_only=not trust_pickle)
    except pickle.UnpicklingError:
        remedy = "set trust_pickle=true only if you trust its source"
        if trust_pickle is None:
            remedy = "delete it and fetch it again, or save its tensors alone"
        raise ModelError(
            f"{path} is damaged, or holds objects whose loading can run code; {remedy}"
        ) from None
    if not isinstance(stored, Mapping):
        raise ModelError(
            f"{path} holds a {type(stored).__name__}, not named weights; save the model's "
            "state_dict()"
        )
    return {
        name.removeprefix("module."): value
        for name, value in stored.get("state_dict", stored).items()
    }
