"""What an annotation does not cover. mir_eval would hold the last label or pitch across it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.evidence import LeftOut

# Shorter gaps come from rounded times, or from writing the centres of frames.
_SHORTEST_GAP_SECONDS = 0.1
_LONGEST_HOP_SECONDS = 0.1
# Annotators and trackers seldom agree on where a piece ends.
_SLACK_SECONDS = 1.0

Spans = tuple[FloatArray, list[str]]


def within(spans: FloatArray, labels: Sequence[str], start: float, end: float) -> Spans:
    """Return the rows that have some length between two times."""
    spans = np.reshape(spans, (-1, 2))
    rows = np.flatnonzero((spans[:, 1] > start) & (spans[:, 0] < end))
    return spans[rows], [labels[row] for row in rows.tolist()]


def with_gaps_as(label: str, spans: FloatArray, labels: Sequence[str]) -> Spans:
    """Return intervals in which each gap has become a row with this label."""
    spans = np.reshape(spans, (-1, 2)).astype(float)
    after = np.flatnonzero(spans[1:, 0] - spans[:-1, 1] > _SHORTEST_GAP_SECONDS) + 1
    gaps = np.column_stack([spans[after - 1, 1], spans[after, 0]])
    filled = np.insert(np.array(labels, object), after, label)
    return np.insert(spans, after, gaps, axis=0), filled.tolist()


def silent_frames(times: FloatArray, end: float) -> FloatArray:
    """Return the times of the frames that close a contour's gaps, from 0 up to `end`."""
    if not len(times):
        return np.empty(0)
    hop = float(np.median(np.diff(times))) if len(times) > 1 else _LONGEST_HOP_SECONDS
    edges = np.concatenate([[-hop], times, [end + hop]])
    is_gap = np.diff(edges) > max(_SHORTEST_GAP_SECONDS, 2.5 * hop)
    if hop > _LONGEST_HOP_SECONDS:  # its rows are changes of pitch, which hold until the next
        is_gap[1:-1] = False
    gaps = np.flatnonzero(is_gap)
    return np.unique(np.concatenate([edges[gaps] + hop, edges[gaps + 1] - hop]))


def _beyond(share: float, start: float, end: float) -> LeftOut:
    return LeftOut(share, f"the estimate goes beyond the reference's {start:g} to {end:g} s")


def spans_beyond(spans: FloatArray, start: float, end: float) -> Iterator[LeftOut]:
    """Yield the share of an estimate's intervals that lies outside the reference's."""
    total = float(np.diff(spans).sum())
    outside = total - float(np.diff(np.clip(spans, start, end)).sum())
    if outside > _SLACK_SECONDS:
        yield _beyond(outside / total, start, end)


def frames_beyond(pitched: FloatArray, reference: FloatArray) -> Iterator[LeftOut]:
    """Yield the share of an estimate's frames with a pitch that lie outside the reference's."""
    if len(pitched) and len(reference):
        start, end = float(np.min(reference)), float(np.max(reference))
        if pitched.max() > end + _SLACK_SECONDS or pitched.min() < start - _SLACK_SECONDS:
            yield _beyond(float(np.mean((pitched < start) | (pitched > end))), start, end)
