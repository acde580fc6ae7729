"""Decoding one part of a file with the ffmpeg on PATH."""

from __future__ import annotations

import io
import os
import re
import subprocess
import threading
from functools import cache
from pathlib import Path
from typing import IO

from music_eval.core.errors import InputError
from music_eval.io.containers.layout import Part
from music_eval.io.decoded import Decoded, SampleLayout
from music_eval.io.wav import read_wave

# Only self-contained media: a playlist in disguise must not make ffmpeg open other files.
_DEMUXERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dts,eac3,flac,flv,matroska,mov,mp3,mpc,mpc8,mpeg,"
    "mpegts,ogg,tak,tta,voc,w64,wav,wv"
)
_CHUNK_BYTES = 1 << 20
_LOG_BYTES = 1 << 20
# These state their length exactly. Other durations are estimates, or those of a video.
_EXACT_DURATIONS = ("ape", "dsf", "tak", "wv")
_SLACK_SECONDS = 0.05


@cache
def version(ffmpeg: str) -> str:
    """Return a name such as ``ffmpeg 5.1.6``. Releases differ in how much padding they trim."""
    try:
        said = subprocess.run([ffmpeg, "-version"], capture_output=True, check=False).stdout
    except OSError:  # decoding will say why
        said = b""
    found = re.match(rb"ffmpeg version n?(\d[\d.]*|[\w.-]+)", said)
    return f"ffmpeg {found[1].decode() if found else 'of unknown version'}"


def _drain(log: IO[bytes], kept: list[bytes]) -> None:
    kept.append(log.read(_LOG_BYTES))
    while log.read(_LOG_BYTES):
        continue


def _stated_seconds(log: str) -> float:
    found = re.search(r"Input #0, (\w+),.*?Duration: (\d+):(\d+):([\d.]+)", log, re.DOTALL)
    if not found or found[1] not in _EXACT_DURATIONS:
        return 0.0
    return 3600 * int(found[2]) + 60 * int(found[3]) + float(found[4])


def decode_part(
    ffmpeg: str, path: Path, part: Part, container: str | None, decoded: Decoded
) -> None:
    """Append the samples of a part's audio track, or raise `InputError`."""
    source, track = f"file:{path.absolute()}", decoded.track or 0
    if (part.start, part.stop) != (0, os.path.getsize(path)):
        source = f"subfile,,start,{part.start},end,{part.stop},,:{source}"
    command = [ffmpeg, "-nostdin", "-hide_banner", "-nostats", "-v", "level+info", "-threads", "1"]
    command += ["-protocol_whitelist", "file,subfile", "-format_whitelist", _DEMUXERS]
    # Left to itself, ffmpeg converts a stream that changes its rate or channels midway.
    command += ["-reinit_filter", "0", "-i", source, "-map", f"0:a:{track}", "-map_metadata", "-1"]
    command += ["-t", str(decoded.excerpt[1] + 1)] if decoded.excerpt else []
    command += ["-c:a", "pcm_f32le", "-f", "wav", "-"]
    before, kept = decoded.frames, list[bytes]()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout is not None
        reader = threading.Thread(target=_drain, args=(process.stderr, kept), daemon=True)
        reader.start()
        try:
            if chunk := process.stdout.read(_CHUNK_BYTES):
                wave = read_wave(io.BytesIO(chunk))
                decoded.begin(
                    SampleLayout(wave.sample_rate, wave.speakers, wave.encoding, wave.encoding)
                )
                decoded.write(chunk[wave.offset :])
            while chunk := process.stdout.read(_CHUNK_BYTES):
                decoded.write(chunk)
        except BaseException:
            process.kill()
            raise
        finally:
            reader.join()
    log = b"".join(kept).decode(errors="replace").replace(f"{source}: ", "")
    complaints = re.findall(r"(?m)^(?:\[[^]]*\] )*\[(?:error|fatal)\] (.*)", log)
    inputs = log.partition("Stream mapping:")[0]
    tracks = len(re.findall(r"(?m)^\[info\] +Stream #0:\d+\S*: Audio:", inputs))
    if process.returncode or decoded.layout is None:
        if "Input #0" in log and not tracks:
            raise InputError("has no audio track")
        if "on the fly" in log:
            raise InputError("changes its rate or channels midway; write it again as one stream")
        kind = f"damaged {container.upper()} audio" if container else "not audio of a known format"
        raise InputError(f"is {kind} (ffmpeg: {next(iter(complaints), 'no reason given')})")
    decoded.other_tracks = max(decoded.other_tracks, tracks - 1)
    stated = 0.0 if decoded.has_excerpt else _stated_seconds(log)
    if complaints:
        decoded.damage = decoded.damage or f"ffmpeg reports: {complaints[0]}"
    elif stated - (decoded.frames - before) / decoded.layout.sample_rate > _SLACK_SECONDS:
        decoded.damage = f"its header promises {stated:.2f} s"
