"""Clips that are in the reference set too, found by their embeddings whatever file holds them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.evidence import Finding
from music_eval.core.set_metric import Features, overlap_finding

# Of the reference's spread. One clip's embedding moves by less between batches and devices.
_TOLERANCE = 1e-4


def _sorted_along_a_line(reference: Features) -> tuple[FloatArray, FloatArray, IntArray, float]:
    """Return a direction, the rows' places on it in order, those rows, and the tolerance."""
    vectors = reference.vectors
    line = np.random.default_rng(0).normal(size=vectors.shape[1])
    line /= np.linalg.norm(line)
    order = np.argsort(places := vectors @ line)
    return line, places[order], order, _TOLERANCE * float(np.sqrt(vectors.var(axis=0).sum()))


def overlap_findings(
    vectors: FloatArray, clips: Sequence[str], reference: Features
) -> Iterator[Finding]:
    """Yield a warning if all the rows of some clips are rows of the reference.

    `clips` names the clip of each row. One shared row is not enough, since any two clips may
    have a silent window.
    """
    if not len(reference.vectors):
        return
    line, places, order, tolerance = reference.derive(_sorted_along_a_line)
    along = vectors @ line
    # Only rows that are near on one line can be near at all.
    firsts, lasts = places.searchsorted(along - tolerance), places.searchsorted(along + tolerance)
    is_copy: dict[str, bool] = {}
    for name, vector, first, last in zip(clips, vectors, firsts, lasts, strict=True):
        if is_copy.get(name, True):
            distances = np.linalg.norm(reference.vectors[order[first:last]] - vector, axis=1)
            is_copy[name] = bool((distances <= tolerance).any())
    if both := [name for name, found in is_copy.items() if found]:
        yield overlap_finding(both, len(is_copy))
