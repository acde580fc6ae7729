"""Which container a file is, by its content, and how its bytes are laid out."""

from __future__ import annotations

import os
import re
from typing import IO

from music_eval.io.containers.layout import ByteLayout, read_at, tag_size
from music_eval.io.containers.mpeg import mpeg_layout
from music_eval.io.containers.sized import sized_layout
from music_eval.io.containers.xiph import flac_layout, ogg_layout

_SIGNATURES = {
    "flac": rb"fLaC",
    "ogg": rb"OggS",
    "aiff": rb"FORM....AIF[FC]",
    "caf": rb"caff\0\x01",
    "au": rb"\.snd\0",
    "mp4": rb"....ftyp(?!avif|hei[cx]|mif1|crx )",  # those brands are pictures
    "matroska": rb"\x1a\x45\xdf\xa3",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "mp3": rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd]",
    "ac3": rb"\x0b\x77",
    "dts": rb"\x7f\xfe\x80\x01",
    "avi": rb"RIFF....AVI ",
    "asf": rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11",
    "tta": rb"TTA1[\x01\x02]\0",
    "wavpack": rb"wvpk...\0",
    "flv": rb"FLV\x01",
    "mpeg": rb"\0\0\x01\xba",
    "mpegts": rb"(?:....)?G[\0-\x7f].[\x10-\x3f][\0-\xb7].{183}(?:....)?G.*\xff\xff",
}
# A report names these, and calls the rest "other".
NAMED_CONTAINERS = ("flac", "ogg", "aiff", "caf", "au", "mp4", "matroska", "aac", "mp3", "wav")
_HEAD_BYTES = 800


def container_of(file: IO[bytes]) -> str | None:
    """Return the name of a compressed container by its content, or None if it is unknown."""
    is_tagged = read_at(file, 0, 3) == b"ID3"
    head = read_at(file, tag_size(file, 0) if is_tagged else 0, _HEAD_BYTES)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    return "mp3" if is_tagged else None


def layout_of(file: IO[bytes], container: str | None) -> ByteLayout:
    """Return the layout of a whole file."""
    end = file.seek(0, os.SEEK_END)
    walk = {"mp3": mpeg_layout, "ogg": ogg_layout, "flac": flac_layout}.get(container or "")
    return walk(file, 0, end) if walk else sized_layout(file, container, end)
