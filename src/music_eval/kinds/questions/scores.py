"""Exact-token METEOR, and overlap of time intervals."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Sequence

Interval = list[float]

_TOKEN = re.compile(r"[a-z0-9]+(?:'[a-z0-9]+)?")


def meteor(prediction: str, reference: str) -> float:
    """Return METEOR without stems or synonyms; each word takes the earliest unused equal one.

    Examples
    --------
    >>> round(meteor("the bass fades", "the drums enter and the bass fades"), 6)
    0.387205
    """
    said, meant = (_TOKEN.findall(text.lower()) for text in (prediction, reference))
    unused: dict[str, deque[int]] = {}
    for position, word in enumerate(meant):
        unused.setdefault(word, deque()).append(position)
    pairs = [(at, unused[word].popleft()) for at, word in enumerate(said) if unused.get(word)]
    if not pairs:
        return 0.0
    matched = set(pairs)
    chunks = sum((here - 1, there - 1) not in matched for here, there in pairs)
    precision, recall = len(pairs) / len(said), len(pairs) / len(meant)
    return (
        10 * precision * recall / (recall + 9 * precision) * (1 - 0.5 * (chunks / len(pairs)) ** 3)
    )


def merged(intervals: Iterable[Sequence[float]]) -> list[Interval]:
    """Return intervals in order, joined where they overlap or touch."""
    joined: list[Interval] = []
    for start, end in sorted(map(tuple, intervals)):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], float(end))
        else:
            joined.append([float(start), float(end)])
    return joined


def _length(intervals: Iterable[Interval]) -> float:
    return float(sum(end - start for start, end in intervals))


def interval_scores(predicted: Sequence[Interval], true: Sequence[Interval]) -> dict[str, float]:
    """Return temporal IoU, precision, recall and F1 of merged intervals, and their seconds."""
    said, meant, either = _length(predicted), _length(true), _length(merged([*predicted, *true]))
    shared = sum(max(0.0, min(b, d) - max(a, c)) for a, b in predicted for c, d in true)
    return {
        "iou": shared / either if shared else 0.0,
        "precision": shared / said if shared else 0.0,
        "recall": shared / meant if shared else 0.0,
        "f1": 2 * shared / (said + meant) if shared else 0.0,
        "shared_seconds": shared,
        "true_seconds": meant,
        "predicted_seconds": said,
    }
