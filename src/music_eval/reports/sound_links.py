"""Links from a page to its audio, by way of a copy where browsers cannot decode the file."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path
from urllib.parse import quote

import numpy as np

from music_eval.core.errors import MusicEvalError
from music_eval.core.files import relative_path
from music_eval.io.audio import Audio
from music_eval.io.containers.recognition import container_of
from music_eval.io.stem_file import copy_track
from music_eval.io.wav import CompressedWave, is_wave, read_wave, write_wave_blocks
from music_eval.reports.sound_files import SoundFile, remove_other_files

COPIES_FOLDER = Path(".audio", "playable")
COPIES_BYTES = 512 << 20
_BROWSER_CONTAINERS = frozenset({"flac", "ogg", "mp3", "mp4", "aac", "matroska"})
_MOST_BROWSER_CHANNELS = 8
_WIDEST_BROWSER_SAMPLE_BYTES = 4
_COPY_SAMPLE_BYTES = 2


def _browsers_decode(path: Path) -> bool:
    with contextlib.suppress(OSError, MusicEvalError, CompressedWave), open(path, "rb") as file:
        head = file.read(12)
        if not is_wave(head):
            return container_of(file) in _BROWSER_CONTAINERS
        stream = read_wave(file)
        return (
            head.startswith(b"RIFF")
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
        self._room = COPIES_BYTES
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

    def place(self, file: SoundFile) -> tuple[int | None, str]:
        """Return the number of a file's folder and its quoted name, or None and the reason."""
        if file.source is None:
            return None, file.problem
        is_ready = isinstance(file.source, Path) and _browsers_decode(file.source)
        path = file.source if is_ready and not file.track else self._copy(file)
        if isinstance(path, str):
            return None, path
        folder, name = os.path.split(path)
        return self._folder_number(folder), quote(os.fsencode(name))

    def finish(self) -> None:
        remove_other_files(self._folder / COPIES_FOLDER, self._copies)
