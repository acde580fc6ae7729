"""Numbers as an analysis stores them."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any


def rounded(value: Any) -> Any:
    """Return six decimals, or None for what is not known."""
    return None if value is None or math.isnan(value) else round(float(value), 6) + 0.0


def rounded_interval(ends: Iterable[float] | None) -> list[float] | None:
    interval = [] if ends is None else list(map(rounded, ends))
    return interval if interval and None not in interval else None


def rate(part: float, whole: float) -> float | None:
    return rounded(part / whole) if whole else None
