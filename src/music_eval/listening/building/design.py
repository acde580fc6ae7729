"""Which clips each rater hears, on which side, and in which order."""

from __future__ import annotations

import math
import random
from collections.abc import Iterator, Sequence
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


def _order_count(count: int, size: int) -> int:
    """Return how many orders to plan: a whole number of rounds, if few enough make one."""
    most = min(_MOST_ORDERS, _MOST_ORDER_ENTRIES // size)
    even = count // math.gcd(count, size)
    return most // even * even if even <= most else max(-(-count // size), most)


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
        first, again = Showing(index, swapped, False), Showing(index, not swapped, True)
        shown[index] = (first, again) if index in repeats else (first,)

    def session(indices: Sequence[int]) -> list[Showing]:
        twins = [(shown[index][0], shown[index][1]) for index in indices if index in repeats]
        return _spaced(
            [shown[index][0] for index in indices if index not in repeats], twins, generator
        )

    trials, size = session(range(count)), min(per_rater or count, count)
    position = {showing: at for at, showing in enumerate(trials)}
    orders = []
    deck: list[int] = []
    for _ in range(_order_count(count, size)):
        hand, deck = deck[:size], deck[size:]
        if len(hand) < size:
            fresh, held = generator.sample(range(count), count), set(hand)
            dealt = set([index for index in fresh if index not in held][: size - len(hand)])
            hand, deck = [*hand, *sorted(dealt)], [index for index in fresh if index not in dealt]
        orders.append([position[showing] for showing in session(hand)])
    return trials, orders


def _round(clips: dict[tuple[str, str], int], systems: list[str], items: list[str]) -> list[int]:
    """Return every clip once, with the systems taking turns and the items taking turns."""
    lap = math.lcm(len(items), len(systems))
    pairs = (
        (items[(step + step // lap) % len(items)], systems[step % len(systems)])
        for step in range(len(items) * len(systems))
    )
    return [clips[pair] for pair in pairs if pair in clips]


def balanced_subsets(
    clips: Sequence[tuple[str, str]], size: int | None, generator: random.Random
) -> Iterator[list[int]]:
    """Yield each rater's clips, as positions among the (item, system) pairs given.

    A rater hears every system equally often, and as many different items as can be. Successive
    raters get every clip once before any gets it twice.
    """
    positions = {clip: at for at, clip in enumerate(clips)}
    items, systems = (list(dict.fromkeys(names)) for names in zip(*clips, strict=True))
    generator.shuffle(systems)
    size = min(size or len(clips), len(clips))
    deck: list[int] = []
    for _ in range(_order_count(len(clips), size)):
        hand: set[int] = set()
        heard: set[str] = set()
        while len(hand) < size:
            deck = deck or _round(positions, systems, generator.sample(items, len(items)))[::-1]
            item, system = clips[deck[-1]]
            if deck[-1] in hand or (item in heard and size <= len(items)):
                # The hand began in the last round. Take the nearest card that suits it best.
                best = min(
                    reversed(range(len(deck))),
                    key=lambda at: (
                        deck[at] in hand,
                        clips[deck[at]][1] != system,
                        clips[deck[at]][0] in heard,
                    ),
                )
                deck[-1], deck[best] = deck[best], deck[-1]
            heard.add(clips[deck[-1]][0])
            hand.add(deck.pop())
        yield sorted(hand)
