"""Replies from an OpenAI-compatible chat endpoint."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from music_eval.core.api_keys import key_in, without_key
from music_eval.core.errors import UsageError, quoted
from music_eval.core.extras import check_installed, require
from music_eval.core.wording import counted
from music_eval.kinds.questions.asking.audio_parts import (
    AUDIO_ENCODINGS,
    AUDIO_PARTS,
    audio_message_part,
)
from music_eval.kinds.questions.request import Reply, ReplyError, Request, Responder

_QUOTA_PAUSE_SECONDS = 10.0
_DAMAGE_PAUSE_SECONDS = 0.5
_OUR_FIELDS = ("model", "messages", "stream", "max_tokens", "max_completion_tokens")
# Any other reason, such as a filter or vLLM's "abort", leaves only a part of the reply.
_FINISHED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence")
_AT_THE_LIMIT = ("length", "max_tokens", "model_length")
_OPENAI_HOST = "api.openai.com"
_ACCOUNT_HEADERS = ("OpenAI-Organization", "OpenAI-Project")
_TOO_MANY_TOKENS = re.compile(r"max_\w*tokens|context (length|window)|model length", re.IGNORECASE)
_TOO_LARGE = re.compile(r"too (large|big|long)|size|exceed", re.IGNORECASE)


class _DamagedResponse(Exception):
    """The server said that all was well, but what it sent is no whole completion."""


def _text(message: Mapping[str, object]) -> str:
    content = message.get("content")
    if isinstance(content, list):
        return "".join(part.get("text") or "" for part in content)
    return "" if content is None else str(content)


def _reply(text: str, finish_reason: object) -> Reply:
    reason = str(finish_reason or "stop")
    if reason.casefold() in _FINISHED:
        return Reply(text)
    is_cut = reason.casefold() in _AT_THE_LIMIT
    return Reply(text, is_cut=is_cut, stopped_by=None if is_cut else reason[:80])


def _whole_reply(body: Any) -> Reply:
    choice = (json.loads(body) if isinstance(body, str) else body)["choices"][0]
    # Gemini sends no message after a filter, or when its thinking came to nothing.
    return _reply(_text(choice.get("message") or {}), choice.get("finish_reason"))


def _streamed_reply(chunks: Iterable[Any]) -> Reply:
    parts, reason = [], None
    for chunk in chunks:
        for choice in (chunk.get("choices") or [])[:1]:  # the chunk of token counts has none
            parts.append(_text(choice.get("delta") or {}))
            reason = choice.get("finish_reason") or reason
    if reason is None:
        raise _DamagedResponse("the stream ends before the reply does")
    return _reply("".join(parts), reason)


def _advice(status: int, said: str, request: Request) -> str:
    """Return the flag that is likely to get past a refusal."""
    if status == 400 and _TOO_MANY_TOKENS.search(said):
        return "; lower --max-tokens, or give the server a longer context"
    if status == 413 or (status == 400 and request.audio_path and _TOO_LARGE.search(said)):
        return "; if the request is too large, pass --audio-encoding mp3 or wav-16k"
    if status == 400 and "stream" in said.lower():
        return "; if the model only streams, pass --stream"
    if status == 400 and request.audio_path is None and "audio" in said.lower():
        return "; if the model needs audio, use --control noise in place of no-audio"
    if status == 400 and "url" in said.lower():
        return "; if the server wants a data URL, pass --audio-part input_audio_url or audio_url"
    if status == 400 and "temperature" in said.lower():
        return "; --extra-body '{\"temperature\": null}' leaves the temperature out"
    return ""


class Endpoint(Responder):
    """A server that takes ``POST <url>/chat/completions``, reached with the ``openai`` client.

    Parameters
    ----------
    url : the base address, such as ``http://localhost:8000/v1``
    model : the server's name for the model
    key_variable : the environment variable that holds the key, which is never written anywhere
    audio_part : ``input_audio``; ``input_audio_url`` for a data URL inside that part, as Alibaba
        wants; or ``audio_url``
    temperature : of the sampling
    concurrency : calls at once
    timeout_seconds : for one call
    retries : further attempts after a passing fault; 0 also turns off the wait for a quota
    stream : ask for the reply in pieces, which some servers insist on
    extra_body : further fields of each request, such as ``reasoning_effort``; None removes one
    audio_encoding : ``auto`` sends MP3 as it is and all else as WAV; ``mp3`` encodes the rest
        too; ``wav-16k`` sends mono at 16 kHz
    quota_wait_seconds : how long to wait while the server only answers 429

    Raises
    ------
    UsageError : the address, key or an option is malformed
    MissingExtraError : the ``qa`` extra is not installed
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
        stream: bool = False,
        extra_body: Mapping[str, object] | None = None,
        audio_encoding: str = "auto",
        quota_wait_seconds: float = 90.0,
    ) -> None:
        if not re.match(r"https?://[^/?#\s]+", url):
            raise UsageError("the endpoint must be a URL such as http://localhost:8000/v1")
        for value, allowed in ((audio_part, AUDIO_PARTS), (audio_encoding, AUDIO_ENCODINGS)):
            if value not in allowed:
                raise UsageError(f"{quoted(value)} is not one of {', '.join(allowed)}")
        if ours := [name for name in _OUR_FIELDS if name in (extra_body or {})]:
            raise UsageError(f"the extra body cannot set {quoted(ours[0])}; use its own option")
        if audio_encoding == "mp3":
            check_installed("soundfile", "audio", "MP3 encoding")
        self._openai = require("openai", "qa", "an endpoint")
        self._key = key_in(key_variable)
        try:
            self._client = self._connect(url, timeout_seconds, retries)
        except Exception as error:  # the URL parsers raise types of their own
            raise UsageError(f"the endpoint is no usable URL: {error}") from None
        self._limit_name = "max_tokens"
        self._throttled_since: float | None = None
        self.audio_part, self.audio_encoding, self.stream = audio_part, audio_encoding, stream
        self.concurrency, self.retries = concurrency, retries
        self.quota_wait_seconds = quota_wait_seconds if retries else 0.0
        self._fields = {"model": model, "temperature": temperature, **(extra_body or {})}
        self.settings = {
            "model": model,
            "temperature": temperature,
            **({"extra_body": dict(extra_body)} if extra_body else {}),
            **({"audio_encoding": audio_encoding} if audio_encoding != "auto" else {}),
        }

    def _connect(self, url: str, timeout_seconds: float, retries: int) -> Any:
        parts = urlsplit(url)
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        # Left to itself, the client would send a key, an organisation and a project from the
        # environment to any server.
        is_openai = f".{parts.hostname}".endswith(f".{_OPENAI_HOST}")
        withheld = {} if is_openai else dict.fromkeys(_ACCOUNT_HEADERS, self._openai.Omit())
        return self._openai.OpenAI(
            base_url=parts._replace(path=path, query="", fragment="").geturl(),
            default_query=dict(parse_qsl(parts.query)),
            api_key=self._key or "none",
            default_headers=withheld,
            timeout=timeout_seconds,
            max_retries=retries,
        )

    def _messages(self, request: Request) -> list[dict[str, Any]]:
        audio = audio_message_part(request, self.audio_part, self.audio_encoding)
        parts = [*([audio] if audio else []), {"type": "text", "text": request.prompt}]
        system = [{"role": "system", "content": request.system}] if request.system else []
        return [*system, {"role": "user", "content": parts}]

    def _without_key(self, text: str) -> str:
        return without_key(text, self._key)

    def _post(self, body: Mapping[str, object], *, with_retries: bool) -> Reply:
        options: dict[str, Any] = {} if with_retries else {"max_retries": 0}
        if not self._key:
            options["headers"] = {"Authorization": self._openai.Omit()}
        streaming = (
            {"stream": True, "stream_cls": self._openai.Stream[object]} if self.stream else {}
        )
        try:
            sent = self._client.post(
                "/chat/completions", body=body, cast_to=object, options=options, **streaming
            )
            if not self.stream:
                return _whole_reply(sent)
            with sent:
                try:
                    return _streamed_reply(sent)
                except _DamagedResponse:
                    raise
                except Exception as error:  # older clients pass on those of their HTTP library
                    raise _DamagedResponse(f"the stream broke: {error}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise _DamagedResponse("the response is cut, or is no chat completion") from None

    def _waits_for_quota(self) -> bool:
        """Pause, unless no call of any thread has got through for `quota_wait_seconds`.

        The client's own retries end within seconds, but quotas are counted by the minute.
        """
        since = self._throttled_since = self._throttled_since or time.monotonic()
        left = since + self.quota_wait_seconds - time.monotonic()
        if left > 0:
            time.sleep(min(left, _QUOTA_PAUSE_SECONDS))
        return left > 0

    def _ask(self, request: Request) -> Reply:
        fields = {name: value for name, value in self._fields.items() if value is not None}
        fields |= {"messages": self._messages(request), **({"stream": True} if self.stream else {})}
        damaged, has_waited = 0, False
        while True:
            limit_name = self._limit_name
            try:
                body = {**fields, limit_name: request.max_tokens}
                reply = self._post(body, with_retries=not has_waited)
            except self._openai.APIStatusError as error:
                status, said = error.status_code, error.response.text
                wants_new_name = "max_completion_tokens" in said and not _TOO_LARGE.search(said)
                if status == 400 and limit_name == "max_tokens" and wants_new_name:
                    self._limit_name = "max_completion_tokens"
                elif status == 429 and self._waits_for_quota():
                    has_waited = True
                else:
                    words = " ".join(self._without_key(said).split())[:300]
                    raise ReplyError(
                        f"HTTP {status}: {words}{_advice(status, said, request)}"
                    ) from None
            except self._openai.APIError as error:
                cause = f"{type(error).__name__}: {error.__cause__ or error}"
                raise ReplyError(self._without_key(cause)) from None
            except _DamagedResponse as error:
                damaged += 1
                if damaged > self.retries:
                    cause = self._without_key(f"{error} (after {counted(damaged, 'attempt')})")
                    raise ReplyError(cause) from None
                time.sleep(_DAMAGE_PAUSE_SECONDS * damaged)
            else:
                self._throttled_since = None
                return replace(reply, text=self._without_key(reply.text))

    def answer(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._ask(request) for request in requests]
