"""Requested lyrics against heard words: which were sung, skipped or sung again."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from music_eval.stats.edit_distance import align, prefix_distances

Pair = tuple[int | None, int | None]

# Fewer words, or less of a line, can match by chance.
_TELLING_WORDS, _TELLING_SHARE = 3, 0.75


@dataclass(frozen=True)
class Comparison:
    """Word counts of one alignment. The song gets `reached` words into the lyrics."""

    words: int
    heard: int
    hits: int
    substitutions: int
    deletions: int
    insertions: int
    reached: int
    errors_until_there: int
    cut_off: bool
    skipped: list[int]
    repeated: list[int]
    pairs: Sequence[Pair]


def _repeated_lines(lines: Sequence[Sequence[str]], extra: Sequence[str]) -> list[int]:
    """Return the lines, of three words or more, that a run of extra words is made of."""
    found, at = [], 0
    bags = [
        (number, Counter(line), len(line))
        for number, line in enumerate(lines)
        if len(line) >= _TELLING_WORDS
    ]
    while at < len(extra):
        fits = (
            ((bag & Counter(extra[at : at + size])).total() / size, -number, size)
            for number, bag, size in bags
            if extra[at] in bag
        )
        share, negated, size = max(fits, default=(0.0, 0, 1))
        if share >= _TELLING_SHARE:
            found.append(-negated)
            at += size
        else:
            at += 1
    return found


def _past_skipped_lines(
    lines: Sequence[Sequence[str]], heard: Sequence[str], hits: Counter[int], reached: int
) -> int:
    """Return `reached`, or the end of a later line if the song skips to it.

    The start of the lyrics fits best whenever a skipped passage is longer than what follows it.
    """
    ends = list(itertools.accumulate(map(len, lines)))
    later = [
        number
        for number, line in enumerate(lines)
        if ends[number] > reached and hits[number] >= _TELLING_SHARE * len(line)
    ]
    needed = sum(hits[number] for number in later)
    if needed < _TELLING_WORDS:
        return reached
    # A chorus also matches its later copies, so they count only for words left over by the start.
    start = [word for line in lines for word in line][:reached]
    explained = sum(
        start[here] == heard[there]
        for here, there in align(start, heard)
        if here is not None and there is not None
    )
    gained = sum(hits[number] for number in range(later[-1] + 1)) - explained
    return ends[later[-1]] if gained >= max(_TELLING_WORDS, needed / 2) else reached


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
    fits_start = distances[reached] <= 0.5 * reached
    reached = _past_skipped_lines(lines, heard, hits, reached)
    return Comparison(
        len(words),
        len(heard),
        hits.total(),
        len(paired) - hits.total(),
        len(words) - len(paired),
        len(heard) - len(paired),
        reached,
        distances[reached],
        fits_start and reached < 0.8 * len(words),
        [number for number, line in enumerate(lines) if 2 * hits[number] < len(line)],
        sorted({number for extra in extras for number in _repeated_lines(lines, extra)}),
        pairs,
    )
