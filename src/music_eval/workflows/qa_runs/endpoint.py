"""Replies from an OpenAI-compatible chat endpoint."""

from __future__ import annotations

import base64
import contextlib
import email.utils
import os
import time
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from music_eval.core.errors import UsageError
from music_eval.core.extras import require
from music_eval.core.text import read_bytes
from music_eval.formats.wav import wave_data, wave_header
from music_eval.qa.asking import Reply, ReplyError, Request, Responder

_RETRIED = (408, 409, 429)
_LONGEST_WAIT_SECONDS = 120.0
_MIME_TYPES = {"wav": "audio/wav", "mp3": "audio/mpeg"}


def _encoded_audio(request: Request) -> tuple[str, str] | None:
    """Return (format, base64). Every server takes MP3 and WAV, so the rest becomes WAV."""
    if request.audio_path and request.audio_path.suffix.lower() == ".mp3" and not request.noise:
        return "mp3", base64.b64encode(read_bytes(request.audio_path)).decode()
    if (audio := request.audio()) is None:
        return None
    samples = b"".join(wave_data(block.T) for _, block in audio.blocks())
    return "wav", base64.b64encode(
        wave_header(audio.frames, audio.channels, audio.sample_rate) + samples
    ).decode()


def retry_wait_seconds(headers: Mapping[str, str], attempt: int) -> float:
    """Return what the server asks for, up to two minutes, else a doubling back-off."""
    asked = headers.get("retry-after", "")
    readings = (
        lambda: float(headers.get("retry-after-ms", "")) / 1000,
        lambda: float(asked),
        lambda: email.utils.parsedate_to_datetime(asked).timestamp() - time.time(),
    )
    for reading in readings:
        with contextlib.suppress(ValueError, TypeError):
            return max(0.0, min(_LONGEST_WAIT_SECONDS, reading()))  # type: ignore[no-untyped-call]
    return min(8.0, 0.5 * 2.0 ** min(attempt, 8))


def _reply(body: Any) -> Reply:
    choice = body["choices"][0]
    content = choice["message"].get("content")
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    if content is None:
        return Reply("", "null content")
    return Reply(
        str(content), "cut at the token limit" if choice.get("finish_reason") == "length" else None
    )


class Endpoint(Responder):
    """A server that takes ``POST <url>/chat/completions``.

    Parameters
    ----------
    key_variable : the environment variable that holds the key, which is never written anywhere
    audio_part : ``input_audio``, or ``audio_url`` for servers that want a data URL
    """

    def __init__(
        self,
        url: str,
        model: str,
        *,
        key_variable: str = "OPENAI_API_KEY",
        audio_part: str = "input_audio",
        temperature: float = 0.0,
        concurrency: int = 4,
        timeout_seconds: float = 120.0,
        retries: int = 4,
    ) -> None:
        if not url.startswith(("http://", "https://")):
            raise UsageError("the endpoint must be a URL such as http://localhost:8000/v1")
        self._httpx = require("httpx", "qa", "an endpoint")
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._url = parts._replace(path=path).geturl()
        self._key = os.environ.get(key_variable, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{key_variable} holds characters that no key has")
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = self._httpx.Client(headers=headers, timeout=timeout_seconds)
        self._limit_name = "max_tokens"
        self.audio_part, self.concurrency, self.retries = audio_part, concurrency, retries
        self.settings = {"model": model, "temperature": temperature}

    def _messages(self, request: Request) -> list[dict[str, Any]]:
        parts: list[dict[str, Any]] = [{"type": "text", "text": request.prompt}]
        if encoded := _encoded_audio(request):
            kind, data = encoded
            as_url = {"url": f"data:{_MIME_TYPES[kind]};base64,{data}"}
            content = as_url if self.audio_part == "audio_url" else {"data": data, "format": kind}
            parts.insert(0, {"type": self.audio_part, self.audio_part: content})
        system = [{"role": "system", "content": request.system}] if request.system else []
        return [*system, {"role": "user", "content": parts}]

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= 8 else text

    def _ask(self, request: Request) -> Reply:
        messages, attempt = self._messages(request), 0
        while True:
            limit_name, headers = self._limit_name, {}
            try:
                response = self._client.post(
                    self._url,
                    json={**self.settings, "messages": messages, limit_name: request.max_tokens},
                )
                headers, status = response.headers, response.status_code
                if response.is_success:
                    reply = _reply(response.json())
                    return Reply(self._without_key(reply.text), reply.note)
                fault = f"HTTP {status}: {' '.join(self._without_key(response.text).split())[:300]}"
                if (
                    status == 400
                    and limit_name == "max_tokens"
                    and "max_completion_tokens" in response.text
                ):
                    self._limit_name = "max_completion_tokens"
                    continue
                if (
                    status < 500 and status not in _RETRIED
                ) or "insufficient_quota" in response.text:
                    raise ReplyError(fault)
            except self._httpx.HTTPError as error:
                fault = self._without_key(f"{type(error).__name__}: {error}")
            except (ValueError, LookupError, TypeError, AttributeError):
                fault = "the response is cut, or is no chat completion"
            if attempt >= self.retries:
                raise ReplyError(f"{fault} (after {attempt + 1} attempt(s))")
            time.sleep(retry_wait_seconds(headers, attempt))
            attempt += 1

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._ask(request) for request in requests]
