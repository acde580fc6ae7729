"""WAVE files: RIFF, RIFX, RF64 and Wave64, including those that a streaming server leaves."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from music_eval.core.errors import InputError
from music_eval.core.evidence import Finding
from music_eval.core.files import atomic_open
from music_eval.core.text import StrPath
from music_eval.io.containers.layout import (
    ByteLayout,
    Part,
    before_closing_tags,
    find_all,
    read_at,
    unread_bytes,
)
from music_eval.io.containers.mpeg import mpeg_layout
from music_eval.io.containers.sized import SMALLEST_PLACEHOLDER
from music_eval.io.pcm import Encoding, SampleFormat, check_layout
from music_eval.io.stream import SampleStream, speakers_of, truncation

_FORMATS: dict[int, SampleFormat] = {1: "pcm", 3: "float", 6: "alaw", 7: "ulaw"}
_WIDTHS = {"pcm": range(1, 9), "float": (4, 8), "alaw": (1,), "ulaw": (1,)}
_EXTENSIBLE = 0xFFFE
_MOST_CHUNKS = 10_000
_CHUNK_HEADER_BYTES = 8
_MPEG_TAGS = (0x50, 0x55)
_AUDIO_CHUNKS = (b"data", b"RIFF", b"RIFX", b"RF64", b"BW64", b"riff")
_TAG_CHUNKS = (b"LIST", b"id3 ", b"ID3 ")
_TAG_SLACK_BYTES = 4096


class CompressedWave(InputError):
    """A WAVE file whose codec needs a decoder."""


@dataclass(frozen=True)
class _Chunk:
    name: bytes
    start: int
    size: int


def is_wave(head: bytes) -> bool:
    """Return whether a file's first bytes are those of a WAVE file, even a cut one."""
    if head[:4] == b"riff":
        return head[4:6] == b"\x2e\x91"
    return head[:4] in (b"RIFF", b"RIFX", b"RF64", b"BW64") and b"WAVE".startswith(head[8:12])


def _chunks(file: IO[bytes], position: int, order: str, wide: bool) -> Iterator[_Chunk]:
    header = struct.Struct("<4s12xQ" if wide else f"{order}4sI")
    end = file.seek(0, os.SEEK_END)
    for _ in range(_MOST_CHUNKS):
        if position + header.size > end:
            return
        file.seek(position)
        name, size = header.unpack(file.read(header.size))
        size = max(0, size - header.size) if wide else size
        yield _Chunk(name, position + header.size, size)
        position += header.size + size + -size % (8 if wide else 2)


def _parse_format(body: bytes, order: Literal["<", ">"]) -> tuple[Encoding, int, tuple[str, ...]]:
    if len(body) < 16:
        raise InputError("the WAVE format chunk is cut")
    tag, channels, sample_rate, _, frame_bytes, bits = struct.unpack_from(f"{order}HHIIHH", body)
    mask = 0
    if tag == _EXTENSIBLE:
        if len(body) < 28:
            raise InputError("the extensible WAVE format chunk is cut")
        valid_bits, mask, tag = struct.unpack_from(f"{order}HII", body, 18)
        tag, bits = tag & 0xFFFF or tag >> 16, valid_bits or bits
    check_layout(sample_rate, channels)
    if tag not in _FORMATS:
        raise CompressedWave(f"WAVE with compressed codec 0x{tag:04X}")
    width, uneven = divmod(frame_bytes, channels)
    if uneven or width not in _WIDTHS[_FORMATS[tag]] or bits > 8 * width:
        raise InputError(
            f"the WAVE header is inconsistent: frames of {frame_bytes} bytes cannot hold "
            f"{channels}-channel {bits}-bit {_FORMATS[tag]}"
        )
    return Encoding(_FORMATS[tag], width, bits, order), sample_rate, speakers_of(channels, mask)


def _only_chunks_follow(file: IO[bytes], data: _Chunk, end: int, order: str, wide: bool) -> bool:
    """Tell tags after an empty data chunk from samples whose size was never filled in."""
    first = next(_chunks(file, data.start, order, wide), None)
    return _is_metadata(first, end) if first else end == data.start


def _after_chunks(file: IO[bytes], position: int, end: int, order: str, wide: bool) -> int:
    """Return where the chunks of metadata that follow the samples end."""
    for _ in range(_MOST_CHUNKS):
        starts = dict.fromkeys((position + -position % (8 if wide else 2), position))
        following = (next(_chunks(file, start, order, wide), None) for start in starts)
        chunk = next((chunk for chunk in following if chunk and _is_metadata(chunk, end)), None)
        if chunk is None:
            break
        position = min(chunk.start + chunk.size, end)
    return position


def _is_metadata(chunk: _Chunk, end: int) -> bool:
    if chunk.name in _TAG_CHUNKS:  # taggers get their sizes wrong
        return chunk.start + chunk.size <= end + _TAG_SLACK_BYTES
    is_name = all(32 <= byte < 127 for byte in chunk.name) and chunk.name not in _AUDIO_CHUNKS
    return is_name and chunk.start + chunk.size <= end


def _is_misplaced_size(rest: bytes, end: int, order: str) -> bool:
    """Return whether all that follows the last chunk are the header's one or two sizes.

    A writer seeks back to fill them in, and a file that can only be appended to takes them at
    its end.
    """
    rest = rest[len(rest) % 2 :]  # an odd chunk's padding
    if len(rest) not in (4, 8):
        return False
    sizes = struct.unpack(f"{order}{len(rest) // 4}I", rest)
    return any(0 <= end - _CHUNK_HEADER_BYTES - size <= len(rest) + 1 for size in sizes)


@dataclass(frozen=True)
class _Wave:
    """A file's format chunk and its data, which `layout` accounts for as one part."""

    format: bytes
    order: Literal["<", ">"]
    wide: bool
    claimed: int
    streamed: bool
    layout: ByteLayout


def _locate(file: IO[bytes]) -> _Wave:
    end = file.seek(0, os.SEEK_END)
    magic = read_at(file, 0, 4)
    order: Literal["<", ">"] = ">" if magic == b"RIFX" else "<"
    wide = magic == b"riff"
    found: dict[bytes, _Chunk] = {}
    for chunk in _chunks(file, 40 if wide else 12, order, wide):
        found.setdefault(chunk.name, chunk)
        if b"fmt " in found and b"data" in found:
            break

    def body(name: bytes) -> bytes:
        return read_at(file, found[name].start, min(found[name].size, 40))

    for name, word in ((b"fmt ", "format"), (b"data", "data")):
        if name not in found:
            raise InputError(
                f"the WAVE file has no {word} chunk in its {end} bytes; it is cut or damaged"
            )
    data = found[b"data"]
    claimed, present = data.size, end - data.start
    has_long_size = claimed == 0xFFFFFFFF and b"ds64" in found and len(body(b"ds64")) >= 16
    if has_long_size:
        claimed = struct.unpack_from("<Q", body(b"ds64"), 8)[0]
    if claimed == 0:
        streamed = not _only_chunks_follow(file, data, end, order, wide)
    elif wide or has_long_size:
        streamed = claimed >= 1 << 62
    else:
        streamed = claimed >= SMALLEST_PLACEHOLDER and (claimed > present or claimed == 0xFFFFFFFF)
    stop = min(data.start + claimed, end)
    if streamed:  # nothing but a second header shows where a stream ends and another was appended
        stop = before_closing_tags(file, data.start, end)
        header = rb"riff\x2e\x91\xcf\x11\xa5\xd6" if wide else re.escape(magic) + b"....WAVE"
        stop = next(find_all(file, header, data.start, stop), stop)
    layout = ByteLayout([Part(data.start, stop)])
    rest = _after_chunks(file, stop, end, order, wide)
    if not _is_misplaced_size(read_at(file, rest, _CHUNK_HEADER_BYTES + 2), end, order):
        layout.add_rest(file, rest, end)
    if not streamed and claimed > present:
        layout.cut = f"its header promises {claimed:,} bytes of samples and {present:,} are there"
    return _Wave(body(b"fmt "), order, wide, claimed, streamed, layout)


def compressed_layout(file: IO[bytes]) -> tuple[ByteLayout, str]:
    """Return the layout of a WAVE file that needs a decoder, and the format of its parts."""
    wave = _locate(file)
    layout, data = wave.layout, wave.layout.parts[0]
    if struct.unpack_from(f"{wave.order}H", wave.format)[0] in _MPEG_TAGS:
        inner = mpeg_layout(file, data.start, data.stop)
        return ByteLayout(inner.parts, layout.cut or inner.cut, inner.unread + layout.unread), "mp3"
    return ByteLayout([Part(0, data.stop)], layout.cut, layout.unread), "wav"


def read_wave(file: IO[bytes]) -> SampleStream:
    """Locate the samples of an open WAVE file. No size in the header is trusted."""
    wave = _locate(file)
    encoding, sample_rate, speakers = _parse_format(wave.format, wave.order)
    data, frame_bytes = wave.layout.parts[0], encoding.width_bytes * len(speakers)
    frames, loose_bytes = divmod(data.stop - data.start, frame_bytes)
    check_layout(sample_rate, len(speakers), frames)
    findings = []
    if wave.streamed:
        message = (
            f"the header claims {wave.claimed} bytes of samples, as a stream's does; read to the "
            "end of the file. Some players will misread it"
        )
        findings.append(Finding("streamed_header", "warning", message))
    if wave.layout.cut:
        promise = f"its header promises {wave.claimed // frame_bytes} frames and {frames} are there"
        findings.append(truncation(frames, sample_rate, promise))
    elif loose_bytes > (frames * frame_bytes) % 2 and not wave.wide:  # one byte may be padding
        findings.append(truncation(frames, sample_rate, "it ends inside a frame"))
    if wave.layout.unread:
        findings.append(unread_bytes(wave.layout.unread, frames / sample_rate))
    return SampleStream(
        file, data.start, frames, sample_rate, speakers, encoding, encoding, "wav", tuple(findings)
    )


def wave_header(frames: int, channels: int, sample_rate: int, *, floats: bool = False) -> bytes:
    """Return the 44-byte header of 16-bit or 32-bit float WAVE data, with no tags."""
    width = 4 if floats else 2
    size = min(frames * channels * width, 0xFFFFFFFF)
    return struct.pack(
        "<4sI4s4sIHHIIHH4sI",
        *(b"RIFF", min(36 + size, 0xFFFFFFFF), b"WAVE", b"fmt ", 16, 3 if floats else 1, channels),
        *(sample_rate, sample_rate * channels * width, channels * width, 8 * width, b"data", size),
    )


def wave_data(samples: ArrayLike, *, floats: bool = False) -> bytes:
    """Return (frames, channels) as sample bytes; 16-bit values are clamped and rounded to even."""
    if floats:
        return np.asarray(samples, "<f4").tobytes()
    return np.rint(np.clip(np.asarray(samples) * 32768.0, -32768, 32767)).astype("<i2").tobytes()


def write_wave_blocks(
    path: StrPath, blocks: Iterable[Any], sample_rate: int, channels: int, *, floats: bool = False
) -> None:
    """Write blocks of shape (frames, channels) atomically as one WAVE file."""
    with atomic_open(path, binary=True) as file:
        file.write(wave_header(0, channels, sample_rate))
        frames = 0
        for block in blocks:
            file.write(wave_data(block, floats=floats))
            frames += len(block)
        file.seek(0)
        file.write(wave_header(frames, channels, sample_rate, floats=floats))


def write_wave(
    path: StrPath, samples: ArrayLike, sample_rate: int, *, floats: bool = False
) -> None:
    """Write (frames,) or (frames, channels) at full scale 1.0 as 16-bit or float WAVE."""
    array = np.asarray(samples)
    channels = 1 if array.ndim == 1 else array.shape[1]
    write_wave_blocks(path, [array], sample_rate, channels, floats=floats)
