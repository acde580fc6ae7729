"""Searching an index for the passages of a take."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.kinds.audio.copies.index import Index
from music_eval.kinds.audio.copies.lookup import HALF_FRAMES, MOST_BINS, neighbours
from music_eval.kinds.audio.copies.passages import CHANCE_COSINE, TEMPO_RATIOS, Comparison, Passage
from music_eval.kinds.audio.copies.prints import FINE, FRAME_SECONDS, Picture

SHORTEST_SECONDS = 3.0

_WINDOW_FRAMES = round(30 / FRAME_SECONDS)
# (frames between shingles, neighbours of each, rows read for each neighbour) in a corpus of
# `_USUAL_HOURS`. Most copies keep their pitch, and the faint ones need the closer look.
_SAME_PITCH, _OTHER_PITCH = (2, 8, 800), (6, 1, 400)
_USUAL_HOURS, _GROWTH = 20.0, 0.2
_LEAST_LIKENESS = 0.15
_VOTE_FRAMES = 5
_MOST_MISSES, _MOST_SEEDS = 24, 64
_MOST_LOOPING = 0.8
# What agrees this closely is the same recording, and not only the same pattern or instrument.
_SAME_COSINE = 0.62
# Music that repeats itself also agrees at the wrong places, which must not hide a plain copy.
_STRONG_COSINE, _STRONG_SCORES, _PLAIN_KINSHIP = 0.38, 4.5, 2.0
# Between pieces on the same samples, runs of equal notes are common and chance scores are higher.
# From the first of these values of `stray_notes` to the second, the threshold rises by the factor.
_STRAY_NOTES, _STRAY_FACTORS = (0.26, 0.44), (1.0, 2.5)
# Chance seldom keeps to one line for long. A passage of these lengths may stray so much, and count.
_FAITHFUL_SECONDS, _FAITHFUL_STRAYS = (5.0, 9.0), (0.12, 0.25)
# A passage that is longer than this was followed through its repeats, so its place is known.
_SETTLED_SECONDS = 40


@dataclass(frozen=True)
class Match:
    """A passage of a take that the recording numbered `track` has too."""

    track: int
    passage: Passage


def least_score(corpus_seconds: float, take_seconds: float) -> float:
    """Return the score from which a passage counts.

    The chance of a high score falls off exponentially, so each tenfold of chances adds a step.
    """
    chances = max(corpus_seconds / 3600, 1) * max(take_seconds / 30, 1)
    return 0.5 + 0.15 * math.log10(chances)


def _hits(
    index: Index, window: Picture, effort: float, before: int | None
) -> tuple[IntArray, IntArray, IntArray, Picture]:
    """Return like moments: their frames here and in the corpus, transpositions and weights."""
    effort *= (index.seconds / 3600 / _USUAL_HOURS) ** _GROWTH
    found = []
    for bins in range(-MOST_BINS, MOST_BINS + 1):
        step, count, rows = _OTHER_PITCH if bins else _SAME_PITCH
        rows = math.ceil(rows * effort)
        ours, theirs, likeness = neighbours(index.lookup, window, bins, step, count, rows, before)
        weights = np.maximum(likeness - _LEAST_LIKENESS, 0.01) ** 2
        found.append((ours, theirs, np.full(len(ours), bins), weights))
    ours, theirs, shifts, weights = map(np.concatenate, zip(*found, strict=True))
    return ours, theirs, shifts, weights


def _seeds(
    ours: IntArray, theirs: IntArray, bins: IntArray, weights: Picture
) -> Iterator[tuple[int, int, int]]:
    """Yield the best hit of each straight line that hits vote for, the likeliest line first."""
    ratios = TEMPO_RATIOS[::3]
    offsets = (theirs - ratios[:, None] * ours + 2 * _WINDOW_FRAMES) / _VOTE_FRAMES
    # Each hit votes in two overlapping slots, so that no line falls on a border.
    slots = np.stack([2 * offsets.astype(np.int64), 2 * (offsets + 0.5).astype(np.int64) + 1])
    keys = (slots * len(ratios) + np.arange(len(ratios))[:, None]) * 16 + bins + MOST_BINS
    order = np.argsort(keys, axis=None)
    voters = order % len(ours)
    starts = np.flatnonzero(np.diff(keys.ravel()[order], prepend=-1))
    votes = np.add.reduceat(weights[voters], starts)
    votes[ratios[order[starts] // len(ours) % len(ratios)] == 1] *= 1.3
    ends = np.append(starts[1:], len(order))
    used = np.zeros(len(ours), bool)
    best = np.argpartition(-votes, min(len(votes) - 1, 20 * _MOST_SEEDS))[: 20 * _MOST_SEEDS]
    for line in best[np.argsort(-votes[best], kind="stable")]:
        members = np.sort(voters[starts[line] : ends[line]])
        if not used[members].any():
            hit = members[weights[members].argmax()]
            yield int(ours[hit]), int(theirs[hit]), int(bins[hit])
        used[members] = True


def _is_settled(matches: Sequence[Match], track: int, ours: int, theirs: int) -> bool:
    """Return whether a hit lies on a known passage, or only shows that a long one repeats."""
    seconds = ours * FRAME_SECONDS
    return any(
        known.start_seconds <= seconds <= known.end_seconds
        and (abs(known.in_take(theirs) - seconds) < 0.5 or known.seconds > _SETTLED_SECONDS)
        for known in (match.passage for match in matches if match.track == track)
    )


def _shares_only_samples(comparison: Comparison, passage: Passage, least: float) -> bool:
    """Return whether a passage is no more than two pieces on the same samples have in common."""
    if passage.score >= _STRAY_FACTORS[1] * least:
        return False
    factor = np.interp(comparison.stray_notes(passage, near=True), _STRAY_NOTES, _STRAY_FACTORS)
    allowed = np.interp(passage.seconds, _FAITHFUL_SECONDS, _FAITHFUL_STRAYS, left=-math.inf)
    return bool(
        passage.score < factor * least and comparison.stray_notes(passage, near=False) > allowed
    )


def _verified(
    comparison: Comparison, glimpse: Passage, least: float, loops: bool
) -> Passage | None:
    """Return the whole of a passage, if it is more than chance or a loop would give."""

    def counts(passage: Passage) -> bool:
        return passage.score >= least and passage.seconds >= SHORTEST_SECONDS

    if glimpse.score < least / 2 or not counts(passage := comparison.grown(glimpse)):
        return None
    cosine = passage.score / passage.seconds + CHANCE_COSINE
    if loops and cosine >= _SAME_COSINE:
        return passage
    is_plain = cosine >= _SAME_COSINE or (
        cosine >= _STRONG_COSINE and passage.score >= _STRONG_SCORES * least
    )
    if (kinship := min(comparison.kinship(passage), _PLAIN_KINSHIP if is_plain else math.inf)) > 1:
        comparison = Comparison(comparison.take, comparison.source, kinship)
        passage = comparison.trimmed(passage)
    is_copy = counts(passage) and comparison.looping(passage) < _MOST_LOOPING
    return passage if is_copy and not _shares_only_samples(comparison, passage, least) else None


def _best_places(matches: Sequence[Match]) -> list[Match]:
    """Keep the best of the places in one recording that a stretch of the take matches."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda match: (-match.passage.score, match.passage.first)):
        start, end = match.passage.start_seconds, match.passage.end_seconds
        shared = sum(
            max(0, min(end, better.end_seconds) - max(start, better.start_seconds))
            for better in (other.passage for other in kept if other.track == match.track)
        )
        if end - start - shared >= SHORTEST_SECONDS:
            kept.append(match)
    return sorted(kept, key=lambda match: (match.passage.start_seconds, match.track))


def search(
    index: Index,
    take: Picture,
    least: float,
    *,
    effort: float = 1.0,
    before: int | None = None,
    loops: bool = False,
) -> list[Match]:
    """Return the passages of a take that an index holds, in the order in which they start.

    Parameters
    ----------
    take : from `picture_of`
    least : the score from which a passage counts
    effort : scales how much of the index is read
    before : look only at the tracks before this one
    loops : also count a short loop, if it is the very same recording
    """
    limit = None if before is None else int(index.starts[before])
    matches: list[Match] = []
    coarse = take[::FINE]
    count = max(1, round(len(coarse) / _WINDOW_FRAMES))
    length = -(-len(coarse) // count)
    for first in range(0, len(coarse), length):
        hits = _hits(index, coarse[first : first + length + 2 * HALF_FRAMES], effort, limit)
        misses = tried = 0
        for ours, theirs, bins in _seeds(*hits) if len(hits[0]) else ():
            track = int(np.searchsorted(index.starts, theirs, "right")) - 1
            ours, theirs = first + ours, theirs - int(index.starts[track])
            if track == before or _is_settled(matches, track, ours, theirs):
                continue
            comparison = Comparison(take, index.print_of(track))
            passage = _verified(comparison, comparison.glance(ours, theirs, bins), least, loops)
            misses += passage is None or any(match.track == track for match in matches)
            if passage:
                matches.append(Match(track, passage))
            if misses >= _MOST_MISSES * effort**0.5 or (tried := tried + 1) == _MOST_SEEDS:
                break
    return _best_places(matches)


def copied_share(take: Picture, matches: Sequence[Match]) -> float:
    """Return the share of a take's sounding frames that lie in these passages."""
    sounds, copied = take.any(axis=1), np.zeros(len(take), bool)
    rate = FINE / FRAME_SECONDS
    for passage in (match.passage for match in matches):
        copied[round(passage.start_seconds * rate) : round(passage.end_seconds * rate) + 1] = True
    return float((sounds & copied).sum() / max(1, sounds.sum()))
