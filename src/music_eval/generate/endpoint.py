"""A model behind an HTTP server."""

from __future__ import annotations

import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from music_eval.core.errors import UsageError, quoted
from music_eval.generate.apis import APIS, Api, audio_in_json
from music_eval.generate.http import Exchange, Reply, Server
from music_eval.generate.model import Model, Request, Take, TakeFailed
from music_eval.generate.placeholders import filled_json, names_in
from music_eval.generate.streamed_waves import fill_in_sizes
from music_eval.io.audio_formats import looks_like_audio
from music_eval.io.pcm import check_layout
from music_eval.io.wav import is_wave, read_wave, wave_header

_NO_LYRICS = "[Instrumental]"


def _address(url: str, path: str) -> str:
    """Return an API's address, whether the user gave the server's, its /v1, or the whole."""
    parts = urlsplit(url)
    base = parts.path.rstrip("/").removesuffix(path).removesuffix("/v1")
    return parts._replace(path=base + path).geturl() if path else url


def _merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    both = (k for k in over if isinstance(over[k], Mapping) and isinstance(under.get(k), Mapping))
    return {**under, **over, **{key: _merged(under[key], over[key]) for key in both}}


def _chunks(reply: Reply, wave: bytes | bytearray) -> list[tuple[float, float]]:
    """Return when each piece of a WAVE file came, and where in the audio it ends."""
    stream = read_wave(io.BytesIO(wave))
    frame_bytes = len(stream.speakers) * stream.encoding.width_bytes
    before = stream.offset - (len(wave) - len(reply.body))
    first_arrivals: dict[int, float] = {}
    for seconds, size in reply.arrivals:
        first_arrivals.setdefault(min((size - before) // frame_bytes, stream.frames), seconds)
    return [(at, end / stream.sample_rate) for end, at in first_arrivals.items() if end > 0]


class Endpoint(Model):
    """One of `APIS`, or any address that takes a POST of JSON."""

    default_retries = 2

    def __init__(
        self,
        url: str,
        *,
        api: str | None = None,
        model: str | None = None,
        body: Mapping[str, Any] | None = None,
        reply_audio: str | None = None,
        stream: bool = False,
        pcm_rate_hz: int | None = None,
        pcm_channels: int | None = None,
        key_variable: str | None = None,
        key_header: str | None = None,
    ) -> None:
        if api not in APIS and (api or not body):
            raise UsageError(f"give --api as one of {', '.join(APIS)}, or describe one with --body")
        self._api = APIS[api] if api else Api("", {}, stream_body={})
        if stream and (self._api.stream_body is None or reply_audio):
            what = "--reply-audio" if reply_audio else f"--api {api}"
            raise UsageError(f"--stream needs a reply of raw samples, which {what} does not give")
        self._server = Server(url, key_variable, key_header)
        self._url = _address(url, self._api.path)
        self._reply_audio, self._stream = reply_audio, stream
        self._layout = pcm_rate_hz, pcm_channels
        streaming = self._api.stream_body if stream else None
        self._body = _merged({"model": model, **self._api.body, **(streaming or {})}, body or {})
        # The speech API refuses an empty input.
        self._defaults = {"lyrics": _NO_LYRICS} if api == "speech" else {}
        self._sent, self.uses = set(names_in(self._body)), set(names_in(body))
        self.needs = {"prompt"} & self._sent
        self.identity = [self._url, api, self._body, reply_audio, stream, self._layout]

    def sends(self, name: str) -> bool:
        return name in self._sent

    def _as_wave(self, reply: Reply) -> bytes:
        """Put a header before raw 16-bit samples."""
        kind = reply.headers.get("Content-Type", "")
        said = dict(re.findall(r"(rate|channels)=(\d+)", kind))
        rate = self._layout[0] or reply.headers.get("X-Sample-Rate") or said.get("rate")
        channels = self._layout[1] or reply.headers.get("X-Channels") or said.get("channels")
        if not (str(rate).isdecimal() and str(channels).isdecimal()):
            raise TakeFailed(
                "the server does not say what its raw samples are; give --pcm-rate and "
                "--pcm-channels"
            )
        if (bits := reply.headers.get("X-Bit-Depth", "16")) != "16":
            raise TakeFailed(f"the server's raw samples have {quoted(bits)} bits; ask for 16")
        rate, channels = int(str(rate)), int(str(channels))
        check_layout(rate, channels)
        frames, spare = divmod(len(reply.body), 2 * channels)
        if spare:
            raise TakeFailed("the stream ends in the middle of a sample", may_pass=True)
        return wave_header(frames, channels, rate) + reply.body

    def _is_raw(self, reply: Reply) -> bool:
        kind = reply.headers.get("Content-Type", "").lower()
        if is_wave(bytes(reply.body[:12])) or re.search(r"json|^text/|mpeg|flac|ogg|opus", kind):
            return False
        return self._stream or "pcm" in kind or any(self._layout)

    def _saved(self, reply: Reply, path: Path) -> Take:
        data = self._as_wave(reply) if self._is_raw(reply) else reply.body
        path.write_bytes(data)
        if not looks_like_audio(path):
            said = reply.body[:4096].decode(errors="replace")
            may_hold_audio = said.startswith("{") and not re.match(r'{\s*"error":\s*["{]', said)
            hint = "; --reply-audio says where it is in JSON" if may_hold_audio else ""
            raise self._server.failure(f"the reply is not audio{hint}: {said or 'it is empty'}")
        chunks = _chunks(reply, data) if self._stream and is_wave(bytes(data[:12])) else []
        if self._stream:
            fill_in_sizes(path)
        return Take(path, reply.seconds, chunks, has_seams=reply.is_chunked)

    def make(self, request: Request, folder: Path, timeout_seconds: float) -> Take:
        body = filled_json(self._body, {**self._defaults, **request}, folder)
        exchange = Exchange(self._server, timeout_seconds)
        try:
            reply = self._api.ask(exchange, self._url, body)
            if self._reply_audio:
                reply = audio_in_json(exchange, self._url, reply, self._reply_audio)
            return self._saved(reply, folder / "take")
        except ValueError as error:
            raise self._server.failure(f"the reply cannot be used: {error}") from None

    def close(self) -> None:
        self._server.adapter.close()
