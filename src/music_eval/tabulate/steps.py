"""Names that hold a number, such as those of checkpoints: their order and their steps."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence

from music_eval.core.rules import folded

_NUMBER = re.compile(r"([0-9]{1,18}(?:\.[0-9]+)?(?:[km](?![a-z]))?)")
_FACTORS = {"k": 1e3, "m": 1e6}


def _split(name: str) -> tuple[tuple[str, ...], list[float]]:
    """Return the text around a name's numbers, and the numbers."""
    parts = _NUMBER.split(folded(name))
    numbers = [float(part.rstrip("km")) * _FACTORS.get(part[-1], 1) for part in parts[1::2]]
    return tuple(parts[::2]), numbers


def natural_key(name: str) -> list[tuple[str, float]]:
    """Return a key by which ``step-500`` sorts before ``step-2k`` and ``step-10000``."""
    texts, numbers = _split(name)
    return list(zip(texts, [*numbers, -1.0], strict=True))


def steps_of(names: Sequence[str]) -> dict[str, float]:
    """Return each checkpoint's step, if most of the names differ only in their numbers."""
    split = {name: _split(name) for name in names}
    pattern, count = Counter(texts for texts, _ in split.values()).most_common(1)[0]
    series = {name: numbers for name, (texts, numbers) in split.items() if texts == pattern}
    if count < 2 or 2 * count < len(names):
        return {}
    # In "epoch=3-step=4000" the last number is the finest.
    for place in reversed(range(len(pattern) - 1)):
        if len({numbers[place] for numbers in series.values()}) == count:
            return {name: numbers[place] for name, numbers in series.items()}
    return {}


def in_reading_order(names: Sequence[str]) -> list[str]:
    """Return names as given, but with checkpoints by rising step, which a shell's * is not."""
    steps = steps_of(names)
    given = list(steps)
    if given == sorted(given, key=steps.__getitem__, reverse=True) and given != sorted(given):
        return list(names)  # newest first, on purpose
    rising = iter(sorted(given, key=steps.__getitem__))
    return [next(rising) if name in steps else name for name in names]
