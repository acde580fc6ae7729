"""Levenshtein distance between sequences of symbols."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np


def _rows(reference: Sequence[Hashable], heard: Sequence[Hashable]) -> Iterator[Any]:
    """Yield, for each prefix of the reference, its distance to every prefix of `heard`."""
    codes: dict[Hashable, int] = {}
    coded = np.array([codes.setdefault(symbol, len(codes)) for symbol in heard], np.int32)
    steps = np.arange(len(heard) + 1, dtype=np.int32)
    row = steps
    yield row
    for symbol in reference:
        best = row + 1
        best[1:] = np.minimum(best[1:], row[:-1] + (coded != codes.get(symbol, -1)))
        row = np.minimum.accumulate(best - steps) + steps
        yield row


def prefix_distances(reference: Sequence[Hashable], heard: Sequence[Hashable]) -> list[int]:
    """Return the distance from each prefix of the reference, the empty one first, to `heard`."""
    return [int(row[-1]) for row in _rows(reference, heard)]


def align(
    reference: Sequence[Hashable], heard: Sequence[Hashable]
) -> list[tuple[int | None, int | None]]:
    """Return a cheapest alignment as position pairs; None marks a deletion or an insertion.

    Among equally cheap ones, it pairs symbols as early as it can.
    """
    table = [row.astype(np.uint16) for row in _rows(reference[::-1], heard[::-1])]
    pairs: list[tuple[int | None, int | None]] = []
    left, right = len(reference), len(heard)
    while left or right:
        here, there = len(reference) - left, len(heard) - right
        cost = int(table[left][right])
        paired = (
            left
            and right
            and cost == table[left - 1][right - 1] + (reference[here] != heard[there])
        )
        deleted = left and cost == table[left - 1][right] + 1
        inserted = right and cost == table[left][right - 1] + 1
        if paired and (reference[here] == heard[there] or not (deleted or inserted)):
            pairs.append((here, there))
            left, right = left - 1, right - 1
        elif deleted:
            pairs.append((here, None))
            left -= 1
        else:
            pairs.append((None, there))
            right -= 1
    return pairs
