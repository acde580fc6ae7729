"""One take's talk with a server, within its time and size, and with the key kept to that server."""

from __future__ import annotations

import contextlib
import json
import re
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from music_eval.core.api_keys import key_in, without_key
from music_eval.core.errors import UsageError
from music_eval.core.extras import require
from music_eval.generate.model import MOST_AT_ONCE, MOST_BYTES, TOO_LARGE, TakeFailed, timed_out

_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_PIECE_BYTES = 64 << 20
_ERROR_BYTES = 1 << 16
_MOST_REDIRECTS = 5


@dataclass(frozen=True)
class Reply:
    """A reply's bytes, with when each piece of them came and how many had come by then."""

    body: bytearray
    headers: Mapping[str, str]
    arrivals: list[tuple[float, int]]
    is_chunked: bool
    seconds: float


def _origin(url: str) -> tuple[object, ...]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or {"http": 80, "https": 443}.get(parts.scheme)


def _root_cause(error: BaseException) -> str:
    """The client's own message repeats the address, in which there may be a secret."""
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


class Server:
    """The address that the user gave, and its key."""

    def __init__(self, url: str, key_variable: str | None, key_header: str | None) -> None:
        try:
            scheme, host, _ = _origin(url)
        except ValueError:
            scheme = host = None
        if scheme not in ("http", "https") or not host:
            raise UsageError("the endpoint must be a URL such as http://localhost:8091")
        if "@" in urlsplit(url).netloc:
            raise UsageError(
                "a password in the endpoint's address is not sent; put the key in a variable, "
                "and name that with --api-key-env"
            )
        self.requests = require("requests", "endpoint", "an endpoint")
        self.urllib3 = require("urllib3", "endpoint", "an endpoint")
        self.url, self._key_header = url, key_header
        self._key = key_in(key_variable) if key_variable else ""
        if key_variable and not self._key:
            raise UsageError(f"--api-key-env names {key_variable}, which is not set")
        if key_header and not (key_variable and re.fullmatch(r"[A-Za-z0-9_-]+", key_header)):
            raise UsageError("--key-header takes a name such as X-Api-Key, and needs --api-key-env")
        # Connections stay open, so that a take's time does not include a handshake.
        self.session = self.requests.Session()
        self.adapter = self.requests.adapters.HTTPAdapter(pool_maxsize=MOST_AT_ONCE)

    def authorise(self, request: Any) -> Any:
        if self._key and _origin(request.url) == _origin(self.url):
            value = self._key if self._key_header else f"Bearer {self._key}"
            request.headers[self._key_header or "Authorization"] = value
        return request

    def failure(self, cause: str, **facts: Any) -> TakeFailed:
        return TakeFailed(without_key(cause, self._key), **facts)


class Exchange:
    """The calls that make one take. Its clock starts as the first of them is sent."""

    def __init__(self, server: Server, timeout_seconds: float) -> None:
        self.server, self._timeout_seconds = server, timeout_seconds
        self._start: float | None = None

    def elapsed(self) -> float:
        now = time.perf_counter()
        self._start = self._start or now
        return now - self._start

    def _left(self) -> float:
        if (left := self._timeout_seconds - self.elapsed()) <= 0:
            raise timed_out(self._timeout_seconds)
        return left

    @contextlib.contextmanager
    def _deadline(self, response: Any) -> Iterator[None]:
        """The client's timeout is for one read, so a server that drips would never meet it."""

        def cut() -> None:
            with contextlib.suppress(ValueError, RuntimeError, OSError):
                response.raw.shutdown()

        alarm = threading.Timer(self._left(), cut)
        alarm.daemon = True
        alarm.start()
        try:
            yield
        finally:
            alarm.cancel()

    def _read(self, response: Any) -> Reply:
        raw, body, arrivals = response.raw, bytearray(), []
        if (raw.length_remaining or 0) > MOST_BYTES:
            raise TakeFailed(TOO_LARGE)
        # A server sends one HTTP chunk for each piece that its model makes.
        pieces = (
            raw.read_chunked(_PIECE_BYTES, decode_content=True)
            if raw.chunked
            else iter(lambda: raw.read1(1 << 20, decode_content=True), b"")
        )
        for piece in pieces:
            arrivals.append((self.elapsed(), len(body) + len(piece)))
            body += piece
            if len(body) > MOST_BYTES:
                raise TakeFailed(TOO_LARGE)
            if not response.ok and len(body) > _ERROR_BYTES:
                break
        self._left()
        return Reply(body, response.headers, arrivals, raw.chunked, self.elapsed())

    def _send(self, method: str, url: str, body: object) -> tuple[int, Reply]:
        requests, session = self.server.requests, self.server.session
        headers = {"Accept-Encoding": "identity"}
        try:
            request = requests.Request(method, url, headers, json=body, auth=self.server.authorise)
            prepared = session.prepare_request(request)
            settings = session.merge_environment_settings(url, {}, True, None, None)
            # The adapter follows no redirect, and reads no body before its size is known.
            response = self.server.adapter.send(prepared, timeout=self._left(), **settings)
            with response, self._deadline(response):
                return response.status_code, self._read(response)
        except (OSError, ValueError, self.server.urllib3.exceptions.HTTPError) as error:
            self._left()
            is_outage = isinstance(error, requests.ConnectionError)
            what = "the server gave no answer" if is_outage else "the reply broke off"
            cause = f"{what}: {_root_cause(error)}"
            raise self.server.failure(cause, may_pass=True, is_outage=is_outage) from None

    def call(self, url: str, body: object = None) -> Reply:
        """POST a body, or GET without one. Only a download may be sent to another server."""
        for _ in range(_MOST_REDIRECTS):
            status, reply = self._send("GET" if body is None else "POST", url, body)
            if 200 <= status < 300:
                return reply
            if not (300 <= status < 400 and "Location" in reply.headers):
                said = reply.body[:_ERROR_BYTES].decode(errors="replace")
                wait = reply.headers.get("Retry-After", "")
                raise self.server.failure(
                    f"HTTP {status}: {said}",
                    may_pass=status in _PASSING_STATUSES,
                    wait_seconds=float(wait) if wait.isdecimal() else 0.0,
                )
            url = urljoin(url, reply.headers["Location"])
            if body is not None and _origin(url) != _origin(self.server.url):
                raise self.server.failure(
                    f"HTTP {status}: the server has moved to {url}; give that as --endpoint"
                )
        raise TakeFailed("the server redirects in a circle")

    def found(self, data: Any, place: str) -> Any:
        """Return what stands at a dotted place in JSON, which may hold more JSON as text."""
        value = data
        try:
            for step in place.split("."):
                value = json.loads(value) if isinstance(value, str | bytearray) else value
                value = value[int(step)] if isinstance(value, list) else value[step]
        except (LookupError, TypeError, ValueError, RecursionError):
            value = None
        if value is None or value == "":
            # Some services give their errors with status 200.
            said = data[:_ERROR_BYTES].decode(errors="replace")
            raise self.server.failure(f"the reply has no {place}: {said}")
        return value
