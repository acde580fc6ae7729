"""Scores over pairs of frames, from counts of labels rather than a matrix of all pairs."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence


def _pairs_alike(labels: Iterable[Hashable]) -> int:
    return sum(math.comb(count, 2) for count in Counter(labels).values())


def _share(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def pair_scores(reference: Sequence[int], estimate: Sequence[int]) -> dict[str, float]:
    """Return pairwise precision, recall and F1, and the Rand index, of two frame labellings."""
    both = _pairs_alike(zip(reference, estimate, strict=True))
    in_truth, in_guess = _pairs_alike(reference), _pairs_alike(estimate)
    pairs = math.comb(len(reference), 2)
    return {
        "pairwise_precision": _share(both, in_guess),
        "pairwise_recall": _share(both, in_truth),
        "pairwise_f_measure": _share(2 * both, in_truth + in_guess if in_truth and in_guess else 0),
        "rand_index": _share(pairs - in_truth - in_guess + 2 * both, pairs),
    }
