"""The study's web server. It hands out the page and the listed clips, and nothing else."""

from __future__ import annotations

import contextlib
import hmac
import socket
import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote

from music_eval.core.errors import InputError, MusicEvalError, UsageError, os_cause
from music_eval.core.extras import require
from music_eval.core.files import OutputError
from music_eval.core.json_input import parse_json
from music_eval.core.text import StrPath, decode_text
from music_eval.listening.edition import Edition
from music_eval.listening.page import locked_page
from music_eval.listening.store import AlreadyFinished, Conflict, Displaced

MOST_BODY_BYTES = 1_000_000
_COOKIE = "study_token"
_BURST_SECONDS = 10
_MOST_CLIENTS = 10_000
_OTHER_BUILD = "this answer belongs to another build of the study; reload the page"
_CANNOT_SAVE = "the server cannot save just now"
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}


@dataclass(frozen=True)
class Access:
    """Who may use the server, how fast (per address), and what a finished rater is told."""

    token: str | None = None
    completion_code: str | None = None
    requests_per_second: float = 300.0


class _RateLimit:
    """A token bucket per address."""

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._buckets: dict[str, tuple[float, float]] = {}

    def allows(self, client: str) -> bool:
        moment, most = time.monotonic(), max(1.0, _BURST_SECONDS * self.per_second)
        left, then = self._buckets.pop(client, (most, moment))
        left = min(most, left + (moment - then) * self.per_second)
        self._buckets[client] = (left - (left >= 1), moment)
        if len(self._buckets) > _MOST_CLIENTS:
            del self._buckets[next(iter(self._buckets))]
        return left >= 1


class _Handler:
    def __init__(self, folder: Path, access: Access, notify: Callable[[str], None] | None) -> None:
        self.web = require("starlette.responses", "listening", "the study server")
        self.folder, self.access, self.notify = folder, access, notify
        self.limit = _RateLimit(access.requests_per_second)
        self.stamp, self.last_news = self._stamp(), ""
        self.current = Edition(folder, access.completion_code)
        # Earlier builds stay, so that answers which are on their way are still saved.
        self.editions = {self.current.study.id: self.current}

    def _stamp(self) -> tuple[int, int] | None:
        try:
            status = (self.folder / "study.json").stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns

    def _follow_rebuild(self) -> None:
        stamp = self._stamp()
        if stamp in (None, self.stamp):
            return
        self.stamp, news = stamp, "the study was rebuilt, and the new build is being served"
        try:
            self.current = Edition(self.folder, self.access.completion_code)
            self.editions[self.current.study.id] = self.current
        except MusicEvalError as error:
            news = f"the study changed and cannot be read, so its last build is served: {error}"
        self._tell(news)

    def _tell(self, news: str) -> None:
        self.last_news = news
        if self.notify:
            self.notify(news)

    def _refuse(self, status: int, reason: str, code: str | None = None, **headers: str) -> Any:
        content = {"error": reason.encode(errors="replace").decode()}
        return self.web.JSONResponse(
            {**content, "code": code} if code else content, status, {**_HEADERS, **headers}
        )

    def _is_admitted(self, request: Any) -> bool:
        # People add "?rater=anna" to a link that has a "?" already.
        mended = dict(parse_qsl(request.url.query.replace("?", "&")))
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        offered = (
            request.query_params.get("token"),
            mended.get("token"),
            unquote(request.cookies.get(_COOKIE, "")),
            # Headers arrive as Latin-1, whatever their bytes meant.
            bearer.encode("latin-1").decode(errors="replace"),
        )
        wanted = (self.access.token or "").encode()
        return not wanted or any(
            hmac.compare_digest((own or "").encode(errors="replace"), wanted) for own in offered
        )

    def _act(self, path: str, message: Any) -> Any:
        named = message.get("study_id") if isinstance(message, dict) else None
        if isinstance(named, str) and named not in self.editions:
            return self._refuse(400, _OTHER_BUILD, "replaced")
        edition = self.editions[named] if isinstance(named, str) else self.current
        try:
            status, content = edition.actions[path](edition.study.rater(message), message)
        except Displaced as error:
            if edition.study.id != self.current.study.id:
                return self._refuse(400, _OTHER_BUILD, "replaced")
            if str(error) != self.last_news:
                self._tell(str(error))
            return self._refuse(503, _CANNOT_SAVE)
        if edition.study.id != self.current.study.id:
            content["replaced"] = True
        # The page believes only a reply that names its request, which no proxy or cache can.
        if isinstance(message.get("ticket"), str) and message["ticket"].isalnum():
            content["ticket"] = message["ticket"]
        return self.web.JSONResponse(content, status, _HEADERS)

    async def _post(self, request: Any) -> Any:
        from starlette.concurrency import run_in_threadpool

        body, stated = b"", request.headers.get("content-length", "0")
        fits = stated.isdecimal() and len(stated) < 10 and int(stated) <= MOST_BODY_BYTES
        while fits and len(body) <= MOST_BODY_BYTES:
            message = await request.receive()
            body += message.get("body", b"")
            if not message.get("more_body"):
                break
        if not 0 < len(body) <= MOST_BODY_BYTES:
            return self._refuse(413, f"a request must have 1 to {MOST_BODY_BYTES:,} bytes")
        try:
            return await run_in_threadpool(
                self._act, request.scope["path"], parse_json(decode_text(body))
            )
        except InputError as error:
            return self._refuse(400, error.cause)
        except AlreadyFinished as error:
            return self._refuse(409, str(error), "finished")
        except Conflict as error:
            return self._refuse(409, str(error))
        except (sqlite3.Error, OutputError):
            return self._refuse(503, _CANNOT_SAVE)

    def _page(self, is_admitted: bool) -> Any:
        if not is_admitted:
            return self.web.HTMLResponse(locked_page(), 403, _HEADERS)
        response = self.web.HTMLResponse(self.current.page, headers=_HEADERS)
        if self.access.token:
            response.set_cookie(
                _COOKIE, quote(self.access.token, safe=""), httponly=True, samesite="lax"
            )
        return response

    async def respond(self, request: Any) -> Any:
        path, is_post = request.scope["path"], request.method == "POST"
        if not self.limit.allows(request.client.host if request.client else ""):
            return self._refuse(429, "too many requests", **{"Retry-After": "1"})
        self._follow_rebuild()
        if path in ("/", "/index.html") and not is_post:
            return self._page(self._is_admitted(request))
        if not self._is_admitted(request):
            return self._refuse(403, "open the link that you were given, with its token")
        if is_post and path in self.current.actions:
            return await self._post(request)
        file = None if is_post else self.current.files.get(path)
        # A link could lead anywhere.
        if file is None or file.resolve() != file or not file.is_file():
            return self._refuse(404, "not found")
        return self.web.FileResponse(file, headers=_HEADERS)

    def app(self) -> Any:
        from starlette.applications import Starlette
        from starlette.routing import Route

        everything = Route("/{path:path}", self.respond, methods=["GET", "HEAD", "POST"])
        return Starlette(routes=[everything])

    def close(self) -> None:
        for edition in self.editions.values():
            edition.store.close()


def _listener(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        cause = os_cause(error) if isinstance(error, OSError) else error
        raise UsageError(
            f"cannot listen on {host}:{port}: {cause}; choose another --port"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_listening_study(
    folder: StrPath,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    announce: Callable[[str], None] = print,
    notify: Callable[[str], None] | None = None,
    **access: Any,
) -> None:
    """Serve a study of any method, and store every answer as it comes, until Ctrl-C.

    Parameters
    ----------
    folder : from `init_listening_study`; if it is rebuilt, the new build is served
    host, port : where to listen; port 0 picks a free one
    announce : gets the study's URL once it can be reached
    notify : gets a sentence when the study is rebuilt, or its database is taken away
    **access : ``token``, which links must carry; ``completion_code``, which a rater is shown
        on finishing; and ``requests_per_second`` from one address, 300 by default

    Returns
    -------
    None, once interrupted.

    Raises
    ------
    InputError
        The folder holds no study, or its database cannot be opened.
    UsageError
        The port cannot be used.
    MissingExtraError
        The ``listening`` extra is not installed.
    """
    uvicorn = require("uvicorn", "listening", "the study server")
    handler = _Handler(Path(folder), Access(**access), notify)
    settings = uvicorn.Config(
        handler.app(),
        log_level="error",
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    with (
        contextlib.closing(handler),
        _listener(host, port) as listener,
        contextlib.suppress(KeyboardInterrupt),
    ):
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        uvicorn.Server(settings).run([listener])
