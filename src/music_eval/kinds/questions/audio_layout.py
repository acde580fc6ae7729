"""Where each benchmark keeps a row's audio."""

from __future__ import annotations

import glob
import os
from pathlib import Path

SUFFIXES = (".mp3", ".wav", ".flac", ".m4a", ".ogg")


def first_existing(paths: list[Path]) -> Path:
    """Return the first path that is a file, else the first: the one that should be there."""
    return next((path for path in paths if os.path.isfile(path)), paths[0])


def mustbench_audio(root: Path, track: str) -> Path:
    folders = [root, root / track[-2:].zfill(2)] if track.isdigit() else [root]
    return first_existing([folder / (track + suffix) for folder in folders for suffix in SUFFIXES])


def muchomusic_audio(
    dataset: str, identifier: str, root: Path | None
) -> tuple[str | int, str, Path | None]:
    """Return a row's audio id, its path in the official layout, and its file under `root`.

    The root may be the benchmark's checkout, its ``data`` folder, or one flat folder.
    """
    identifier = identifier.removesuffix(".json")
    audio_id: str | int
    if dataset == "sdd" and identifier.isdecimal():
        audio_id = int(identifier)
        name = f"{audio_id % 100:02d}/{audio_id}.2min.mp3"
    else:
        audio_id, _, start = identifier.rpartition("_")
        # MusicCaps clips last 10 s; a file with other times is found by its id below.
        name = f"[{audio_id}]-[{start}-{int(start) + 10 if start.isdecimal() else ''}].wav"
    official = f"data/{dataset}/audio/{name}"
    if root is None:
        return audio_id, official, None
    folders = [root / "data" / dataset / "audio", root / dataset / "audio", root / dataset, root]
    flat = [root / f"{stem}{suffix}" for stem in (identifier, audio_id) for suffix in SUFFIXES]
    found = first_existing([*(folder / name for folder in folders), root / Path(name).name, *flat])
    if dataset != "sdd" and not os.path.isfile(found):
        pattern = glob.escape(f"[{audio_id}]-[") + "*"
        found = next((path for folder in folders for path in sorted(folder.glob(pattern))), found)
    return audio_id, official, found
