"""How much of this machine a run may use, with a container's limits taken into account."""

from __future__ import annotations

import contextlib
import math
import os
import re
from pathlib import Path

_USABLE_SHARE = 0.8


def _numbers_in(path: str, pattern: str = r"\d+") -> list[int]:
    with contextlib.suppress(OSError):
        return [int(number) for number in re.findall(pattern, Path(path).read_text("ascii"))]
    return []


def available_cores() -> int:
    """Return how many cores this process may keep busy."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    quota = _numbers_in("/sys/fs/cgroup/cpu.max")
    return min(cores, math.ceil(quota[0] / quota[1])) if len(quota) == 2 else cores


def available_memory_bytes() -> int | None:
    """Return how much memory new processes can have; None where that cannot be learnt."""
    bounds = [1024 * kib for kib in _numbers_in("/proc/meminfo", r"MemAvailable:\s+(\d+)")]
    bounds += _numbers_in("/sys/fs/cgroup/memory.max")
    with contextlib.suppress(AttributeError, ValueError, OSError):
        bounds.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
    return min(bounds, default=None)


def jobs_that_fit(jobs: int, bytes_per_job: int) -> int:
    """Return `jobs`, or fewer if their models would not fit into memory; at least one."""
    memory = available_memory_bytes() if bytes_per_job else None
    return (
        jobs if memory is None else max(1, min(jobs, int(_USABLE_SHARE * memory / bytes_per_job)))
    )
