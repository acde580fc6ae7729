"""Compressed audio, decoded once into a temporary file by soundfile or ffmpeg."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import struct
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from music_eval.core.errors import InputError, MissingExtraError
from music_eval.core.extras import install_hint, is_installed, require
from music_eval.formats.pcm import Encoding, check_layout
from music_eval.formats.stream import SampleStream, speakers_of, truncation
from music_eval.formats.wav import read_wave

_FLOAT32 = Encoding("float", 4)
_BYTES_IN_MEMORY = 16 << 20
_SOUNDFILE_CONTAINERS = ("flac", "ogg", "mp3", "aiff", "caf", "au", "wav")
_PCM_BITS = {"PCM_S8": 8, "PCM_U8": 8, "PCM_16": 16, "PCM_24": 24, "PCM_32": 32}
# Vorbis and Opus order their channels otherwise than WAVE, and libsndfile keeps that order.
_OGG_SPEAKERS = {
    3: "FL FC FR",
    5: "FL FC FR BL BR",
    6: "FL FC FR BL BR LFE",
    7: "FL FC FR SL SR BC LFE",
    8: "FL FC FR SL SR BL BR LFE",
}
_SIGNATURES = {
    "flac": rb"fLaC",
    "ogg": rb"OggS",
    "aiff": rb"FORM....AIF[FC]",
    "caf": rb"caff",
    "au": rb"\.snd",
    "mp4": rb"....ftyp",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "aac": rb"\xff[\xf0\xf1\xf8\xf9]",
    "mp3": rb"\xff[\xe2-\xe5\xf2-\xf5\xfa-\xfd]",
}
# Only self-contained media: a playlist in disguise must not make ffmpeg open other files.
_FFMPEG_DEMUXERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,matroska,mov,mp3,mpc,mpc8,mpeg,"
    "mpegts,ogg,tak,tta,voc,w64,wav,wv"
)


def _after_tag(file: IO[bytes], size: int) -> bytes:
    """Return the first bytes that follow an ID3 tag, if there is one."""
    file.seek(0)
    head = file.read(10)
    tagged = head.startswith(b"ID3") and len(head) == 10
    file.seek(10 + sum(byte << 7 * (3 - i) for i, byte in enumerate(head[6:])) if tagged else 0)
    return file.read(size)


def container_of(file: IO[bytes]) -> str | None:
    """Return the name of a compressed container by its content, or None if it is unknown."""
    head = _after_tag(file, 12)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, head, re.DOTALL):
            return name
    file.seek(0)
    return "mp3" if file.read(3) == b"ID3" else None


def missing_decoder(container: str | None) -> str | None:
    """Return what must be installed to read a known container; None if nothing must."""
    by_soundfile = container in _SOUNDFILE_CONTAINERS
    if container is None or (by_soundfile and is_installed("soundfile")) or shutil.which("ffmpeg"):
        return None
    remedy = install_hint("audio") if by_soundfile else "put ffmpeg on PATH"
    return f"{container.upper()} audio needs a decoder: {remedy}"


def _cut_evidence(file: IO[bytes], container: str, frames: int) -> str | None:
    """Return how the container shows that it was cut. Decoders pass over this in silence."""
    end = file.seek(0, os.SEEK_END)
    head = _after_tag(file, 64)
    if container == "flac" and len(head) >= 26:
        promised = int.from_bytes(head[21:26], "big") & (1 << 36) - 1
        if frames < promised:
            return f"its header promises {promised} frames and {frames} decode"
    elif container == "mp3" and (tag := re.search(rb"(?:Xing|Info)(.{12})", head, re.DOTALL)):
        flags, _, promised = struct.unpack(">III", tag[1])
        if flags & 3 == 3 and promised > end:
            return f"its header promises {promised} bytes and {end} are there"
    elif container == "aiff" and int.from_bytes(head[4:8], "big") > end:
        return "its header promises more bytes than are there"
    elif container == "ogg":
        file.seek(max(0, end - 65536))
        tail = file.read()
        page = tail[tail.rfind(b"OggS\0") :]
        lengths = page[27 : 27 + page[26]] if len(page) > 26 else b""
        if len(page) < 27 + len(lengths) + sum(lengths) or not page[5] & 4:
            return "its last page is incomplete or lacks the end-of-stream mark"
    return None


def _with_soundfile(path: Path, container: str, store: IO[bytes]) -> SampleStream:
    soundfile = require("soundfile", "audio", f"{container.upper()} audio")

    class Sequential(soundfile.SoundFile):  # type: ignore[name-defined,misc]
        def seekable(self) -> bool:
            # soundfile seeks after each read, which restarts an MP3 decoder and leaves clicks.
            return False

    frames = 0
    failure: Any = None
    with open(path, "rb") as file, Sequential(file) as sound:  # unnamed: go by content alone
        check_layout(sound.samplerate, sound.channels)
        bits = _PCM_BITS.get(sound.subtype)
        stored = Encoding("float", 8) if bits == 32 or sound.subtype == "DOUBLE" else _FLOAT32
        try:
            while len(block := sound.read(1 << 15, dtype=stored.exact_dtype.name)):
                store.write(block)
                frames += len(block)
                check_layout(sound.samplerate, sound.channels, frames)
        except soundfile.SoundFileError as error:
            if not frames:
                raise
            failure = truncation(frames, sound.samplerate, f"decoding stops there ({error})")
        order = _OGG_SPEAKERS.get(sound.channels) if container == "ogg" else None
        speakers = tuple(order.split()) if order else speakers_of(sound.channels)
        original = Encoding("pcm", bits // 8) if bits else stored
        findings = (failure,) if failure else ()
        return SampleStream(
            store, 0, frames, sound.samplerate, speakers, stored, original, container, findings
        )


def _with_ffmpeg(ffmpeg: str, path: Path, container: str | None, store: IO[bytes]) -> SampleStream:
    source = f"file:{path.absolute()}"
    command = [ffmpeg, "-nostdin", "-v", "error", "-threads", "1", "-protocol_whitelist", "file"]
    command += ["-format_whitelist", _FFMPEG_DEMUXERS, "-i", source, "-map", "0:a:0"]
    command += ["-map_metadata", "-1", "-c:a", "pcm_f32le", "-f", "wav", "-"]
    store.seek(0)
    store.truncate()
    with tempfile.TemporaryFile() as log:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as process:
            while process.stdout and (chunk := process.stdout.read(_BYTES_IN_MEMORY // 4)):
                store.write(chunk)
                read_wave(store)  # refuses at once what outgrows the limits
                store.seek(0, os.SEEK_END)
        log.seek(0)
        lines = log.read(4096).decode(errors="replace").replace(f"{source}: ", "").splitlines()
    complaint = re.sub(r"^\[[^]]*\] ", "", lines[0]) if lines else ""
    if process.returncode:
        kind = f"damaged {container.upper()} audio" if container else "not audio of a known format"
        raise InputError(f"is {kind} (ffmpeg: {complaint})")
    stream = read_wave(store)
    damage = truncation(stream.frames, stream.sample_rate, f"ffmpeg reports: {complaint}")
    return replace(stream, container=container or "other", findings=(damage,) if lines else ())


def _decode(path: Path, container: str | None, store: IO[bytes]) -> SampleStream:
    ffmpeg = shutil.which("ffmpeg")
    fault = missing_decoder(container) or (
        "is not audio in a known format (WAV, FLAC, Ogg, MP3, AIFF; with ffmpeg on PATH, others)"
    )
    if container in _SOUNDFILE_CONTAINERS and is_installed("soundfile"):
        try:
            return _with_soundfile(path, container, store)
        except (RuntimeError, MissingExtraError) as error:
            fault = (
                f"cannot be decoded as {container.upper()}: {getattr(error, 'error_string', error)}"
            )
    if ffmpeg:
        return _with_ffmpeg(ffmpeg, path, container, store)
    raise InputError(fault)


def decode(path: Path, file: IO[bytes], container: str | None) -> SampleStream:
    """Decode the file at `path`, which is open as `file`. Long audio spills to disk."""
    with contextlib.ExitStack() as cleanup:
        store = cleanup.enter_context(tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY))
        stream = _decode(path, container, store)
        if evidence := _cut_evidence(file, stream.container, stream.frames):
            cut = truncation(stream.frames, stream.sample_rate, evidence)
            stream = replace(stream, findings=(cut,))
        cleanup.pop_all()
        return stream
