"""Large moves that no test vouches for: of a few cases, or of all in a run too small to test.

A measure's changes are sorted and split at wide gaps. Each cluster that lies far from zero is told,
unless a significant change or a finding says the same, or every case moved as much by chance.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from music_eval.compare.case_changes import KindChange
from music_eval.compare.changes import (
    Change,
    are_siblings,
    large_step,
    spreads,
    stands_alone,
    unit_family,
)
from music_eval.compare.deltas import Paired
from music_eval.compare.review import Review
from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.measure import Measure

# In large steps: the least gap between clusters, and the least move of a large cluster's members.
_LEAST_GAP, _LEAST_MEMBER = 0.75, 0.5
_ABOVE_CHANCE_RATIO = 3.0
_SIMILAR_SIZE_RATIO, _SIDE_EFFECT_RATIO = 1.5, 4.0
_MOST_OF_A_CHANGE, _MOST_CASES_HOLDING_IT = 2 / 3, 0.8


@dataclass
class Jump:
    """The cases that one measure moved far in, all the same way.

    Attributes
    ----------
    rows, deltas : the cases and their changes, the largest first
    size : the largest change, in large steps
    followers : the jumps of other measures that say the same
    """

    path: str
    measure: Measure
    rows: list[int]
    deltas: FloatArray
    size: float
    is_chief: bool
    followers: list[Jump] = field(default_factory=list)


@dataclass(frozen=True)
class Jumps:
    """`untold` needs sentences. `holding` has the few cases behind a significant change, by id."""

    untold: list[Jump]
    holding: dict[int, Jump]


def _clusters(deltas: FloatArray, step: float) -> list[IntArray]:
    """Return the rows of each cluster. A gap must be as wide as the scatter within them."""
    order = np.argsort(deltas, kind="stable")[: np.count_nonzero(~np.isnan(deltas))]
    gaps = np.diff(deltas[order])
    scatter = len(order) * np.sort(gaps)[(len(gaps) - 1) // 2] if len(gaps) > 1 else 0.0
    # So few cases have no scatter to speak of, but one of them may stand still.
    if 2 <= len(order) <= 4:
        scatter = min(scatter, len(order) * np.abs(deltas[order]).min())
    wide = np.flatnonzero(gaps >= max(_LEAST_GAP * step, scatter))
    return np.split(order, wide + 1) if len(order) else []


def _large_members(deltas: FloatArray, step: float) -> NDArray[np.bool_]:
    """Return which of a cluster moved far together. Some may stand still, but none move back."""
    middle = np.median(deltas)
    along, least = np.sign(middle) * deltas, _LEAST_MEMBER * step
    return (along >= least) & bool(abs(middle) >= step and along.min() > -least)


class _Column:
    """One measure's changes. `is_open` marks the large ones that nothing has told yet."""

    def __init__(self, review: Review, path: str, deltas: FloatArray, step: float) -> None:
        self.path, self.measure, self.deltas, self.step = path, review.declared[path], deltas, step
        self.is_chief = path in review.chief
        self.clusters = _clusters(deltas, step)
        self.is_large = np.zeros(len(deltas), bool)
        for rows in self.clusters:
            self.is_large[rows] = _large_members(deltas[rows], step)
        self.is_open = self.is_large.copy()
        self.scatter = np.where(self.is_large, 0.0, np.nan_to_num(np.abs(deltas) / step))

    def jump(self, rows: IntArray) -> Jump:
        rows = rows[np.argsort(-np.abs(self.deltas[rows]), kind="stable")]
        size = abs(self.deltas[rows[0]]) / self.step
        return Jump(self.path, self.measure, rows.tolist(), self.deltas[rows], size, self.is_chief)

    def close_for(self, change: Change, scope: IntArray) -> IntArray:
        """Close the cases that a significant change speaks for, and return them."""
        mean = change.entry["mean_delta"]
        usual = max((np.intersect1d(rows, scope) for rows in self.clusters), key=len)
        if not np.median(self.deltas[usual]) / mean >= 0.5:  # most cases stood still
            usual = scope[self.is_large[scope] & (self.deltas[scope] * mean > 0)]
        self.is_open[usual], self.scatter[scope] = False, 0.0
        return usual

    def close_for_finding(self, kind: KindChange, paired: Paired) -> IntArray:
        """Close the cases whose finding is about this very measure, and return them."""
        is_its_amount = kind.is_measured_by(self.path, paired)
        named = [row for row, text in kind.messages.items() if is_its_amount or self.path in text]
        rows = np.array(named, np.int64)
        self.is_open[rows] = False
        return rows[self.is_large[rows]]


def _columns(review: Review) -> Iterator[_Column]:
    paired, moves = review.moves.paired, review.moves
    spread = spreads(paired)
    for at, path in enumerate(moves.paths):
        if moves.deltas[:, at].any():
            is_known = ~np.isnan(paired.before[:, at] + paired.after[:, at])
            step = large_step(review.declared[path], spread[path], paired.before[:, at])
            yield _Column(review, path, np.where(is_known, moves.deltas[:, at], np.nan), step)


def _says_the_same(leader: Jump, other: Jump) -> bool:
    if not set(other.rows) <= set(leader.rows) or are_siblings(leader.measure, other.measure):
        return False
    if leader.path == other.measure.alias_of or other.path == leader.measure.alias_of:
        return True
    is_alike = unit_family(leader.measure) == unit_family(other.measure) != ""
    directions = (leader.measure.direction, *(() if other.is_chief else ("neither",)))
    if not is_alike or other.measure.direction not in directions:
        return False
    theirs = dict(zip(leader.rows, leader.deltas.tolist(), strict=True))
    ratio = other.deltas.sum() / (sum(theirs[row] for row in other.rows) or np.inf)
    if not other.is_chief:
        return bool(abs(ratio) <= _SIDE_EFFECT_RATIO)
    return bool(1 / _SIMILAR_SIZE_RATIO <= ratio <= _SIMILAR_SIZE_RATIO)


def _open_jumps(columns: Sequence[_Column], count: int) -> Iterator[Jump]:
    # When a model samples anew, every case moves, and only a chief measure far beyond that is news.
    scatter = [column.scatter for column in columns if column.is_chief]
    by_chance = np.median(np.max([np.zeros(count), *scatter], axis=0))
    for column in columns:
        is_news = np.abs(column.deltas) >= _ABOVE_CHANCE_RATIO * by_chance * column.step
        is_news &= column.is_chief or by_chance < 1
        for sign in (-1, 1):
            is_moved = column.is_open & (sign * column.deltas > 0)
            is_shared = is_moved.sum() == np.count_nonzero(~np.isnan(column.deltas)) > 1
            if len(rows := np.flatnonzero(is_moved & (is_news | is_shared))):
                yield column.jump(rows)


def _precedence(jump: Jump) -> tuple[float, ...]:
    """Order jumps so that each is told under the measure that a reader knows best."""
    measure = jump.measure
    is_minor = not stands_alone(measure, jump.is_chief)
    # Of the lesser measures in one unit, the one that moved farthest speaks for the others.
    size = jump.size if jump.is_chief or is_minor else abs(jump.deltas[0])
    return is_minor, not jump.is_chief, bool(measure.alias_of), not measure.comparatives, -size


def find_jumps(review: Review) -> Jumps:
    """Return the large moves, each under the measure that a reader knows best."""
    columns = {column.path: column for column in _columns(review)}
    count = len(review.moves.deltas)
    has_point, holding = np.zeros(count, bool), {}
    told: list[Jump] = []
    for change in (c for leader in review.changes for c in (leader, *leader.followers)):
        if change.path not in columns or change.is_slight or not change.entry["mean_delta"]:
            continue
        rows = review.pairing.groups[change.label][str(change.value)] if change.label else None
        scope = np.arange(count) if rows is None else np.asarray(rows)
        usual = columns[change.path].close_for(change, scope)
        if not len(usual):
            continue
        has_point[usual] = True
        told.append(columns[change.path].jump(usual))
        pairs, moved = change.entry["pairs"], columns[change.path].deltas[usual]
        share = moved.sum() / (pairs * change.entry["mean_delta"])
        if share >= _MOST_OF_A_CHANGE and len(usual) <= _MOST_CASES_HOLDING_IT * pairs:
            holding[id(change)] = told[-1]
    for kind in (kind for kind in review.findings if kind.severity != "notice"):
        has_point[list(kind.messages)] = True
        for column in columns.values():
            if len(closed := column.close_for_finding(kind, review.moves.paired)):
                told.append(column.jump(closed))
    leaders: list[Jump] = []
    for jump in sorted(_open_jumps(list(columns.values()), count), key=_precedence):
        alike = (rival for rival in (*told, *leaders) if _says_the_same(rival, jump))
        if leader := next(alike, None):
            leader.followers.append(jump)
        # Beside any other news of its cases, a minor measure is a mere side effect.
        elif stands_alone(jump.measure, jump.is_chief) or not has_point[jump.rows].any():
            leaders.append(jump)
            has_point[jump.rows] = True
    return Jumps(leaders, holding)
