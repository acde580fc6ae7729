"""WAVE files: RIFF, RIFX, RF64 and Wave64, including those that a streaming server leaves."""

from __future__ import annotations

import os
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
from music_eval.formats.pcm import Encoding, SampleFormat, check_layout
from music_eval.formats.stream import SampleStream, speakers_of, truncation

_FORMATS: dict[int, SampleFormat] = {1: "pcm", 3: "float", 6: "alaw", 7: "ulaw"}
_WIDTHS = {"pcm": range(1, 9), "float": (4, 8), "alaw": (1,), "ulaw": (1,)}
_EXTENSIBLE = 0xFFFE
_MOST_CHUNKS = 10_000
# A writer that cannot seek back claims about 2 GB or more (or nothing) for the data.
_SMALLEST_PLACEHOLDER = 2_000_000_000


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
            f"the WAVE header is inconsistent: {channels} channel(s) of {bits}-bit "
            f"{_FORMATS[tag]} in frames of {frame_bytes} bytes"
        )
    return Encoding(_FORMATS[tag], width, bits, order), sample_rate, speakers_of(channels, mask)


def _only_chunks_follow(file: IO[bytes], data: _Chunk, end: int, order: str, wide: bool) -> bool:
    """Tell tags after an empty data chunk from samples whose size was never filled in."""
    first = next(_chunks(file, data.start, order, wide), None)
    if first is None:
        return end == data.start
    return all(32 <= byte < 127 for byte in first.name) and first.start + first.size <= end


def read_wave(file: IO[bytes]) -> SampleStream:
    """Locate the samples of an open WAVE file. No size in the header is trusted."""
    end = file.seek(0, os.SEEK_END)
    file.seek(0)
    magic = file.read(4)
    order: Literal["<", ">"] = ">" if magic == b"RIFX" else "<"
    wide = magic == b"riff"
    found: dict[bytes, _Chunk] = {}
    for chunk in _chunks(file, 40 if wide else 12, order, wide):
        found.setdefault(chunk.name, chunk)
        if b"fmt " in found and b"data" in found:
            break

    def body(name: bytes) -> bytes:
        file.seek(found[name].start)
        return file.read(min(found[name].size, 40))

    if b"fmt " not in found:
        raise InputError(
            f"the WAVE file has no format chunk in its {end} bytes; it is cut or damaged"
        )
    encoding, sample_rate, speakers = _parse_format(body(b"fmt "), order)
    if b"data" not in found:
        raise InputError(
            f"the WAVE file has no data chunk in its {end} bytes; it is cut or damaged"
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
        streamed = claimed >= _SMALLEST_PLACEHOLDER and (claimed > present or claimed == 0xFFFFFFFF)

    frame_bytes = encoding.width_bytes * len(speakers)
    frames, loose_bytes = divmod(present if streamed else min(claimed, present), frame_bytes)
    check_layout(sample_rate, len(speakers), frames)
    findings = []
    if streamed:
        message = (
            f"the header claims {claimed} bytes of samples, as a stream's does; read to the end "
            "of the file. Some players will misread it"
        )
        findings.append(Finding("streamed_header", "warning", message))
    if not streamed and claimed > present:
        promise = f"its header promises {claimed // frame_bytes} frames and {frames} are there"
        findings.append(truncation(frames, sample_rate, promise))
    elif loose_bytes > (frames * frame_bytes) % 2 and not wide:  # one byte may be RIFF padding
        findings.append(truncation(frames, sample_rate, "it ends inside a frame"))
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
