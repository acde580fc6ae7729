"""Ogg and FLAC, either of which may hold several streams end to end."""

from __future__ import annotations

import re
import struct
import zlib
from itertools import pairwise
from typing import IO

from music_eval.io.containers.layout import (
    ByteLayout,
    Part,
    find_all,
    read_at,
    tag_size,
    without_tags,
)
from music_eval.io.stream import speakers_of

_FIRST_PAGE, _LAST_PAGE = 2, 4
_PAGE_HEADER = struct.Struct("<5sB8xII4xB")
_CHECKSUM = slice(22, 26)
_MIRRORED = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))
_AUDIO_CODECS = (b"\x01vorbis", b"OpusHead", b"\x7fFLAC", b"Speex   ")
_FLAC_START = rb"fLaC[\0\x80]\0\0\x22"
# The low 36 bits of these bytes, counted from "fLaC", hold the number of frames.
FLAC_LENGTH_BYTES = slice(21, 26)
_COMMENT_BLOCK = 4


def _page_size(head: bytes) -> int:
    segments = head[_PAGE_HEADER.size - 1]
    return _PAGE_HEADER.size + segments + sum(head[_PAGE_HEADER.size :][:segments])


def ogg_layout(file: IO[bytes], start: int, stop: int) -> ByteLayout:
    """Return a part for each link of a chain."""
    layout, position = ByteLayout(), start
    link_start, link_stop, in_first_pages = start, start, True
    tracks = 0
    expected: dict[int, int] = {}  # each open stream's next page number

    def close_link() -> None:
        if expected:
            layout.cut = "its last page is incomplete or lacks the end-of-stream mark"
        layout.parts.append(Part(link_start, link_stop))
        expected.clear()

    while position < stop:
        head = read_at(file, position, _PAGE_HEADER.size + 255)
        if not head.startswith(b"OggS\0") or len(head) < _PAGE_HEADER.size:
            after_tag = position + max(1, tag_size(file, position))
            resumes = next(find_all(file, rb"OggS\0", after_tag, stop), stop)
            layout.add_rest(file, position, resumes)
            position = resumes
            continue
        _, flags, serial, number, segments = _PAGE_HEADER.unpack_from(head)
        size = _page_size(head)
        if position + size > stop:
            expected[serial] = number
            break
        if flags & _FIRST_PAGE and not in_first_pages:
            close_link()
            link_start, tracks = position, 0
        in_first_pages = bool(flags & _FIRST_PAGE)
        packet = position + _PAGE_HEADER.size + segments
        if in_first_pages and read_at(file, packet, 8).startswith(_AUDIO_CODECS):
            layout.other_tracks = max(layout.other_tracks, tracks)
            tracks += 1
        if expected.get(serial, number) != number:
            layout.cut = f"page {expected[serial]} of its stream is missing"
        expected[serial] = number + 1
        if flags & _LAST_PAGE:
            del expected[serial]
        link_stop = position = position + size
    close_link()
    return layout


def _page_checksum(page: bytes) -> bytes:
    """Ogg's CRC is zlib's with the bits in the other order, and with nothing inverted."""
    blank = page[: _CHECKSUM.start] + bytes(4) + page[_CHECKSUM.stop :]
    mirrored = zlib.crc32(blank.translate(_MIRRORED), 0xFFFFFFFF) ^ 0xFFFFFFFF
    return mirrored.to_bytes(4, "big").translate(_MIRRORED)


def has_intact_pages(file: IO[bytes], part: Part) -> bool:
    """Return whether a link is nothing but pages whose checksums hold."""
    position = part.start
    while position < part.stop:
        head = read_at(file, position, _PAGE_HEADER.size + 255).ljust(_PAGE_HEADER.size, b"\0")
        page = read_at(file, position, _page_size(head))
        if not page.startswith(b"OggS") or page[_CHECKSUM] != _page_checksum(page):
            return False
        position += len(page)
    return True


def _flac_speakers(file: IO[bytes], start: int, stop: int) -> tuple[str, ...] | None:
    """Return the positions that a comment gives in place of the usual ones."""
    channels = (read_at(file, start + 20, 1)[0] >> 1 & 7) + 1
    position = start + 4
    while position + 4 < stop:
        kind, size = divmod(int.from_bytes(read_at(file, position, 4), "big"), 1 << 24)
        if kind & 0x7F == _COMMENT_BLOCK:
            mask = rb"WAVEFORMATEXTENSIBLE_CHANNEL_MASK=0x([0-9a-f]{1,8})"
            comments = read_at(file, position + 4, size)
            if found := re.search(b"(....)" + mask, comments, re.IGNORECASE | re.DOTALL):
                # The comment's own length says where the digits end.
                digits = int.from_bytes(found[1], "little") - (found.start(2) - found.end(1))
                return speakers_of(channels, int(found[2][: max(digits, 1)], 16))
        if kind & 0x80:
            break
        position += 4 + size
    return None


def flac_layout(file: IO[bytes], start: int, stop: int) -> ByteLayout:
    """Return a part for each stream, with the frames that its header promises."""
    start = without_tags(file, start, stop)[0]
    starts = [at for at in find_all(file, _FLAC_START, start, stop) if at + 42 <= stop]
    if not starts:
        return ByteLayout([Part(start, stop)])
    layout = ByteLayout(speakers=_flac_speakers(file, starts[0], stop))
    for first, last in pairwise([*starts, stop]):
        length = int.from_bytes(read_at(file, first, 26)[FLAC_LENGTH_BYTES], "big") & (1 << 36) - 1
        layout.parts.append(Part(*without_tags(file, first, last), length or None, endless=True))
    return layout
