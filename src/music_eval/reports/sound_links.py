"""Links from a page to its audio, by way of a copy where the file itself would not do.

A page that is opened from disk cannot read a file's bytes, and so cannot tell that a new build has
replaced it. The cases that matter therefore play from copies, which are named by their hashes.
"""

from __future__ import annotations

import contextlib
import mmap
import os
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import numpy as np

from music_eval.core.errors import MusicEvalError
from music_eval.core.files import relative_path
from music_eval.io.audio import Audio
from music_eval.io.containers.recognition import container_of
from music_eval.io.stem_file import copy_track
from music_eval.io.wav import CompressedWave, is_wave, read_wave, write_wave_blocks
from music_eval.reports.sound_files import (
    CHANGED,
    MEASURED_FOLDER,
    SoundFile,
    copy_file,
    current_sha256,
    remove_other_files,
)

COPIES_FOLDER = Path(".audio", "playable")
COPIES_BYTES = 512 << 20
MEASURED_BYTES = 256 << 20
_BROWSER_CONTAINERS = frozenset({"flac", "ogg", "mp3", "aac"})
# These containers also hold codecs that browsers lack, such as ALAC and AC-3.
_BROWSER_CODECS = {
    "mp4": rb"stsd\0{7}.{5}(mp4a|Opus|fLaC)",
    "matroska": rb"A_(OPUS|VORBIS|AAC|FLAC|MPEG/L3)",
}
_MOST_BROWSER_CHANNELS = 8
_WIDEST_BROWSER_SAMPLE_BYTES = 4
_COPY_SAMPLE_BYTES = 2


class Place(NamedTuple):
    """Where a page finds a sound. Without a folder, `name` says why it cannot.

    `sha256` is what a link to the user's own file must be checked against; a copy needs none.
    """

    folder: int | None
    name: str
    sha256: str | None = None
    is_copy: bool = False


def _browsers_decode(path: Path) -> bool:
    with contextlib.suppress(OSError, MusicEvalError, CompressedWave), open(path, "rb") as file:
        head = file.read(12)
        if not is_wave(head):
            container = container_of(file) or ""
            if container not in _BROWSER_CODECS:
                return container in _BROWSER_CONTAINERS
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                return bool(re.search(_BROWSER_CODECS[container], content, re.DOTALL))
        stream = read_wave(file)
        return (
            head.startswith(b"RIFF")
            and stream.frames > 0
            and stream.original.width_bytes <= _WIDEST_BROWSER_SAMPLE_BYTES
            and len(stream.speakers) <= _MOST_BROWSER_CHANNELS
        )
    return False


def _write_copy(path: Path, audio: Audio) -> None:
    mixed = audio.channels > _MOST_BROWSER_CHANNELS
    blocks = (np.nan_to_num(block).clip(-1, 1).T for _, block in audio.blocks())
    if mixed:
        blocks = (block.mean(axis=1, keepdims=True) for block in blocks)
    write_wave_blocks(path, blocks, audio.sample_rate, 1 if mixed else audio.channels)


class SoundLinks:
    """The links of a page that is saved in `folder`. Call `finish` once all are made.

    Attributes
    ----------
    folders : for each folder with audio, the relative addresses that may lead to it
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._numbers: dict[str, int] = {}
        self._copies: set[str] = set()
        self._measured: set[str] = set()
        self._room, self._measured_room = COPIES_BYTES, MEASURED_BYTES
        self.folders: list[list[str]] = []

    def _folder_number(self, folder: str) -> int:
        if folder not in self._numbers:
            # A browser resolves ".." in the page's address as text. Under a symbolic link, the way
            # therefore depends on which of the folder's names the page was opened by.
            ways = [relative_path(os.path.join(folder, "_"), self._folder).removesuffix("_")]
            with contextlib.suppress(ValueError):  # on another Windows drive
                way = Path(os.path.relpath(folder or ".", self._folder), "_")
                ways.append(way.as_posix().removesuffix("_"))
            self._numbers[folder] = len(self.folders)
            self.folders.append(["./" + quote(os.fsencode(way)) for way in dict.fromkeys(ways)])
        return self._numbers[folder]

    def _copy(self, file: SoundFile) -> Path | str:
        """Return a 16-bit WAV copy or a track's own file, or why there is none."""
        track = file.track
        name = f"{file.sha256 if (file.sha256 or '').isalnum() else len(self._copies)}"
        name += f"-{track}.m4a" if track else ".wav"
        path = self._folder / COPIES_FOLDER / name
        if name in self._copies:
            return path
        if self._room <= 0:
            return "browsers cannot decode it, and the report has no room for more copies"
        if track:
            try:
                if not (file.sha256 and path.exists()):
                    copy_track(file.source, track, path)
            except MusicEvalError as error:
                return str(error)
            self._copies.add(name)
            self._room -= path.stat().st_size
            return path
        audio = file.open()
        if audio is None or not audio.frames:
            return "it holds no audio that can be read"
        if not (file.sha256 and path.exists()):
            _write_copy(path, audio)
        self._copies.add(name)
        self._room -= audio.frames * audio.channels * _COPY_SAMPLE_BYTES
        return path

    def _measured_copy(self, file: SoundFile) -> Path | str:
        """Return an unchanged copy, or the file itself once there is no room, or what is wrong."""
        source: Path = file.source
        size = source.stat().st_size
        if size > self._measured_room and f"{file.sha256}{source.suffix}" not in self._measured:
            return source
        sha256 = current_sha256(source)
        if sha256 is None or file.sha256 not in (None, sha256):
            return CHANGED
        path = self._folder / MEASURED_FOLDER / f"{sha256}{source.suffix}"
        if path.name not in self._measured:
            copy_file(source, path)
            self._measured.add(path.name)
            self._measured_room -= size
        return path

    def place(self, file: SoundFile, *, matters: bool) -> Place:
        """Return where a sound is. One that `matters` is copied, to outlast its file."""
        if file.source is None:
            return Place(None, file.problem)
        if not isinstance(file.source, Path) or file.track or not _browsers_decode(file.source):
            path = self._copy(file)
        else:
            path = self._measured_copy(file) if matters else file.source
        if isinstance(path, str):
            return Place(None, path)
        folder, name = os.path.split(path)
        is_copy = path is not file.source
        sha256 = None if is_copy else file.sha256
        return Place(self._folder_number(folder), quote(os.fsencode(name)), sha256, is_copy)

    def finish(self) -> None:
        remove_other_files(self._folder / COPIES_FOLDER, self._copies)
        remove_other_files(self._folder / MEASURED_FOLDER, self._measured)
