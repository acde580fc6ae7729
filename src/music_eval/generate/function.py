"""A model that is a Python function, which returns audio or yields it in chunks."""

from __future__ import annotations

import inspect
import os
import queue
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent import futures
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any

from music_eval.core import rules
from music_eval.core.errors import InputError, MusicEvalError, UsageError, traced
from music_eval.core.late import users_code
from music_eval.generate.model import (
    MOST_BYTES,
    TOO_LARGE,
    Model,
    Request,
    Take,
    TakeFailed,
    content_mark,
    timed_out,
)
from music_eval.io.audio import Audio, audio_from_array
from music_eval.io.tensors import clips_of, samples_and_rate
from music_eval.io.wav import write_wave_blocks

_Job = tuple[Callable[[], Take], "futures.Future[Take]", threading.Event]


def _audio(given: object) -> Audio:
    parts = samples_and_rate(given)
    if parts is None and isinstance(given, tuple) and samples_and_rate(given[::-1]):
        raise TakeFailed("the function gave (rate, samples); give (samples, rate)")
    if parts is None:
        raise TakeFailed(
            f"the function gave {type(given).__name__}; give (samples, rate), a path or a file's "
            "bytes, or yield (samples, rate)"
        )
    clips = clips_of(*parts)
    if len(clips) > 1:
        raise TakeFailed(f"the function gave a batch of {len(clips)} clips; give one")
    return audio_from_array(*clips[0])


def _write(path: Path, pieces: list[Audio]) -> None:
    first = pieces[0]
    if any((p.sample_rate, p.channels) != (first.sample_rate, first.channels) for p in pieces):
        raise TakeFailed("the function's chunks differ in sample rate or in channels")
    # Floats keep overs and NaN for the metrics to find.
    floats = any(piece.encoding.width_bytes > 2 for piece in pieces)
    blocks = (piece.read(0, piece.frames).T for piece in pieces)
    write_wave_blocks(path, blocks, first.sample_rate, first.channels, floats=floats)


def _saved(given: Any, path: Path, start: float, timeout_seconds: float) -> Take:
    if isinstance(given, bytes | str | os.PathLike):
        seconds = time.perf_counter() - start
        if isinstance(given, bytes):
            path.write_bytes(given)
        else:
            shutil.copyfile(given, path)
        return Take(path, seconds)
    is_stream = isinstance(given, Iterator)
    pieces, arrivals, values, size = [], [], {}, 0
    for chunk in given if is_stream else [given]:
        # The clock is read after the copy from a GPU, which waits for the work that is queued.
        if (piece := _audio(chunk)).frames:
            pieces.append(piece)
            arrivals.append(time.perf_counter() - start)
        if isinstance(chunk, Mapping) and "values" in chunk:
            values.update(rules.checked(chunk, "values", rules.named_numbers))
        size += 4 * piece.frames * piece.channels
        if size > MOST_BYTES:
            raise TakeFailed(TOO_LARGE)
        if time.perf_counter() - start > timeout_seconds:
            raise timed_out(timeout_seconds)
    if not pieces:
        raise TakeFailed("the function gave no samples")
    _write(path, pieces)
    ends = (frames / pieces[0].sample_rate for frames in accumulate(p.frames for p in pieces))
    chunks = list(zip(arrivals, ends, strict=True)) if is_stream else []
    return Take(path, arrivals[-1], chunks, values=values)


class Function(Model):
    """A function that is given, by keyword, those fields of a case that it names.

    It runs in threads that last for the whole run, since a warm-up prepares only its own thread
    for CUDA graphs, and since a call that hangs must not hang the run.
    """

    def __init__(self, function: str | Callable[..., Any], concurrency: int) -> None:
        self._call = users_code(function) if isinstance(function, str) else function
        if not callable(self._call):
            raise UsageError("--function must name a function, as MODULE:NAME")
        if inspect.iscoroutinefunction(self._call) or inspect.isasyncgenfunction(self._call):
            raise UsageError("--function is async; name a plain one that calls it with asyncio.run")
        parameters = inspect.signature(self._call).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        self._names = {p.name for p in named}
        self._takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters)
        self.needs = {p.name for p in named if p.default is p.empty}
        name = getattr(self._call, "__qualname__", None) or repr(self._call)
        module = sys.modules.get(getattr(self._call, "__module__", ""))
        source = content_mark(getattr(module, "__file__", None) or "")
        self.identity = [function if isinstance(function, str) else name, source]
        self._concurrency, self._is_started = concurrency, False
        self._jobs: queue.SimpleQueue[_Job | None] = queue.SimpleQueue()
        self._starting = threading.Lock()

    def sends(self, name: str) -> bool:
        return name in self._names or (self._takes_all and "." not in name)

    def _serve(self) -> None:
        for work, outcome, started in iter(self._jobs.get, None):
            if outcome.set_running_or_notify_cancel():
                started.set()
                try:
                    outcome.set_result(work())
                except BaseException as error:
                    outcome.set_exception(error)

    def _take(self, request: Request, folder: Path, timeout_seconds: float) -> Take:
        keywords = {name: value for name, value in request.items() if self.sends(name)}
        try:
            start = time.perf_counter()
            return _saved(self._call(**keywords), folder / "take", start, timeout_seconds)
        except InputError as error:
            raise TakeFailed(f"what the function gave cannot be used: {error}") from None
        except MusicEvalError:
            raise
        except (Exception, SystemExit) as error:
            cause = f"the function raised {traced(error)}"
            raise TakeFailed(cause, may_pass=True) from None

    def make(self, request: Request, folder: Path, timeout_seconds: float) -> Take:
        with self._starting:
            for _ in range(0 if self._is_started else self._concurrency):
                threading.Thread(target=self._serve, daemon=True).start()
            self._is_started = True
        outcome: futures.Future[Take] = futures.Future()
        started = threading.Event()
        self._jobs.put((partial(self._take, request, folder, timeout_seconds), outcome, started))
        if not started.wait(timeout_seconds) and outcome.cancel():
            raise TakeFailed(
                "the function is still busy with a take that timed out", is_outage=True
            )
        try:
            return outcome.result(timeout_seconds)
        except futures.TimeoutError:
            raise timed_out(timeout_seconds) from None

    def close(self) -> None:
        for _ in range(self._concurrency):
            self._jobs.put(None)
