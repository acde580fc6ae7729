"""MPEG audio (MP3 and MP2), frame by frame. Only a count of frames tells its true length."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from functools import lru_cache
from typing import IO

from music_eval.io.containers.layout import (
    ByteLayout,
    Part,
    before_closing_tags,
    find_all,
    read_at,
    tag_size,
)

# In kbit/s from index 1, by (MPEG-1 or later, layer): ISO/IEC 11172-3 and 13818-3.
_LOW_RATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_BIT_RATES = {
    (True, 1): tuple(range(32, 449, 32)),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): _LOW_RATES,
    (False, 3): _LOW_RATES,
}
_RATE_DIVISORS = {3: 1, 2: 2, 0: 4}
_FRAMES_TO_TRUST = 3  # a sync word turns up by chance, but not three that chain
_SYNC = rb"\xff(?=[\xe2-\xff])"


@dataclass(frozen=True)
class _Frame:
    size: int
    samples: int
    format: tuple[int, int, bool]  # rate, layer, mono
    side_bytes: int


@lru_cache(maxsize=1024)
def _frame(header: bytes) -> _Frame | None:
    if len(header) < 4 or header[0] != 0xFF or header[1] < 0xE0:
        return None
    version, layer = header[1] >> 3 & 3, 4 - (header[1] >> 1 & 3)
    bit_index, rate_index, padded = header[2] >> 4, header[2] >> 2 & 3, header[2] >> 1 & 1
    if version == 1 or layer == 4 or bit_index in (0, 15) or rate_index == 3:
        return None
    is_first, mono = version == 3, header[3] >> 6 == 3
    rate = (44_100, 48_000, 32_000)[rate_index] // _RATE_DIVISORS[version]
    samples = 384 if layer == 1 else 1152 if is_first or layer == 2 else 576
    slot = 4 if layer == 1 else 1
    slots = samples * 125 * _BIT_RATES[is_first, layer][bit_index - 1] // (rate * slot)
    side = (17 if mono else 32) if is_first else (9 if mono else 17)
    return _Frame((slots + padded) * slot, samples, (rate, layer, mono), side)


def _starts_stream(file: IO[bytes], position: int, stop: int) -> bool:
    formats = set()
    for _ in range(_FRAMES_TO_TRUST):
        if (frame := _frame(read_at(file, position, 4))) is None:
            return False
        formats.add(frame.format)
        position += frame.size
        if position == stop:
            break
    return len(formats) == 1


def _stated_frames(content: bytes, frame: _Frame) -> tuple[int, bool] | None:
    """For a header frame, return its count of frames (0 if none), and whether decoders read it."""
    at = 4 + frame.side_bytes
    if content[at : at + 4] in (b"Xing", b"Info") and len(content) >= at + 12:
        flags, count = struct.unpack_from(">II", content, at + 4)
        return count if flags & 1 else 0, True
    if content[36:40] == b"VBRI" and len(content) >= 54:
        return int.from_bytes(content[50:54], "big"), False
    return None


def _add_stream(file: IO[bytes], start: int, stop: int, layout: ByteLayout) -> int:
    """Add the frames of one format that follow one another from `start`; return their end."""
    content = read_at(file, start, 64)
    first = _frame(content[:4])
    assert first is not None
    header = _stated_frames(content, first)
    audio_start = position = start + (first.size if header else 0)
    count = 0
    while position < stop and (frame := _frame((content := read_at(file, position, 64))[:4])):
        if frame.format != first.format or _stated_frames(content, frame):
            break
        if position + frame.size > stop:
            layout.cut, stop = "it ends inside a frame", position
            break
        position, count = position + frame.size, count + 1
    stated, is_read = header or (0, False)
    if count + 1 < stated:  # some encoders count the header frame too
        layout.cut = f"its header promises {stated} MPEG frames and {count} are there"
    if count and is_read and count <= stated:
        layout.parts.append(Part(start, position))
    elif count:
        layout.parts.append(Part(audio_start, position, count * first.samples, endless=True))
    return position


def mpeg_layout(file: IO[bytes], start: int, end: int) -> ByteLayout:
    """Return a part for each stream in a range. Tags may stand before, between and after them."""
    layout, position = ByteLayout(), start
    stop = before_closing_tags(file, start, end)
    while position < stop:
        if size := tag_size(file, position):
            position += size
        elif _starts_stream(file, position, stop):
            position = _add_stream(file, position, stop, layout)
            if (frame := _frame(read_at(file, position, 4))) and position + frame.size > stop:
                break
        else:
            found = find_all(file, _SYNC, position + 1, stop)
            resumes = next((at for at in found if _starts_stream(file, at, stop)), stop)
            is_lead_in = not layout.parts and not any(find_all(file, rb"[^\0]", position, resumes))
            if not is_lead_in:
                layout.add_rest(file, position, resumes)
            position = resumes
    # A free bit rate gives frames no stated size, and only the decoder can find them.
    return layout if layout.parts else ByteLayout([Part(start, end)], layout.cut)
