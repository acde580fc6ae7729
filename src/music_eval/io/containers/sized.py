"""Containers that state their own size in bytes: AIFF, AU, CAF, MP4, Matroska and others."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import IO

from music_eval.io.containers.layout import ByteLayout, Part, find_all, read_at, without_tags
from music_eval.io.stream import speakers_of

# A writer that cannot seek back claims about 2 GB or more, or nothing.
SMALLEST_PLACEHOLDER = 2_000_000_000
_MOST_BOXES = 1_000_000
_ASF_DATA = bytes.fromhex("3626b2758e66cf11")
_ASF_PARTS = tuple(map(bytes.fromhex, ("90080033", "d329e2d6", "f803b1fe", "d03fb73c")))  # indices
_CHANNEL_BITMAP = 1 << 16
# Core Audio's layout tags, where their order is not the usual one for that many channels.
_LAYOUT_TAGS = {
    114: "FC FL FR",
    115: "FL FR FC BC",
    116: "FC FL FR BC",
    118: "FL FR BL BR FC",
    119: "FL FC FR BL BR",
    120: "FC FL FR BL BR",
    122: "FL FR BL BR FC LFE",
    123: "FL FC FR BL BR LFE",
    124: "FC FL FR BL BR LFE",
    131: "FL FR BC",
    133: "FL FR LFE",
    134: "FL FR LFE BC",
    135: "FL FR LFE BL BR",
    136: "FL FR FC LFE",
    137: "FL FR FC LFE BC",
    138: "FL FR BL BR LFE",
}

# Returns where the content that begins at a position says that it ends; None if it does not say.
_End = Callable[[IO[bytes], int, int], int | None]


def _number(file: IO[bytes], position: int, size: int, *, little: bool = False) -> int:
    return int.from_bytes(read_at(file, position, size), "little" if little else "big")


def _is_name(name: bytes) -> bool:
    return len(name) == 4 and all(32 <= byte < 127 for byte in name)


def _aiff_end(file: IO[bytes], start: int, stop: int) -> int | None:
    """Go by the chunks: writers leave the outer size stale when they append a tag."""
    position = start + 12
    while position + 8 <= stop and _is_name(name := read_at(file, position, 4)) and name != b"FORM":
        size = _number(file, position + 4, 4)
        if name == b"SSND" and (size <= 8 or size >= SMALLEST_PLACEHOLDER > stop):
            return None
        if position + 8 + size > stop:
            return position + 8 + size if name == b"SSND" else position
        position = min(position + 8 + size + size % 2, stop)
    return position


def _au_end(file: IO[bytes], start: int, stop: int) -> int | None:
    size = _number(file, start + 8, 4)
    return None if size in (0, 0xFFFFFFFF) else start + _number(file, start + 4, 4) + size


def _caf_end(file: IO[bytes], start: int, stop: int) -> int | None:
    position = start + 8
    while (
        position + 12 <= stop and _is_name(name := read_at(file, position, 4)) and name != b"caff"
    ):
        size = _number(file, position + 4, 8)
        if size >= 1 << 63:
            return None
        if position + 12 + size > stop and name != b"data":
            break
        position += 12 + size
    return position


def _avi_end(file: IO[bytes], start: int, stop: int) -> int | None:
    position = start
    while position == start or read_at(file, position + 8, 4) == b"AVIX":
        if (size := _number(file, position + 4, 4, little=True)) in (0, 0xFFFFFFFF):
            return None
        position += 8 + size
    return position


def _mp4_end(file: IO[bytes], start: int, stop: int) -> int | None:
    position = start
    for _ in range(_MOST_BOXES):
        name, size = read_at(file, position + 4, 4), _number(file, position, 4)
        if position + 8 > stop or not _is_name(name) or (name == b"ftyp" and position > start):
            break
        if size == 0:
            return None
        size = _number(file, position + 8, 8) if size == 1 else size
        if size < 8 or (position + size > stop and name not in (b"mdat", b"moov", b"moof")):
            break
        position += size
    return position


def _matroska_end(file: IO[bytes], start: int, stop: int) -> int | None:
    position = start
    for _ in range(2):  # the EBML header, then the segment
        width = 9 - max(_number(file, position + 4, 1).bit_length(), 1)
        unknown = (1 << 7 * width) - 1
        if (size := _number(file, position + 4, width) & unknown) == unknown:
            return None
        position += 4 + width + size
    return position


def _asf_end(file: IO[bytes], start: int, stop: int) -> int | None:
    position = start + _number(file, start + 16, 8, little=True)
    while position + 24 <= stop:
        name, size = read_at(file, position, 8), _number(file, position + 16, 8, little=True)
        if name == _ASF_DATA and size <= 50:
            return None
        if size < 24 or not name.startswith((_ASF_DATA, *_ASF_PARTS)):
            break
        position += size
    return position


def _tta_end(file: IO[bytes], start: int, stop: int) -> int | None:
    rate, frames = (_number(file, start + at, 4, little=True) for at in (10, 14))
    blocks = -(-frames // max(1, 256 * rate // 245))
    if start + 26 + 4 * blocks > stop:
        return start + 26 + 4 * blocks
    sizes = struct.unpack(f"<{blocks}I", read_at(file, start + 22, 4 * blocks))
    return start + 26 + 4 * blocks + sum(sizes)


def _transport_stream_end(file: IO[bytes], start: int, stop: int) -> int | None:
    """Go by the sync byte of each packet. Blu-ray puts a time stamp before it."""
    size, sync = (188, 0) if read_at(file, start, 189)[::188] == b"GG" else (192, 4)
    position = start
    while block := read_at(file, position, 4096 * size):
        marks = block[sync::size]
        packets = len(marks) - len(marks.lstrip(b"G"))
        position += packets * size
        if packets < 4096:
            break
    return position


_ENDS: dict[str, _End] = {
    "aiff": _aiff_end,
    "asf": _asf_end,
    "au": _au_end,
    "avi": _avi_end,
    "caf": _caf_end,
    "matroska": _matroska_end,
    "mp4": _mp4_end,
    "mpegts": _transport_stream_end,
    "tta": _tta_end,
}
# Streams of packets, which go on wherever another file was joined to them.
_JOINABLE = ("aac", "ac3", "dts", "mpeg", "wavpack")


def _core_audio_speakers(file: IO[bytes], container: str, start: int) -> tuple[str, ...] | None:
    name, header = (rb"chan", 12) if container == "caf" else (rb"CHAN", 8)
    if (position := next(find_all(file, name, start, start + 256), None)) is None:
        return None
    tag, bitmap = (_number(file, position + header + at, 4) for at in (0, 4))
    if tag == _CHANNEL_BITMAP:
        return speakers_of(bitmap.bit_count(), bitmap)
    return tuple(_LAYOUT_TAGS[tag >> 16].split()) if tag >> 16 in _LAYOUT_TAGS else None


def sized_layout(file: IO[bytes], container: str | None, end: int) -> ByteLayout:
    """Return one part, which ends where the container says so, or where another one begins."""
    start, stop = without_tags(file, 0, end)
    stated = _ENDS[container](file, start, end) if container in _ENDS else None
    layout = ByteLayout()
    if stated is None and container and container not in _JOINABLE:
        signature = b"".join(b"\\x%02x" % byte for byte in read_at(file, start, 12))
        stated = next(find_all(file, signature, start + 12, stop), None)
    if stated is not None and stated > end:
        layout.cut = f"its header promises {stated:,} bytes and {end:,} are there"
    elif stated is not None:
        layout.add_rest(file, stated, end)
        stop = stated
    layout.parts.append(Part(start, stop))
    if container in ("aiff", "caf"):
        layout.speakers = _core_audio_speakers(file, container, start)
    return layout
