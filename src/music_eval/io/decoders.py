"""Compressed audio, decoded once, part by part, with a finding for whatever was not."""

from __future__ import annotations

import contextlib
import importlib.util
import os
import shutil
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import IO

from music_eval.core.errors import InputError, MissingExtraError
from music_eval.core.evidence import Finding
from music_eval.core.extras import install_hint, is_installed, package_version
from music_eval.core.files import file_sha256
from music_eval.io import by_ffmpeg, by_soundfile
from music_eval.io.containers.layout import ByteLayout, Part, unread_bytes
from music_eval.io.containers.recognition import NAMED_CONTAINERS
from music_eval.io.decoded import Decoded, OtherLayout
from music_eval.io.stream import SampleStream, truncation

_MOST_PARTS = 10_000
_source_sha256 = lru_cache(file_sha256)


def missing_decoder(container: str | None) -> str | None:
    """Return what must be installed to read a known container; None if nothing must."""
    is_simple = container in by_soundfile.CONTAINERS
    if container is None or (is_simple and is_installed("soundfile")) or shutil.which("ffmpeg"):
        return None
    remedy = install_hint("audio") if is_simple else "put ffmpeg on PATH"
    return f"{container.upper()} audio needs a decoder: {remedy}"


def installed_decoders() -> str:
    """Return text that changes whenever a decoder comes, goes or is replaced."""
    spec = importlib.util.find_spec("soundfile") if is_installed("soundfile") else None
    soundfile = spec and spec.origin and _source_sha256(spec.origin)[:16]
    status = os.stat(ffmpeg) if (ffmpeg := shutil.which("ffmpeg")) else None
    return f"soundfile {soundfile}; ffmpeg {status and (status.st_size, status.st_mtime_ns)}"


def decoder_name(container: str) -> str:
    """Return the decoder that a container goes to, with its version; "" if there is none."""
    if container in by_soundfile.CONTAINERS and is_installed("soundfile"):
        return _soundfile_name()
    ffmpeg = shutil.which("ffmpeg")
    return by_ffmpeg.version(ffmpeg) if ffmpeg else ""


@cache
def _soundfile_name() -> str:
    return f"soundfile {package_version('soundfile')}"


def _decode_part(path: Path, file: IO[bytes], part: Part, codec: str | None, to: Decoded) -> bool:
    """Return False if bytes of the part were left over."""
    fault = missing_decoder(codec) or (
        "is not audio in a known format (WAV, FLAC, Ogg, MP3, AIFF; with ffmpeg on PATH, others)"
    )
    ffmpeg, before = shutil.which("ffmpeg"), to.frames
    if codec and codec in by_soundfile.CONTAINERS and is_installed("soundfile"):
        try:
            whole = by_soundfile.decode_part(file, part, codec, to)
            if to.frames > before or not ffmpeg:  # a header that was never filled in reads as empty
                return whole
        except (RuntimeError, MissingExtraError) as error:
            fault = f"cannot be decoded as {codec.upper()}: {getattr(error, 'error_string', error)}"
    if not ffmpeg:
        raise InputError(fault)
    by_ffmpeg.decode_part(ffmpeg, path, part, codec, to)
    return True


def _decode_parts(
    path: Path, file: IO[bytes], layout: ByteLayout, codec: str | None, to: Decoded
) -> None:
    for number, part in enumerate(layout.parts):
        before = to.frames
        try:
            if number == _MOST_PARTS:
                raise OtherLayout
            if not _decode_part(path, file, part, codec, to):
                to.left_over = True
        except (InputError, OtherLayout):
            if not number:
                raise
            to.rewind(before)
            layout.unread.append((part.start, layout.parts[-1].stop))
            del layout.parts[number:]
            return
        if to.has_excerpt:
            return
        if part.frames and to.frames - before < part.frames:
            layout.cut = (
                layout.cut or f"it promises {part.frames} frames and {to.frames - before} decode"
            )


def _findings(layout: ByteLayout, decoded: Decoded, sample_rate: int) -> Iterator[Finding]:
    seconds = decoded.frames / sample_rate
    if evidence := layout.cut or decoded.damage:
        yield truncation(decoded.frames, sample_rate, evidence)
    if layout.unread:
        yield unread_bytes(sorted(layout.unread), seconds)
    elif decoded.left_over:
        message = f"bytes follow the {seconds:.3f} s that decode; write the audio again as one file"
        yield Finding("unread_bytes", "failure", message)
    elif len(layout.parts) > 1:
        message = f"it is {len(layout.parts)} streams end to end; all were measured"
        yield Finding("joined_streams", "notice", f"{message}, though some players stop early")
    if decoded.track is None and (others := max(layout.other_tracks, decoded.other_tracks)):
        message = f"only the first of its {others + 1} audio tracks was measured"
        yield Finding("unread_tracks", "warning", message)


def decode(
    path: Path,
    file: IO[bytes],
    layout: ByteLayout,
    container: str | None,
    codec: str | None,
    track: int | None = None,
    excerpt: tuple[int, int] | None = None,
) -> SampleStream:
    """Decode the parts of the file at `path`, which is open as `file`.

    `codec` is the format of the parts. It is the container's own, except for MP3 within WAVE.
    `track` chooses one of several audio tracks, counted from 0, in a file that ffmpeg decodes.
    With an `excerpt`, in seconds, the samples outside it may be missing.
    """
    decoded = Decoded(track, excerpt)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(decoded.close)
        _decode_parts(path, file, layout, codec, decoded)
        found = decoded.layout
        assert found is not None
        stated = layout.speakers or ()
        stream = SampleStream(
            decoded.file,
            0,
            decoded.frames,
            found.sample_rate,
            stated if len(stated) == len(found.speakers) else found.speakers,
            found.stored,
            found.original,
            container if container and container in NAMED_CONTAINERS else "other",
            tuple(_findings(layout, decoded, found.sample_rate)),
        )
        cleanup.pop_all()
        return stream
