"""Finding a model's files, on a hub, at an address or on disk, and saying which they are."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from music_eval.core.errors import MusicEvalError, quoted
from music_eval.core.stamps import file_stamp, remembered_sha256
from music_eval.models import downloads
from music_eval.models.downloads import SETTINGS, WEIGHT_SUFFIXES
from music_eval.models.false_weights import why_not_weights

# Transformers loads one, such as model.fp16.safetensors, only when it is asked for by name.
_VARIANT = re.compile(r"(pytorch_)?model\.[\w-]+\.(safetensors|bin)")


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
        if isinstance(name, Path) and re.search(r"models--[^/]+/snapshots/", name.as_posix()):
            cause += f"; if only part of it is in the hub's cache, {downloads.FETCH_THE_REST}"
        if type(error) not in (ValueError, OSError, FileNotFoundError):  # these say it in words
            cause = f"{type(error).__name__}: {cause}"
        raise ModelError(f"cannot load {quoted(str(name), 200)}: {cause}") from error


def names_one_file(name: str) -> bool:
    """Return whether a checkpoint is a single file, here or elsewhere, and not a folder."""
    is_remote = downloads.is_address(name) or bool(downloads.split_hub_file(name))
    return is_remote or os.path.isfile(os.path.expanduser(name))


def check_local(name: str) -> None:
    """Refuse a mistyped path, so that it is never taken for a hub id."""
    is_hub_id = re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?", name) and not name.endswith(WEIGHT_SUFFIXES)
    if not (os.path.exists(os.path.expanduser(name)) or is_hub_id or names_one_file(name)):
        raise ModelError(
            f"no such checkpoint: {quoted(name, 200)}; give a file or folder, a hub id, "
            "hf://OWNER/REPOSITORY/FILE or an https address"
        )


def weight_files(folder: Path) -> list[Path]:
    """Return the weights in a folder: its safetensors, if it has any, and no spare variant."""
    files = sorted(file for file in folder.iterdir() if file.suffix in WEIGHT_SUFFIXES)
    files = [file for file in files if not _VARIANT.fullmatch(file.name)] or files
    return [file for file in files if file.suffix == ".safetensors"] or files


def _every_file(folder: Path) -> list[Path]:
    """Return all that a model could read in a folder and below it."""
    files = []
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        files += [Path(parent, n) for n in names if not (n.startswith(".") or n.endswith(".md"))]
    return sorted(filter(Path.is_file, files))


def _files_to_hash(path: Path, weights: bool, whole_folder: bool) -> list[Path]:
    if not path.is_dir():
        return [path]
    if whole_folder:
        if files := _every_file(path):
            return files
        raise FileNotFoundError("it holds no weights")
    files = weight_files(path) if weights else []
    if weights and not files:
        raise FileNotFoundError("it holds no .safetensors, .bin, .pt or .pth file")
    files += [file for file in path.iterdir() if f"*{file.suffix}" in SETTINGS]
    if not files:
        raise FileNotFoundError("it holds no settings")
    return sorted(files)


def _refuse_false_weights(path: Path) -> None:
    for file in weight_files(path) if path.is_dir() else [path]:
        if fault := why_not_weights(file):
            raise ValueError(f"{file.name} {fault}")


@lru_cache
def _download(
    name: str, revision: str | None, extra: str, weights: bool
) -> tuple[Path, str | None]:
    """Return where the files are, and their commit if they have one."""
    with loading(name):
        if downloads.is_address(name):
            return downloads.addressed_file(name, extra), None
        if parts := downloads.split_hub_file(name):
            return downloads.hub_file(*parts, revision, extra)
        folder = downloads.hub_folder(name, revision, extra, weights)
    return folder, folder.name


def _sha256(path: Path) -> str:
    path = path.resolve()
    # The hub's cache names a large file by its SHA-256, which saves reading it.
    if path.parent.name == "blobs" and re.fullmatch("[0-9a-f]{64}", path.name):
        return path.name
    return remembered_sha256(path, file_stamp(path))


def find_checkpoint(
    name: str, revision: str | None, extra: str, *, weights: bool = True, whole_folder: bool = False
) -> Checkpoint:
    """Return a model's files with their hash, and fetch them first if need be.

    Parameters
    ----------
    name : a file or folder; a hub id; ``hf://OWNER/REPOSITORY/FILE``; or an address, which may
        end in ``#sha256=HEX``
    revision : a commit on the hub; None for the latest
    extra : the extra to name if a package for fetching is absent
    weights : False takes only the settings, as for a tokenizer
    whole_folder : hash every file in and below a local folder, apart from hidden ones and Markdown.
        Otherwise only its weights (its safetensors, if it has any) and its settings count.

    Returns
    -------
    The `Checkpoint`.

    Raises
    ------
    MusicEvalError : if the files cannot be found or fetched whole, or have another hash
    """
    check_local(name)
    local = os.path.expanduser(name)  # a shell leaves the ~ of --set METRIC.checkpoint=~/… alone
    is_local = os.path.exists(local)
    path, commit = (Path(local), None) if is_local else _download(name, revision, extra, weights)
    with loading(name):
        files = _files_to_hash(path, weights, whole_folder and is_local)
        if weights:
            _refuse_false_weights(path)
        hashes = {file: _sha256(file) for file in files}
        largest = max(files, key=lambda file: file.stat().st_size)
    combined = hashlib.sha256(" ".join(hashes.values()).encode()).hexdigest()
    return Checkpoint(path, combined, hashes[largest], commit)
