"""The APIs that are built in: what each is sent, and how its audio is fetched."""

from __future__ import annotations

import base64
import contextlib
import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urljoin

from music_eval.generate.http import Exchange, Reply

# A task's time is known only as well as it is asked after, so ask often at first.
_POLL_SECONDS, _POLL_SHARE = 0.005, 0.005
_SUCCEEDED, _FAILED = 1, 2
_LONGEST_ADDRESS = 8192


def post(exchange: Exchange, url: str, body: dict[str, Any]) -> Reply:
    return exchange.call(url, body)


def _speech(exchange: Exchange, url: str, body: dict[str, Any]) -> Reply:
    """Xinference takes `kwargs` as JSON inside a string."""
    if isinstance(body.get("kwargs"), Mapping):
        body = {**body, "kwargs": json.dumps(body["kwargs"])}
    return exchange.call(url, body)


def _ace_step(exchange: Exchange, url: str, body: dict[str, Any]) -> Reply:
    # Unless it is told otherwise, the server draws a seed of its own.
    body = {"use_random_seed": "seed" not in body, **body}
    query = {"task_id_list": [exchange.found(exchange.call(url, body).body, "data.task_id")]}
    while True:
        state = exchange.call(urljoin(url, "query_result"), query).body
        status = exchange.found(state, "data.0.status")
        if status == _SUCCEEDED:
            return exchange.call(urljoin(url, str(exchange.found(state, "data.0.result.0.file"))))
        if status == _FAILED:
            task = exchange.found(state, "data.0")
            said = re.search(r'"error":\s*"((?:[^"\\]|\\.)+)"', str(task.get("result")))
            cause = said[1] if said else task.get("progress_text") or json.dumps(task)
            raise exchange.server.failure(f"the task failed: {cause}")
        time.sleep(max(_POLL_SECONDS, _POLL_SHARE * exchange.elapsed()))


def audio_in_json(exchange: Exchange, url: str, reply: Reply, place: str) -> Reply:
    """Return the audio that a reply holds as a data URL, hex or base64, or at an address."""
    text = exchange.found(reply.body, place)
    if not isinstance(text, str):
        raise exchange.server.failure(f"{place} is no text in the reply: {json.dumps(text)}")
    # An MP3 in base64 may start with a slash too, but is never so short.
    if re.match(r"https?://|/", text) and len(text) < _LONGEST_ADDRESS:
        return exchange.call(urljoin(url, text))
    encoded = re.sub(r"^data:[^,]*,", "", text)
    for decode in (bytes.fromhex, base64.b64decode):
        with contextlib.suppress(ValueError):
            return replace(reply, body=bytearray(decode(encoded)), headers={}, arrivals=[])
    raise exchange.server.failure(f"{place} is neither audio nor an address: {text}")


@dataclass(frozen=True)
class Api:
    """A way to ask a server for audio.

    Attributes
    ----------
    path : what follows the server's address
    body : with placeholders; a key is left out for a case that lacks its field
    stream_body : what ``--stream`` adds; None if the API has no stream
    """

    path: str
    body: Mapping[str, Any]
    ask: Callable[[Exchange, str, dict[str, Any]], Reply] = post
    stream_body: Mapping[str, Any] | None = None


# "negative_prompts" are what the audio is scored against, so the model is not told of them.
APIS = {
    "vllm-omni": Api(
        "/v1/audio/generate",
        {
            "input": "{prompt}",
            "audio_length": "{duration_seconds}",
            "seed": "{seed}",
            "negative_prompt": "{negative_prompt}",
            "response_format": "wav",
        },
    ),
    "speech": Api(
        "/v1/audio/speech",
        {
            "input": "{lyrics}",
            "instructions": "{prompt}",
            "seed": "{seed}",
            "kwargs": {"instruct": "{prompt}", "seed": "{seed}", "duration": "{duration_seconds}"},
            "response_format": "wav",
        },
        _speech,
        {"stream": True, "stream_format": "audio", "response_format": "pcm"},
    ),
    "ace-step": Api(
        "/release_task",
        {
            "prompt": "{prompt}",
            "lyrics": "{lyrics}",
            "vocal_language": "{language}",
            "bpm": "{tempo_bpm}",
            "key_scale": "{key}",
            "audio_duration": "{duration_seconds}",
            "seed": "{seed}",
            "batch_size": 1,
            "audio_format": "wav",
        },
        _ace_step,
    ),
}
