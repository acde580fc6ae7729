"""Which clip is on which side, what is repeated, and in which order each rater hears it."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass

from music_eval.listening.building.comparisons import Comparison

_MOST_ORDERS = 200
_MOST_ORDER_ENTRIES = 100_000


@dataclass(frozen=True)
class Showing:
    """One trial: a comparison by position, with its sides swapped or not."""

    comparison: int
    swapped: bool
    is_repeat: bool


def _spaced(
    singles: list[Showing], twins: list[tuple[Showing, Showing]], generator: random.Random
) -> list[Showing]:
    """Shuffle, with each repeat half of the session after its first showing."""
    total = len(singles) + 2 * len(twins)
    placed = {}
    for position, (first, second) in zip(
        generator.sample(range(total // 2), len(twins)), twins, strict=True
    ):
        placed[position], placed[position + (total + 1) // 2] = first, second
    rest = iter(generator.sample(singles, len(singles)))
    return [placed.get(position) or next(rest) for position in range(total)]


def plan_trials(
    comparisons: Sequence[Comparison],
    repeat_fraction: float,
    per_rater: int | None,
    generator: random.Random,
) -> tuple[list[Showing], list[list[int]]]:
    """Return the trials, and the raters' orders as positions among them.

    A repeat swaps its sides, and the other comparisons of two systems alternate, so each system
    is on each side equally often. Successive raters' subsets cover the comparisons evenly.
    """
    count = len(comparisons)
    repeats = set(
        generator.sample(range(count), max(round(count * repeat_fraction), repeat_fraction > 0))
    )
    shown: dict[int, tuple[Showing, ...]] = {}
    turns: dict[tuple[tuple[str, ...], bool], bool] = {}
    for index in generator.sample(range(count), count):
        systems = [side.system for side in comparisons[index].sides]
        key = (tuple(sorted(systems)), index in repeats)
        turns[key] = not turns.get(key, generator.random() < 0.5)
        swapped = turns[key] != (systems[0] > systems[1])
        shown[index] = (Showing(index, swapped, False), Showing(index, not swapped, True))[
            : 1 + (index in repeats)
        ]

    def session(indices: Sequence[int]) -> list[Showing]:
        twins = [(shown[index][0], shown[index][1]) for index in indices if index in repeats]
        return _spaced(
            [shown[index][0] for index in indices if index not in repeats], twins, generator
        )

    trials, size = session(range(count)), min(per_rater or count, count)
    position = {showing: at for at, showing in enumerate(trials)}
    orders = []
    deck: list[int] = []
    for _ in range(max(-(-count // size), min(_MOST_ORDERS, _MOST_ORDER_ENTRIES // size))):
        hand, deck = deck[:size], deck[size:]
        if len(hand) < size:
            fresh, held = generator.sample(range(count), count), set(hand)
            dealt = set([index for index in fresh if index not in held][: size - len(hand)])
            hand, deck = [*hand, *sorted(dealt)], [index for index in fresh if index not in dealt]
        orders.append([position[showing] for showing in session(hand)])
    return trials, orders
