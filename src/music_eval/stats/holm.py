"""Holm's correction of p values for their number."""

from __future__ import annotations

from collections.abc import Sequence


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Return p values that hold the chance of any false finding to their level.

    None marks a test that could not be made; it stays None and does not count.

    Examples
    --------
    >>> holm([0.01, None, 0.04, 0.03])
    [0.03, None, 0.06, 0.06]
    """
    rising = sorted((p, at) for at, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    highest = 0.0
    for rank, (p, at) in enumerate(rising):
        adjusted[at] = highest = max(highest, min(1.0, p * (len(rising) - rank)))
    return adjusted
