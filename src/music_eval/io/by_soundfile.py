"""Decoding one part of a file with libsndfile."""

from __future__ import annotations

import io
import os
from typing import IO, Any

from music_eval.core.extras import require
from music_eval.io.containers.layout import Part, read_at
from music_eval.io.containers.xiph import FLAC_LENGTH_BYTES, has_intact_pages
from music_eval.io.decoded import Decoded, SampleLayout
from music_eval.io.pcm import Encoding
from music_eval.io.stream import speakers_of

CONTAINERS = ("flac", "ogg", "mp3", "aiff", "caf", "au", "wav")
_BLOCK_FRAMES, _BUFFER_BYTES = 1 << 15, 1 << 16
_PCM_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
# libsndfile ends an MP3 at its size over the first frame's. Frames differ at most 20 times in size.
_MPEG_SIZE_FACTOR = 32
_UNKNOWN_FRAMES = 1 << 60
# Encoders misstate an intact Ogg stream's length by a few packets, at its start or its end.
_OGG_SLACK_SECONDS = 0.25
# Vorbis and Opus order their channels otherwise than WAVE, and libsndfile keeps that order.
_OGG_SPEAKERS = {
    3: "FL FC FR",
    5: "FL FC FR BL BR",
    6: "FL FC FR BL BR LFE",
    7: "FL FC FR SL SR BC LFE",
    8: "FL FC FR SL SR BL BR LFE",
}


class _Window(io.RawIOBase):
    """A part as a file of its own. It may begin with other bytes, and go on with zeros."""

    def __init__(self, file: IO[bytes], part: Part, head: bytes = b"", factor: int = 1) -> None:
        self.file, self.part, self._head = file, part, head
        self._real = part.stop - part.start
        self._size, self._position = self._real * factor, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        at = self._position
        size = max(0, min(len(buffer), self._size - at))
        data = self._head[at : at + size]
        if (real := min(size, self._real - at) - len(data)) > 0:
            self.file.seek(self.part.start + at + len(data))
            data += self.file.read(real)
        self._position += size
        buffer[:size] = data.ljust(size, b"\0")
        return size


def _without_flac_length(file: IO[bytes], part: Part) -> bytes:
    head = bytearray(read_at(file, part.start, FLAC_LENGTH_BYTES.stop))
    head[FLAC_LENGTH_BYTES] = bytes([head[FLAC_LENGTH_BYTES.start] & 0xF0, 0, 0, 0, 0])
    return bytes(head)


def _decode(window: _Window, container: str, most: int | None, decoded: Decoded) -> str | None:
    """Append a window's samples, and return what went wrong after the first of them."""
    soundfile = require("soundfile", "audio", f"{container.upper()} audio")

    class Sequential(soundfile.SoundFile):  # type: ignore[name-defined,misc]
        def seekable(self) -> bool:
            # soundfile seeks after each read, which restarts an MP3 decoder and leaves clicks.
            return False

    # An MP3 decoder reads a few bytes at a time.
    with Sequential(io.BufferedReader(window, _BUFFER_BYTES)) as sound:
        bits = _PCM_BITS.get(sound.subtype)
        stored = Encoding("float", 8 if bits == 32 or sound.subtype == "DOUBLE" else 4)
        order = _OGG_SPEAKERS.get(sound.channels) if container == "ogg" else None
        speakers = tuple(order.split()) if order else speakers_of(sound.channels)
        original = Encoding("pcm", bits // 8) if bits else stored
        decoded.begin(SampleLayout(sound.samplerate, speakers, stored, original))
        before, frames, wanted = decoded.frames, 0, most or _UNKNOWN_FRAMES
        first = decoded.excerpt[0] * sound.samplerate if decoded.excerpt else 0
        stated = window.part.frames or (0 if window.part.endless else sound.frames)
        if 0 < first < stated < _UNKNOWN_FRAMES and not decoded.frames:
            frames = sound.seek(first)
            decoded.pass_over(frames)
        try:
            while frames < wanted:
                if decoded.has_excerpt:
                    return None
                block: Any = sound.read(
                    min(_BLOCK_FRAMES, wanted - frames), stored.exact_dtype.name
                )
                if not len(block):
                    break
                decoded.write(block.data)
                frames += len(block)
        except soundfile.SoundFileError as error:
            if not frames and container != "flac":
                raise
            # It stops at uneven time stamps, which ffmpeg writes into whole streams and reads well.
            if sound.subtype == "OPUS" and has_intact_pages(window.file, window.part):
                decoded.rewind(before)
                raise
            return f"decoding stops there ({error})"
        if container == "ogg" and frames < sound.frames < _UNKNOWN_FRAMES:
            is_slight = sound.frames - frames <= _OGG_SLACK_SECONDS * sound.samplerate
            if not (is_slight and has_intact_pages(window.file, window.part)):
                return f"its pages promise {sound.frames} frames and {frames} decode"
    return None


def decode_part(file: IO[bytes], part: Part, container: str, decoded: Decoded) -> bool:
    """Append a part's samples; return False if bytes of it were left over.

    Raises RuntimeError if libsndfile cannot read it at all.
    """
    before, whole = decoded.frames, True
    if part.endless and container == "mp3":
        damage = _decode(_Window(file, part, factor=_MPEG_SIZE_FACTOR), "mp3", part.frames, decoded)
    elif part.endless:
        damage = _decode(
            _Window(file, part, _without_flac_length(file, part)), "flac", None, decoded
        )
        if damage and part.frames:  # perhaps only what follows the last frame is wrong
            decoded.rewind(before)
            damage = _decode(_Window(file, part), "flac", part.frames, decoded)
            whole = bool(damage) or not read_at(file, part.stop - 8, 8).strip(b"\0")
    else:
        damage = _decode(_Window(file, part), container, None, decoded)
    decoded.damage = decoded.damage or damage
    return whole
