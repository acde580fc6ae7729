"""What a container's structure says of its bytes, before any of them is decoded."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from music_eval.core.evidence import Finding, Severity

# Writers pad a file to a block with zeros. More than a block may be silence or a lost download.
_MOST_PADDING_BYTES = 4096
# Fewer stray bytes than this hold a few milliseconds at most.
_FEW_BYTES = 64
_SEARCH_BYTES = 1 << 20


@dataclass(frozen=True)
class Part:
    """Bytes [start, stop) that decode by themselves.

    Attributes
    ----------
    frames : how many they must give; None if the container does not say
    endless : they state no length, so a decoder must not be allowed to guess one
    """

    start: int
    stop: int
    frames: int | None = None
    endless: bool = False


@dataclass
class ByteLayout:
    """A file's parts, how it shows that it was cut, and the ranges that are nothing we know."""

    parts: list[Part] = field(default_factory=list)
    cut: str | None = None
    unread: list[tuple[int, int]] = field(default_factory=list)
    speakers: tuple[str, ...] | None = None
    other_tracks: int = 0

    def add_rest(self, file: IO[bytes], start: int, stop: int) -> None:
        """Count a range as unread, unless it is tags or padding."""
        start, stop = without_tags(file, start, stop)
        is_small = stop - start <= _MOST_PADDING_BYTES
        if start < stop and not (is_small and not read_at(file, start, stop - start).strip(b"\0")):
            self.unread.append((start, stop))


def read_at(file: IO[bytes], position: int, size: int) -> bytes:
    file.seek(max(position, 0))
    return file.read(size)


def find_all(file: IO[bytes], pattern: bytes, start: int, stop: int) -> Iterator[int]:
    """Yield the positions at which a pattern of at most 64 bytes begins."""
    expression = re.compile(pattern, re.DOTALL)
    size = 1 << 12  # what is sought is usually near, so the reads start small
    while start < stop:
        block = read_at(file, start, min(size + 64, stop - start))
        yield from (start + m.start() for m in expression.finditer(block) if m.start() < size)
        start, size = start + size, min(2 * size, _SEARCH_BYTES)


def _id3_frames_size(file: IO[bytes], start: int, version: int) -> int:
    """Add up a tag's frames. Written to a pipe, one with a picture never gets its own size."""
    position, bits = start, 7 if version == 4 else 8
    while re.fullmatch(rb"[A-Z][A-Z0-9]{3}.{6}", head := read_at(file, position, 10), re.DOTALL):
        position += 10 + sum(byte << bits * (3 - i) for i, byte in enumerate(head[4:8]))
    return position - start


def tag_size(file: IO[bytes], position: int) -> int:
    """Return the size of the ID3 or APE tag that begins at a position; 0 if none does."""
    head = read_at(file, position, 32)
    if re.match(rb"ID3[\x02-\x04]..[\0-\x7f]{4}", head, re.DOTALL):
        size = sum(byte << 7 * (3 - i) for i, byte in enumerate(head[6:10]))
        size = size or _id3_frames_size(file, position + 10, head[3])
        return size + (20 if head[5] & 0x10 else 10)
    if head.startswith(b"APETAGEX") and len(head) == 32:
        size, _, flags = struct.unpack_from("<III", head, 12)
        return 32 + (size if flags & 1 << 29 else 0)
    if head.startswith(b"TAG+") and read_at(file, position + 227, 3) == b"TAG":
        return 227
    return 128 if head.startswith(b"TAG") else 0


def _closing_tag_size(file: IO[bytes], stop: int) -> int:
    tail = read_at(file, stop - 227, min(stop, 227))
    if tail[-32:].startswith(b"APETAGEX"):
        size, _, flags = struct.unpack_from("<III", tail[-32:], 12)
        return max(size, 32) + (32 if flags & 1 << 31 else 0)
    if lyrics := re.search(rb"(\d{6})LYRICS200\Z", tail):
        return int(lyrics[1]) + 15
    if len(tail) >= 128 and tail[-128:].startswith(b"TAG"):
        return 355 if read_at(file, stop - 355, 4) == b"TAG+" else 128
    return 0


def before_closing_tags(file: IO[bytes], start: int, stop: int) -> int:
    """Return where a range ends without the ID3v1, APE and Lyrics3 tags at its end."""
    while 0 < (size := _closing_tag_size(file, stop)) <= stop - start:
        stop -= size
    return stop


def without_tags(file: IO[bytes], start: int, stop: int) -> tuple[int, int]:
    """Return a range without the tags at either end."""
    while start < stop and 0 < (size := tag_size(file, start)) <= stop - start:
        start += size
    return start, before_closing_tags(file, start, stop)


def unread_bytes(ranges: list[tuple[int, int]], seconds: float) -> Finding:
    """Return the finding about bytes that are neither decoded nor known metadata."""
    count = sum(stop - start for start, stop in ranges)
    severity: Severity = "warning" if count < _FEW_BYTES else "failure"
    at = f"at offset {ranges[0][0]:,}"
    which = f"1 byte, {at}, is" if count == 1 else f"{count:,} bytes, the first {at}, are"
    message = (
        f"{which} no part of the "
        f"{seconds:.3f} s that were measured: files were joined, a header is wrong or data is "
        "damaged; write the audio again as one file"
    )
    return Finding("unread_bytes", severity, message)
