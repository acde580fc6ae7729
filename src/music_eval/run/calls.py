"""Several slow calls at once, to a server or a program."""

from __future__ import annotations

import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def as_finished(call: Callable[[T], R], items: Iterable[T], concurrency: int) -> Iterator[R]:
    """Yield ``call(item)`` for each item, as it comes.

    An item is drawn only once an earlier result has been taken. The threads are daemons, so that
    Ctrl-C need not wait for a slow server.
    """
    finished: queue.SimpleQueue[tuple[R] | BaseException] = queue.SimpleQueue()

    def work(item: T) -> None:
        try:
            finished.put((call(item),))
        except BaseException as error:
            finished.put(error)

    def next_result() -> R:
        if isinstance(outcome := finished.get(), BaseException):
            raise outcome
        return outcome[0]

    running = 0
    for item in items:
        threading.Thread(target=work, args=(item,), daemon=True).start()
        running += 1
        if running == concurrency:
            yield next_result()
            running -= 1
    for _ in range(running):
        yield next_result()
