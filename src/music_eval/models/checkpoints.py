"""Finding a model's files, on a hub or on disk, and saying exactly which they are."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from music_eval.core.errors import MusicEvalError, quoted
from music_eval.core.extras import require
from music_eval.core.files import file_sha256

_SETTINGS = ("*.json", "*.txt", "*.model", "*.jinja")
_WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pt")


class ModelError(MusicEvalError):
    """A model cannot be found, loaded or trusted."""


@dataclass(frozen=True)
class Checkpoint:
    """A file or folder. `sha256` covers weights and settings; `weights_sha256` the largest file."""

    path: Path
    sha256: str
    weights_sha256: str
    revision: str | None


@contextlib.contextmanager
def loading(name: object) -> Iterator[None]:
    """Turn whatever a library raises while it loads a model into one clear error."""
    try:
        yield
    except MusicEvalError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:400]
        raise ModelError(
            f"cannot load {quoted(str(name), 200)}: {type(error).__name__}: {cause}"
        ) from error


def check_local(name: str) -> None:
    """Refuse a mistyped path, so that it is never taken for a hub id."""
    is_hub_id = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and not name.endswith(
        _WEIGHT_SUFFIXES
    )
    if not (os.path.exists(name) or is_hub_id):
        raise ModelError(f"no such checkpoint: {quoted(name, 200)}")


def _has_weights(folder: Path) -> bool:
    return any(path.suffix in _WEIGHT_SUFFIXES for path in folder.iterdir())


def _patient_bar(cleanup: contextlib.ExitStack) -> Any:
    """Return a bar class that hides while files are only checked, and ends with `cleanup`."""
    from tqdm import tqdm

    class Patient(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # its thread would make forking a worker unsafe

        def __init__(self, *arguments: Any, name: str = "", **options: Any) -> None:
            super().__init__(*arguments, **{**options, "delay": 2, "leave": False})
            cleanup.callback(self.close)

    return Patient


@lru_cache
def _download(name: str, revision: str | None, extra: str, weights: bool) -> Path:
    hub = require("huggingface_hub", extra, f"the checkpoint {quoted(name)}")
    wanted = (
        [[*_SETTINGS, "model*.safetensors"], [*_SETTINGS, "pytorch_model*.bin"]]
        if weights
        else [list(_SETTINGS)]
    )
    with loading(name), contextlib.ExitStack() as cleanup:
        for patterns in wanted:
            folder = Path(
                hub.snapshot_download(
                    name,
                    revision=revision,
                    allow_patterns=patterns,
                    tqdm_class=_patient_bar(cleanup),
                )
            )
            if _has_weights(folder):
                break
    return folder


@lru_cache
def _stamped_sha256(path: Path, *_stamp: int) -> str:
    # The hub's cache names a large file by its SHA-256, which saves reading it.
    named = path.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", path.name)
    return path.name if named else file_sha256(path)


def _sha256(path: Path) -> str:
    status = path.stat()
    return _stamped_sha256(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def find_checkpoint(
    name: str, revision: str | None, extra: str, *, weights: bool = True
) -> Checkpoint:
    """Return a local file or folder, or a hub model's files, which are fetched if need be."""
    check_local(name)
    local = os.path.exists(name)
    path = Path(name) if local else _download(name, revision, extra, weights)
    with loading(name):
        listed = sorted(path.iterdir()) if path.is_dir() else []
        kinds = (
            (".safetensors",)
            if any(file.suffix == ".safetensors" for file in listed)
            else _WEIGHT_SUFFIXES
        )
        files = (
            [f for f in listed if (weights and f.suffix in kinds) or f"*{f.suffix}" in _SETTINGS]
            if listed
            else [path]
        )
        if weights and path.is_dir() and not _has_weights(path):
            raise FileNotFoundError("it holds no .safetensors, .bin or .pt file")
        hashes = {file: _sha256(file) for file in files}
        largest = max(files, key=lambda file: file.stat().st_size)
    combined = hashlib.sha256(" ".join(hashes.values()).encode()).hexdigest()
    return Checkpoint(path, combined, hashes[largest], None if local else path.name)
