"""A question's audio as a part of a chat message."""

from __future__ import annotations

import base64
import io

from music_eval.core.extras import require
from music_eval.core.text import read_bytes
from music_eval.dsp.resample import read_resampled
from music_eval.io.audio import Audio
from music_eval.io.wav import wave_data, wave_header
from music_eval.kinds.questions.request import Request

AUDIO_PARTS = ("input_audio", "input_audio_url", "audio_url")
AUDIO_ENCODINGS = ("auto", "mp3", "wav-16k")
_MIME_TYPES = {"wav": "audio/wav", "mp3": "audio/mpeg"}
_MP3_RATES_HZ = (8000, 11_025, 12_000, 16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
_SMALL_RATE_HZ = 16_000


def _wave(audio: Audio) -> bytes:
    samples = b"".join(wave_data(block.T) for _, block in audio.blocks())
    return wave_header(audio.frames, audio.channels, audio.sample_rate) + samples


def _small_wave(audio: Audio) -> bytes:
    mono = read_resampled(audio, _SMALL_RATE_HZ, mono=True)
    return wave_header(mono.shape[1], 1, _SMALL_RATE_HZ) + wave_data(mono.T)


def _mp3(audio: Audio) -> bytes:
    soundfile = require("soundfile", "audio", "MP3 encoding")
    rate = audio.sample_rate if audio.sample_rate in _MP3_RATES_HZ else _MP3_RATES_HZ[-1]
    samples = read_resampled(audio, rate, mono=audio.channels > 2).T.clip(-1, 1)
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", rate, samples.shape[1], format="MP3") as encoder:
        for first in range(0, len(samples), rate):
            encoder.write(samples[first : first + rate])
    return file.getvalue()


def _encoded(request: Request, encoding: str) -> tuple[str, bytes] | None:
    """Return (format, bytes). Every server takes MP3 and WAV, so those are the only two."""
    path = request.audio_path
    if path and path.suffix.lower() == ".mp3" and not request.noise and encoding != "wav-16k":
        return "mp3", read_bytes(path)
    if (audio := request.audio()) is None:
        return None
    if encoding == "mp3":
        return "mp3", _mp3(audio)
    return "wav", _small_wave(audio) if encoding == "wav-16k" else _wave(audio)


def audio_message_part(request: Request, part: str, encoding: str) -> dict[str, object] | None:
    """Return the audio as one of `AUDIO_PARTS`; None if the request has none."""
    if (encoded := _encoded(request, encoding)) is None:
        return None
    kind, data = encoded[0], base64.b64encode(encoded[1]).decode()
    if part == "audio_url":
        return {"type": part, part: {"url": f"data:{_MIME_TYPES[kind]};base64,{data}"}}
    prefix = "data:;base64," if part == "input_audio_url" else ""
    return {"type": "input_audio", "input_audio": {"data": prefix + data, "format": kind}}
