"""Cases that are measured in one process, and yet send their inputs through a model together."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from music_eval.core.batches import Output
from music_eval.core.shared_model import Service, SharedModel, served_by

# Each case that waits holds its audio and a few windows of it.
_MOST_WAITING = 64


class _Abandoned(BaseException):
    """Unwinds a case that was waiting when the caller was interrupted."""


@dataclass
class _Call:
    model: SharedModel
    method: str
    items: Mapping[bytes, bytes]
    outputs: dict[bytes, Output] | None = None
    answered: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))


class Lockstep:
    """Runs each case until it needs a model, and then answers all of them in one call.

    A metric calls its model in the middle of `measure`, so a case that waits needs a thread. Only
    one thread runs at a time, so metrics need not be safe for threads. Models run in the caller's.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._work: deque[Callable[[], None]] = deque()
        self._waiting: list[_Call] = []
        self._paused = threading.Semaphore(0)
        self._errors: list[BaseException] = []
        self._is_over = False

    def devices(self, model: SharedModel) -> tuple[str, ...]:
        return self._service.devices(model)

    def run(
        self, model: SharedModel, method: str, items: Mapping[bytes, bytes]
    ) -> dict[bytes, Output]:
        call = _Call(model, method, items)
        self._waiting.append(call)
        if not self._is_over:
            self._paused.release()
            call.answered.acquire()
        if call.outputs is None:
            raise _Abandoned
        return call.outputs

    def _take_work(self) -> None:
        try:
            with served_by(self):
                while self._work:
                    self._work.popleft()()
        except BaseException as error:
            self._errors.append(error)
        finally:
            self._paused.release()

    def _answer(self) -> None:
        first = self._waiting[0]
        alike = [c for c in self._waiting if (c.model, c.method) == (first.model, first.method)]
        items = {key: item for call in alike for key, item in call.items.items()}
        outputs = self._service.run(first.model, first.method, items)
        for call in alike:
            self._waiting = [other for other in self._waiting if other is not call]
            call.outputs = {key: outputs[key] for key in call.items}
            call.answered.release()
            self._paused.acquire()

    def complete(self, work: Sequence[Callable[[], None]]) -> None:
        """Do each piece of work, in which `SharedModel.run` may be called."""
        self._work.extend(work)
        try:
            while (self._work or self._waiting) and not self._errors:
                if self._work and len(self._waiting) < _MOST_WAITING:
                    threading.Thread(target=self._take_work, daemon=True).start()
                    self._paused.acquire()
                else:
                    self._answer()
        finally:
            self._is_over = True
            self._work.clear()
            for call in self._waiting:
                call.answered.release()
        if self._errors:
            raise self._errors[0]
