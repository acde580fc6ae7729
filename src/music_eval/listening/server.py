"""The study's web server. It hands out the page and the listed clips, and nothing else."""

from __future__ import annotations

import contextlib
import hmac
import re
import socket
import sqlite3
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, UsageError, os_cause
from music_eval.core.extras import require
from music_eval.core.files import OutputError
from music_eval.core.json_input import parse_json
from music_eval.core.text import StrPath, decode_text
from music_eval.listening.store import Conflict, Store
from music_eval.listening.study import Data, Study

MOST_BODY_BYTES = 1_000_000
_COOKIE = "study_token"
_BURST_SECONDS = 10
_MOST_CLIENTS = 10_000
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
    def __init__(self, folder: Path, access: Access) -> None:
        self.web = require("starlette.responses", "listening", "the study server")
        self.study, self.access = Study(folder / "study.json"), access
        self.store, self.limit = Store(folder, self.study), _RateLimit(access.requests_per_second)
        self.store.responses(export=True)
        clips = (
            str(trial.get(side)) for trial in self.study.trials for side in ("audio_a", "audio_b")
        )
        names = [
            "index.html",
            "study.json",
            *(name for name in clips if re.fullmatch(r"audio/[\w-]+\.wav", name)),
        ]
        self.files = {f"/{name}": folder.resolve() / name for name in names}
        self.files["/"] = self.files["/index.html"]
        self.actions: dict[str, Callable[[Any], tuple[int, Data]]] = {
            "/session": lambda message: (200, self.store.session(self.study.rater(message))),
            "/answer": self._answer,
            "/finish": lambda message: self._finished(
                self.store.finish(self.study.rater(message), [])
            ),
            "/submit": self._submit,
        }

    def _answer(self, message: Any) -> tuple[int, Data]:
        self.store.save(self.study.rater(message), self.study.answer(message))
        return 200, {"saved": message["trial_id"]}

    def _submit(self, message: Any) -> tuple[int, Data]:
        response = self.study.response(message)
        return self._finished(
            self.store.finish(response["rater_id"], response["answers"], response["submitted_at"])
        )

    def _finished(self, name: str) -> tuple[int, Data]:
        code = self.access.completion_code
        return 201, {"saved": name, **({"completion_code": code} if code else {})}

    def _refuse(self, status: int, reason: str, **headers: str) -> Any:
        return self.web.JSONResponse(
            {"error": reason.encode(errors="replace").decode()}, status, {**_HEADERS, **headers}
        )

    def _is_admitted(self, request: Any) -> bool:
        offered = (
            request.query_params.get("token"),
            request.cookies.get(_COOKIE),
            request.headers.get("authorization", "").removeprefix("Bearer "),
        )
        wanted = (self.access.token or "").encode()
        return not wanted or any(
            hmac.compare_digest((own or "").encode(errors="replace"), wanted) for own in offered
        )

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
            status, content = await run_in_threadpool(
                self.actions[request.scope["path"]], parse_json(decode_text(body))
            )
        except InputError as error:
            return self._refuse(400, error.cause)
        except Conflict as error:
            return self._refuse(409, str(error))
        except (sqlite3.Error, OutputError):
            return self._refuse(503, "the server cannot save just now")
        return self.web.JSONResponse(content, status, _HEADERS)

    async def respond(self, request: Any) -> Any:
        path = request.scope["path"]
        if not self.limit.allows(request.client.host if request.client else ""):
            return self._refuse(429, "too many requests", **{"Retry-After": "1"})
        if not self._is_admitted(request):
            return self._refuse(403, "open the link that you were given, with its token")
        if request.method == "POST" and path in self.actions:
            return await self._post(request)
        file = self.files.get(path) if request.method != "POST" else None
        if (
            file is None or file.resolve() != file or not file.is_file()
        ):  # a link could lead anywhere
            return self._refuse(404, "not found")
        response = self.web.FileResponse(file, headers=_HEADERS)
        if self.access.token and file.suffix == ".html":
            response.set_cookie(_COOKIE, self.access.token, httponly=True, samesite="lax")
        return response


def study_app(folder: StrPath, **access: Any) -> Any:
    """Return the study as an ASGI application; see `Access` for the keywords."""
    handler = _Handler(Path(folder), Access(**access))
    from starlette.applications import Starlette
    from starlette.routing import Route

    return Starlette(
        routes=[Route("/{path:path}", handler.respond, methods=["GET", "HEAD", "POST"])]
    )


def serve_listening_study(
    folder: StrPath,
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    announce: Callable[[str], None] = print,
    **access: Any,
) -> None:
    """Serve a study until Ctrl-C. `announce` gets its URL once it can be reached."""
    uvicorn = require("uvicorn", "listening", "the study server")
    app = study_app(folder, **access)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=1024
        )
    except (OSError, OverflowError) as error:
        cause = os_cause(error) if isinstance(error, OSError) else error
        raise UsageError(
            f"cannot listen on {host}:{port}: {cause}; choose another --port"
        ) from None
    with listener, contextlib.suppress(KeyboardInterrupt):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        settings = uvicorn.Config(
            app,
            log_level="error",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(settings).run([listener])
