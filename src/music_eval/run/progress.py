"""Progress on stderr, shown only when a run takes a while: a bar in a terminal, lines in a log."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from music_eval.core.wording import counted

T = TypeVar("T")

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LOG_LINES = 30.0


def _bar(total: int, done: int, unit: str) -> Any:
    from tqdm import tqdm

    class Unwatched(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # its thread would make forking a worker unsafe

    return Unwatched(total=total, initial=done, unit=unit, leave=False, miniters=1)


def _with_bar(items: Iterable[T], total: int, unit: str) -> Iterator[T]:
    due = time.monotonic() + _QUIET_SECONDS
    bar = None
    with contextlib.ExitStack() as cleanup:
        for done, item in enumerate(items, 1):
            if bar is not None:
                bar.update()
            elif done < total and time.monotonic() > due:
                bar = cleanup.enter_context(_bar(total, done, unit))
            yield item


def _with_lines(items: Iterable[T], total: int, unit: str) -> Iterator[T]:
    """A bar returns to the start of its line, which in a log leaves the next line stuck to it."""
    due = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
    for done, item in enumerate(items, 1):
        if done < total and time.monotonic() > due:
            print(f"music-eval: {done} of {counted(total, unit)} done", file=sys.stderr, flush=True)
            due = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES
        yield item


def with_progress(
    items: Iterable[T], total: int, *, show: bool = True, unit: str = "case"
) -> Iterator[T]:
    """Yield `items`. A terminal or notebook gets a bar."""
    if not show:
        yield from items
    elif sys.stderr.isatty() or "ipykernel" in sys.modules:
        yield from _with_bar(items, total, unit)
    else:
        yield from _with_lines(items, total, unit)
