"""A progress bar on stderr that appears only when a run takes a while."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from music_eval.core.extras import is_installed

T = TypeVar("T")

_QUIET_SECONDS = 2.0
_SECONDS_BETWEEN_LOG_LINES = 30.0


def _bar(total: int, done: int, unit: str) -> Any:
    from tqdm import tqdm

    class Unwatched(tqdm):  # type: ignore[type-arg]
        monitor_interval = 0  # its thread would make forking a worker unsafe

    pause = 0.1 if sys.stderr.isatty() else _SECONDS_BETWEEN_LOG_LINES
    return Unwatched(
        total=total, initial=done, unit=unit, leave=False, mininterval=pause, miniters=1
    )


def with_progress(
    items: Iterable[T], total: int, *, show: bool = True, unit: str = "case"
) -> Iterator[T]:
    """Yield `items`. Without tqdm there is no bar."""
    due = time.monotonic() + _QUIET_SECONDS
    bar = None
    with contextlib.ExitStack() as cleanup:
        for done, item in enumerate(items, 1):
            if bar is not None:
                bar.update()
            elif show and done < total and time.monotonic() > due:
                show = False
                bar = (
                    cleanup.enter_context(_bar(total, done, unit)) if is_installed("tqdm") else None
                )
            yield item
