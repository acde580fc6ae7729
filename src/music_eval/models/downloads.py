"""Fetching weights, from the Hugging Face hub or from an address, once per machine."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import json
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from music_eval.core.errors import quoted
from music_eval.core.extras import require
from music_eval.models.false_weights import why_not_weights

SETTINGS = ("*.json", "*.txt", "*.model", "*.jinja")
WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth")
FOLDER_VARIABLE = "MUSIC_EVAL_WEIGHTS"
FETCH_THE_REST = "run once with a connection, and without HF_HUB_OFFLINE, to fetch the rest"
_PATIENCE_SECONDS = 2


def _patient_bar(name: str, cleanup: contextlib.ExitStack) -> Any:
    """Return a bar class that hides while files are only checked, and ends with `cleanup`.

    A log gets one line in place of the bars.
    """
    from tqdm import tqdm

    announced = False

    class Patient(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # its thread would make forking a worker unsafe

        def __init__(self, *arguments: Any, name: str = "", **options: Any) -> None:
            super().__init__(*arguments, **{**options, "delay": _PATIENCE_SECONDS, "leave": False})
            cleanup.callback(self.close)

        def display(self, *arguments: Any, **options: Any) -> Any:
            nonlocal announced
            if sys.stderr.isatty():
                return super().display(*arguments, **options)
            if not announced and self.format_dict["elapsed"] > _PATIENCE_SECONDS:
                announced = True
                print(f"music-eval: fetching {name}", file=sys.stderr, flush=True)
            return False

    return Patient


def _partly_cached(detail: str) -> FileNotFoundError:
    return FileNotFoundError(
        f"the hub is out of reach, and only part of it is in the cache ({detail}); {FETCH_THE_REST}"
    )


def _not_cached(name: str, revision: str, cause: BaseException | None) -> FileNotFoundError:
    """Return an error that says what the cache lacks, which the hub's client does not tell."""
    from huggingface_hub import constants, errors

    folder = Path(constants.HF_HUB_CACHE).expanduser() / f"models--{name.replace('/', '--')}"
    reference = folder / "refs" / revision
    commit = reference.read_text(encoding="utf-8") if reference.is_file() else revision
    held = sorted(snapshot.name for snapshot in folder.glob("snapshots/*"))
    hub, remedy = "is out of reach", "run once with a connection and without HF_HUB_OFFLINE"
    if isinstance(cause, errors.HfHubHTTPError):
        hub, remedy = f"answers with HTTP status {cause.response.status_code}", "try again later"
    if commit in held:
        state = "only part of it is in the cache (some files are absent)"
    elif held:
        state = f"the cache holds its commit {held[0]}, but not the revision {revision}"
        remedy += ", or set that commit as the revision"
    else:
        state = "there is no such folder here, the hub's cache does not hold it"
        remedy = f"check the name, or {remedy}"
    return FileNotFoundError(f"{state}, and the hub {hub}; {remedy}")


def _snapshot(hub: Any, name: str, revision: str | None, patterns: Sequence[str]) -> Path:
    """Return the folder of a repository's files. Without a connection, the cached ones are used."""
    from huggingface_hub import errors, utils

    with contextlib.ExitStack() as cleanup:
        if not (sys.stderr.isatty() or utils.are_progress_bars_disabled()):
            utils.disable_progress_bars()  # those for single files
            cleanup.callback(utils.enable_progress_bars)
        bar = _patient_bar(name, cleanup)
        try:
            return Path(
                hub.snapshot_download(
                    name, revision=revision, allow_patterns=list(patterns), tqdm_class=bar
                )
            )
        except getattr(errors, "IncompleteSnapshotError", ()):  # older releases do not check
            raise _partly_cached("some files are absent") from None
        except errors.LocalEntryNotFoundError as error:
            raise _not_cached(name, revision or "main", error.__cause__) from None
        except errors.GatedRepoError:
            raise  # its own words say how to get access
        except errors.RepositoryNotFoundError:
            raise FileNotFoundError(
                "there is no such folder here, and the hub shows no such model; check the name, "
                "or set HF_TOKEN if the model is private"
            ) from None


def _absence(hub: Any, name: str, revision: str | None, what: str) -> FileNotFoundError:
    """Return the error for files that did not come: the repository lacks them, or the cache."""
    try:
        hub.model_info(name, revision=revision, timeout=10)
    except Exception:  # each release of the client has its own errors for this
        return _partly_cached(f"it lacks {what}")
    return FileNotFoundError(f"it lacks {what}; name one of its files as hf://{name}/FILE")


def _absent_weights(folder: Path, stem: str, suffix: str) -> str | None:
    index = folder / f"{stem}{suffix}.index.json"
    if not index.exists():
        return None if (folder / f"{stem}{suffix}").exists() else "the weights"
    shards = json.loads(index.read_text(encoding="utf-8"))["weight_map"].values()
    return next((shard for shard in sorted(shards) if not (folder / shard).exists()), None)


def hub_folder(name: str, revision: str | None, extra: str, weights: bool) -> Path:
    """Return a hub model's settings and, if asked, its weights: safetensors where it has them."""
    hub = require("huggingface_hub", extra, f"the checkpoint {quoted(name)}")
    if not weights:
        return _snapshot(hub, name, revision, SETTINGS)
    absent = []
    for stem, suffix in (("model", ".safetensors"), ("pytorch_model", ".bin")):
        # Not the variants, such as model.fp32-00001-of-00002.safetensors, which are never loaded.
        folder = _snapshot(hub, name, revision, [*SETTINGS, stem + suffix, f"{stem}-*{suffix}"])
        if (lack := _absent_weights(folder, stem, suffix)) is None:
            return folder
        absent.append(lack)
    raise _absence(hub, name, revision, absent[0])


def split_hub_file(name: str) -> tuple[str, str] | None:
    """Return the repository and the file of ``hf://OWNER/REPOSITORY/FILE``."""
    match = re.fullmatch(r"hf://(\w[\w.-]*/\w[\w.-]*)/(.+)", name)
    return (match[1], match[2]) if match else None


def hub_file(name: str, file: str, revision: str | None, extra: str) -> tuple[Path, str]:
    """Return one file of a hub repository, and the commit that it comes from."""
    hub = require("huggingface_hub", extra, f"the checkpoint {quoted(name)}")
    folder = _snapshot(hub, name, revision, [glob.escape(file)])
    if not (folder / file).is_file():
        raise _absence(hub, name, revision, file)
    return folder / file, folder.name


def is_address(name: str) -> bool:
    return name.startswith(("https://", "http://"))


def weights_folder(extra: str, needed_by: str) -> Path:
    """Return where the weights that are not the hub's own are kept."""
    pooch = require("pooch", extra, needed_by)
    return Path(os.environ.get(FOLDER_VARIABLE) or pooch.os_cache("music-eval")).expanduser()


def place_of(address: str, extra: str) -> Path:
    """Return where the file from an address is kept."""
    folder = weights_folder(extra, f"the checkpoint {quoted(address, 200)}")
    plain = address.partition("#")[0]
    name = re.sub(r"[^\w.-]", "_", urlsplit(plain).path.rpartition("/")[2])[-100:]
    return folder / f"{hashlib.sha256(plain.encode()).hexdigest()[:16]}-{name}"


def addressed_file(address: str, extra: str) -> Path:
    """Return the file from an address, which may end in ``#sha256=HEX``. No part file is kept."""
    place = place_of(address, extra)
    import pooch

    plain, _, fragment = address.partition("#")
    if fragment and not re.fullmatch(r"sha256=[0-9a-fA-F]{64}", fragment):
        raise ValueError("after # an address takes only sha256= and 64 hexadecimal digits")
    if not place.exists():
        print(f"music-eval: fetching {plain}", file=sys.stderr, flush=True)
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(
            plain,
            fragment.lower().replace("=", ":") or None,
            fname=place.name,
            path=place.parent,
            progressbar=sys.stderr.isatty(),
        )
    except OSError as error:
        cause = " ".join(str(error).split())[:200]
        raise OSError(f"{cause}; fetch it yourself, and name the file as the checkpoint") from error
    except ValueError as error:
        if not fragment:
            raise
        raise ValueError(
            "the file at this address does not match the hash after #, and was not kept; check both"
        ) from error
    if fault := why_not_weights(place):
        place.unlink()  # or it would stand for this address for ever
        raise ValueError(f"what the address gives {fault}")
    return place
