"""Levenshtein distance between sequences of symbols, by Myers's bit-parallel algorithm."""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence

# Along a row of Levenshtein's table, the bits of the cells that are one more than the cell before,
# and of those that are one less.
Steps = tuple[int, int]


def _rows(reference: Iterable[Hashable], heard: Sequence[Hashable]) -> Iterator[Steps]:
    """Yield, for each prefix of the reference, its distances to every prefix of `heard`."""
    places: dict[Hashable, int] = {}
    for at, symbol in enumerate(heard):
        places[symbol] = places.get(symbol, 0) | 1 << at
    every = (1 << len(heard)) - 1
    up, down = every, 0
    yield up, down
    for symbol in reference:
        equal = places.get(symbol, 0) | down
        same = ((equal & up) + up ^ up | equal) & every  # as the cell above and before
        more = (down | every ^ (same | up)) << 1 | 1  # than the cell above
        up, down = ((same & up) << 1 | every ^ (same | more)) & every, more & same
        yield up, down


def prefix_distances(reference: Sequence[Hashable], heard: Sequence[Hashable]) -> list[int]:
    """Return the distance from each prefix of the reference, the empty one first, to `heard`."""
    rows = enumerate(_rows(reference, heard))
    return [count + up.bit_count() - down.bit_count() for count, (up, down) in rows]


def distance(reference: Sequence[Hashable], heard: Sequence[Hashable]) -> int:
    """Return the fewest substitutions, deletions and insertions that turn one into the other."""
    ((up, down),) = deque(_rows(reference, heard), maxlen=1)
    return len(reference) + up.bit_count() - down.bit_count()


def align(
    reference: Sequence[Hashable], heard: Sequence[Hashable]
) -> list[tuple[int | None, int | None]]:
    """Return a cheapest alignment as position pairs; None marks a deletion or an insertion.

    Among equally cheap ones, it pairs symbols as early as it can.
    """
    rows = list(_rows(reference[::-1], heard[::-1]))

    def cost_of(left: int, right: int) -> int:
        (up, down), before = rows[left], (1 << right) - 1
        return left + (up & before).bit_count() - (down & before).bit_count()

    pairs: list[tuple[int | None, int | None]] = []
    left, right = len(reference), len(heard)
    while left or right:
        here, there = len(reference) - left, len(heard) - right
        # To pair equal symbols is never dearer than anything else.
        differ = not (left and right and reference[here] == heard[there])
        if differ and left and cost_of(left, right) > cost_of(left - 1, right):
            pairs.append((here, None))
            left -= 1
        elif differ and right and cost_of(left, right) > cost_of(left, right - 1):
            pairs.append((None, there))
            right -= 1
        else:
            pairs.append((here, there))
            left, right = left - 1, right - 1
    return pairs
