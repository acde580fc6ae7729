"""The ``.stem.mp4`` files of MUSDB18: a mixture and four stems, as five audio tracks."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike

from music_eval.core.errors import InputError, os_cause, quoted
from music_eval.core.files import OutputError, make_folder
from music_eval.core.rules import folded
from music_eval.core.text import StrPath, file_size, is_path
from music_eval.io.audio import Audio, audio_from_stream
from music_eval.io.containers.layout import read_at
from music_eval.io.containers.recognition import container_of, layout_of
from music_eval.io.pcm import Samples

TRACKS = ("mixture", "drums", "bass", "other", "vocals")
SUFFIXES = (".stem.mp4", ".stem.m4a")
_FULL_SCALE = 32768
_MOST_BOXES = 1000
_MOST_INDEX_BYTES = 64 << 20


def _audio_tracks(file: IO[bytes]) -> int:
    """Count the sound handlers in the index of an MP4 file."""
    position = 0
    for _ in range(_MOST_BOXES):
        head = read_at(file, position, 16)
        size = int.from_bytes(head[:4], "big")
        size = int.from_bytes(head[8:], "big") if size == 1 else size
        if head[4:8] == b"moov":
            index = read_at(file, position, min(size or _MOST_INDEX_BYTES, _MOST_INDEX_BYTES))
            return len(re.findall(rb"hdlr.{8}soun", index, re.DOTALL))
        position += size
        if size < 8 or position > file.seek(0, os.SEEK_END):
            break
    return 0


def is_stem_file(path: StrPath) -> bool:
    """Return whether a file is MP4 with five audio tracks. One that cannot be read is not."""
    try:
        file_size(path)
        with open(path, "rb") as file:
            return container_of(file) == "mp4" and _audio_tracks(file) == len(TRACKS)
    except (OSError, InputError):
        return False


def later_track(source: Any, name: str) -> str | None:
    """Return the track that a name chooses in a stem file, unless players would take it anyway."""
    track = folded(name)
    return track if track in TRACKS[1:] and is_path(source) and is_stem_file(source) else None


def _in_16_bits(audio: Audio) -> Audio:
    def fetch(start: int, stop: int, dtype: DTypeLike) -> Samples:
        steps = np.rint(audio.read(start, stop, dtype=dtype) * _FULL_SCALE)
        return steps.clip(-_FULL_SCALE, _FULL_SCALE - 1) / _FULL_SCALE

    layout = audio.frames, audio.sample_rate, audio.speakers, audio.encoding
    return Audio(fetch, *layout, audio.container, audio.findings)


def open_track(path: StrPath, name: str | None) -> Audio:
    """Return the track of a stem file that has this name, rounded to 16 bits as musdb reads it.

    Without that rounding, the bands that AAC leaves empty move SIR and SAR by tens of dB.
    """
    from music_eval.io import decoders

    if name not in TRACKS:
        raise InputError(f"holds the tracks {', '.join(TRACKS)}, and no {quoted(name)}", path)
    try:
        with open(path, "rb") as file:
            layout = layout_of(file, "mp4")
            stream = decoders.decode(Path(path), file, layout, "mp4", "mp4", TRACKS.index(name))
    except InputError as error:
        raise InputError(error.cause, path) from None
    except OSError as error:
        raise InputError(os_cause(error), path) from None
    return _in_16_bits(audio_from_stream(stream, in_memory=False))


def copy_track(path: StrPath, name: str, target: Path) -> None:
    """Copy a track into an MP4 file of its own, without decoding it."""
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-f", "mov"]
    command += ["-i", f"file:{os.path.abspath(path)}", "-map", f"0:a:{TRACKS.index(name)}"]
    command += ["-c", "copy", "-disposition:a", "default", "-movflags", "+faststart", "-f", "mp4"]
    try:
        with tempfile.TemporaryDirectory(dir=make_folder(target.parent).absolute()) as scratch:
            copy = os.path.join(scratch, "track.m4a")
            done = subprocess.run(
                [*command, f"file:{copy}"], capture_output=True, errors="replace", check=False
            )
            if done.returncode:
                raise OSError("ffmpeg: " + done.stderr.strip().partition("\n")[0])
            os.replace(copy, target)
    except OSError as error:
        raise OutputError.at(target, error) from None
