"""The process that holds one copy of a shared model on one device.

It takes batches on one connection, or lane. On a CPU it forks a child for each of several lanes
once the model is loaded, so that many cores work on one copy of the weights.
"""

from __future__ import annotations

import contextlib
import os
import signal
import time
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from music_eval.core.batches import Batcher, DeviceLost, Failure, Output
from music_eval.core.shared_model import SharedModel, load_on
from music_eval.run.processes import end_process, obey_parent, process_context


@dataclass(frozen=True)
class Devices:
    """The first process of a model has found these, and takes the first."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Loaded:
    lanes: int


@dataclass(frozen=True)
class Finished:
    outputs: list[Output]
    seconds: float


# A `Failure` says that the model cannot be loaded, or why its device was lost.
Message = Devices | Loaded | Finished | Failure


def _serve_lane(lane: Any, model: SharedModel, device: str, batcher: Batcher) -> NoReturn:
    try:
        with model.running(device):
            while (request := lane.recv()) is not None:
                method, items = request
                started = time.monotonic()
                outputs = batcher.run(method, items, len(items))
                lane.send(Finished(outputs, time.monotonic() - started))
    except DeviceLost as error:  # a new process takes over
        with contextlib.suppress(OSError):
            lane.send(Failure.of(error))
        os._exit(1)
    except BaseException:  # the parent is gone
        os._exit(1)
    os._exit(0)


def _fork_lanes(lanes: Sequence[Any], model: SharedModel, device: str, batcher: Batcher) -> None:
    """Serve each lane in a child. If one dies, so does this process, and in the same way."""
    children = set()
    for lane in lanes:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # our other thread holds no lock
            child = os.fork()
        if not child:
            for other in lanes:
                if other is not lane:
                    other.close()
            _serve_lane(lane, model, device, batcher)
        children.add(child)
        lane.close()
    while children:
        child, status = os.wait()
        if child in children and (code := os.waitstatus_to_exitcode(status)):
            for other in children - {child}:
                os.kill(other, signal.SIGKILL)
            if code < 0:
                os.kill(os.getpid(), -code)
            os._exit(abs(code))
        children.discard(child)


def _serve(lanes: Sequence[Any], model: SharedModel, device: str | None) -> None:
    obey_parent()
    try:
        if device is None:
            names = model.find_devices()
            lanes[0].send(Devices(names))
            device = names[0]
        batcher = load_on(model, device)
    except (Exception, SystemExit) as error:
        lanes[0].send(Failure.of(error))
        return
    count = len(lanes) if model.can_fork(device) else 1
    lanes[0].send(Loaded(count))
    if count > 1:
        _fork_lanes(lanes, model, device, batcher)
    else:
        _serve_lane(lanes[0], model, device, batcher)


class ModelProcess:
    """The parent's end. Without a `device`, the process finds the devices and takes the first.

    Attributes
    ----------
    lanes : how many batches it takes at once; 0 until the model is loaded
    dead : set once `messages` has found that the process is gone
    """

    def __init__(self, model: SharedModel, device: str | None, most_lanes: int) -> None:
        context = process_context()
        count = most_lanes if model.can_fork(device or "cpu") else 1
        ours, theirs = zip(*(context.Pipe() for _ in range(count)), strict=True)
        self._connections = list(ours)
        self._process = context.Process(target=_serve, args=(theirs, model, device))
        try:
            self._process.start()
        finally:
            for connection in theirs:
                connection.close()
        self.device, self.lanes, self.dead = device, 0, False
        self.started = time.monotonic()

    @property
    def handles(self) -> list[Any]:
        """What `multiprocessing.connection.wait` should watch."""
        return [*self._connections[: self.lanes or 1], self._process.sentinel]

    def send(self, lane: int, method: str, items: Sequence[bytes]) -> None:
        with contextlib.suppress(OSError):  # `messages` finds out that it died
            self._connections[lane].send((method, items))

    def messages(self) -> Iterator[tuple[int, Message]]:
        """Yield (lane, message) for all that has arrived."""
        self.dead = not self._process.is_alive()
        for lane, connection in enumerate(self._connections[: self.lanes or 1]):
            try:
                while connection.poll():
                    message = connection.recv()
                    if isinstance(message, Devices):
                        self.device = message.names[0]
                    elif isinstance(message, Loaded):
                        self.lanes = message.lanes
                    yield lane, message
            except (EOFError, OSError):
                self.dead = True

    def stop(self, patience_seconds: float = 0) -> int | None:
        """End the process and its lanes; return its exit code. Be patient only if it is idle."""
        for connection in self._connections[: self.lanes] if patience_seconds else ():
            with contextlib.suppress(OSError):
                connection.send(None)
        exit_code = end_process(self._process, patience_seconds)
        for connection in self._connections:
            connection.close()
        return exit_code
