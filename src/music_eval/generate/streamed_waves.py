"""A WAVE file that came through a pipe or a stream, whose writer could not state its size."""

from __future__ import annotations

import os
import struct
from pathlib import Path

from music_eval.core.errors import InputError
from music_eval.io.wav import read_wave


def fill_in_sizes(path: Path) -> None:
    """Complete the header, since the way it was sent is no fault of the take.

    A file with any other defect stays as it came, so that `evaluate` finds that.
    """
    with open(path, "r+b") as file:
        if file.read(4) != b"RIFF":
            return
        try:
            wave = read_wave(file)
        except InputError:
            return
        end = file.seek(0, os.SEEK_END)
        if [finding.code for finding in wave.findings] != ["streamed_header"] or end >= 1 << 32:
            return
        data_bytes = wave.frames * len(wave.speakers) * wave.encoding.width_bytes
        for place, size in ((4, end - 8), (wave.offset - 4, data_bytes)):
            file.seek(place)
            file.write(struct.pack("<I", size))
