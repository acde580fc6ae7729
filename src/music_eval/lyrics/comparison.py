"""Requested lyrics against heard words: which were sung, skipped or sung again."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from music_eval.stats.edit_distance import align, prefix_distances

Pair = tuple[int | None, int | None]


@dataclass(frozen=True)
class Comparison:
    """Word counts of one alignment. `reached` words of the lyrics fit what was heard best."""

    words: int
    heard: int
    hits: int
    substitutions: int
    deletions: int
    insertions: int
    reached: int
    errors_until_there: int
    skipped: list[int]
    repeated: list[int]
    pairs: Sequence[Pair]


def _repeated_lines(lines: Sequence[Sequence[str]], extra: Sequence[str]) -> list[int]:
    """Return the lines, of three words or more, that a run of extra words is made of."""
    found, at = [], 0
    bags = [
        (number, Counter(line), len(line)) for number, line in enumerate(lines) if len(line) >= 3
    ]
    while at < len(extra):
        fits = (
            ((bag & Counter(extra[at : at + size])).total() / size, -number, size)
            for number, bag, size in bags
            if extra[at] in bag
        )
        share, negated, size = max(fits, default=(0.0, 0, 1))
        if share >= 0.75:
            found.append(-negated)
            at += size
        else:
            at += 1
    return found


def compare_words(lines: Sequence[Sequence[str]], heard: Sequence[str]) -> Comparison:
    """Align heard words with the lyrics. A line with under half of its words is skipped."""
    words = [word for line in lines for word in line]
    line_of = [number for number, line in enumerate(lines) for _ in line]
    pairs = align(words, heard)
    paired = [(here, there) for here, there in pairs if here is not None and there is not None]
    hits = Counter(line_of[here] for here, there in paired if words[here] == heard[there])
    runs = itertools.groupby(pairs, key=lambda pair: pair[0] is None)
    extras = [
        [heard[there] for _, there in run if there is not None]
        for is_extra, run in runs
        if is_extra
    ]
    distances = prefix_distances(words, heard)
    reached = min(range(len(distances)), key=lambda count: (distances[count], -count))
    return Comparison(
        len(words),
        len(heard),
        hits.total(),
        len(paired) - hits.total(),
        len(words) - len(paired),
        len(heard) - len(paired),
        reached,
        distances[reached],
        [number for number, line in enumerate(lines) if 2 * hits[number] < len(line)],
        sorted({number for extra in extras for number in _repeated_lines(lines, extra)}),
        pairs,
    )
