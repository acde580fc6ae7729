"""From significant rows to a few changes: each told for the right cases, and only once."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.compare.deltas import SIGNIFICANT, Paired
from music_eval.compare.shapes import ComparisonData, Delta
from music_eval.core.arrays import FloatArray
from music_eval.core.measure import Measure
from music_eval.reports.wording import change_unit

# A label tells a change if its values account for this much more of it than one shift of all.
_LABEL_ADVANTAGE = 1.3
_MOST_VALUES_TOLD = 3
_MOST_OF_A_CHANGE = 2 / 3
_SAME_CASES_COSINE = 0.6
_NEARLY_ALL = 0.9
_TOGETHER_CORRELATION = 0.8
_SIMILAR_SIZE_RATIO = 1.5
# A change below this share of the differences between cases is real but slight.
_SLIGHT_SIZE = 0.05
_SMALL_SIZE = 0.2  # and one below this follows the larger ones, even if it is for the worse
# Rounding is below the precision of 32-bit floats, and far below the differences between cases.
_ROUNDING, _ROUNDING_SIZE = 1e-6, 1e-4
# Where all cases are alike, these stand in for their spread, or one stray event would be huge.
_LEAST_SPREAD_OF_COUNTS = 3.0
_LEAST_SPREAD_OF_RATES = 0.5
_LEAST_SPREAD_OF_RATIOS = 0.02
_LEAST_SPREAD_DB = 0.5
# A step is large from this share of the spread. However little or much the cases differ, one in
# decibels is large from somewhere between these two, and another is not below a share of its value.
_LARGE_SIZE, _LARGE_DB, _LEAST_LARGE_SHARE = 0.5, (1.0, 3.0), 0.02
_LEAST_LARGE_SECONDS = 0.1


def unit_family(measure: Measure) -> str:
    unit = change_unit(measure.unit)
    return "dB" if unit == "LU" else unit


def _least_spread(measure: Measure) -> float:
    if unit_family(measure) == "dB":
        return _LEAST_SPREAD_DB
    if measure.unit.startswith("1/"):
        return _LEAST_SPREAD_OF_RATES
    if measure.unit:
        return 1e-300
    return _LEAST_SPREAD_OF_COUNTS if measure.type is int else _LEAST_SPREAD_OF_RATIOS


def spreads(paired: Paired) -> dict[str, float]:
    """Return how much each measure differs between cases: the yardstick of its changes."""
    found = {}
    for column, (path, measure) in enumerate(paired.measures.items()):
        values = np.concatenate([paired.before[:, column], paired.after[:, column]])
        known = values[~np.isnan(values)]
        with np.errstate(over="ignore"):
            found[path] = max(float(known.std()) if len(known) else 0.0, _least_spread(measure))
    return found


def large_step(measure: Measure, spread: float, before: FloatArray) -> float:
    """Return the least change of one case that a reviewer must be told of."""
    if unit_family(measure) == "dB":
        return float(np.clip(_LARGE_SIZE * spread, *_LARGE_DB))
    known = np.abs(before[~np.isnan(before)])
    least = _LEAST_LARGE_SHARE * float(known.mean()) if len(known) else 0.0
    return max(_LARGE_SIZE * spread, least, _LEAST_LARGE_SECONDS * (measure.unit == "s"))


def stands_alone(measure: Measure, is_chief: bool) -> bool:
    """Return whether a reader can judge a large move of a measure without knowing its method."""
    is_plain = measure.direction != "neither" or unit_family(measure) in ("dB", "Hz", "s")
    return is_chief or (is_plain and bool(measure.title))


def are_siblings(one: Measure, other: Measure) -> bool:
    """Return whether two measures are the same one of different parts, such as two stems' SDR."""
    return bool(one.meaning) and one.meaning == other.meaning and one.title != other.title


def is_rounding(deltas: FloatArray, before: FloatArray, spread: Any) -> NDArray[np.bool_]:
    """Return where a difference is no more than another processor or release would cause.

    Reports do not tell of these, though gates and the table of all measures see them.
    """
    return np.abs(deltas) <= np.minimum(_ROUNDING * np.abs(before), _ROUNDING_SIZE * spread)


@dataclass
class Change:
    """A significant change of one measure, for all cases or for one label value.

    Attributes
    ----------
    size : the mean change over the measure's spread between cases
    is_chief : the measure is a headline or is gated
    deltas : per case of the scope, with 0 for no value; None for a measure of a whole set
    followers : the changes of other measures that move with it
    mostly : for a change of all cases, (label, value, entry) of the few that hold most of it
    is_large : some case moved by a `large_step`
    """

    path: str
    measure: Measure
    label: str | None
    value: str | None
    entry: Delta
    size: float
    is_chief: bool
    deltas: FloatArray | None
    followers: list[Change] = field(default_factory=list)
    mostly: tuple[str, str, Delta] | None = None
    is_large: bool = False

    @property
    def place(self) -> tuple[str, str] | None:
        """The label and value of the cases that a reviewer should open; None for all cases."""
        if self.label is not None:
            return self.label, str(self.value)
        return self.mostly and self.mostly[:2]

    @property
    def verdict(self) -> str:
        return str(self.entry["verdict"])

    @property
    def is_slight(self) -> bool:
        return self.size < _SLIGHT_SIZE and self.verdict != "worse" and not self.is_large

    def to_data(self) -> dict[str, object]:
        return {
            "measure": self.path,
            "label": self.label,
            "value": self.value,
            "verdict": self.verdict,
            "mean_delta": self.entry["mean_delta"],
            "moves_with": [follower.path for follower in self.followers],
        }


def _explained(entries: Collection[Delta]) -> float:
    """Return the sum of squares that these scopes' mean changes account for."""
    return sum(entry["pairs"] * entry["mean_delta"] * entry["mean_delta"] for entry in entries)


def _scopes(path: str, data: ComparisonData) -> Iterator[tuple[str | None, str | None, Delta]]:
    """Yield where a measure's change is best told: for all cases, or for some of one label."""
    by_label = {
        label: {
            value: entry
            for value, group in values.items()
            if (entry := group["measures"].get(path)) and entry["verdict"] in SIGNIFICANT
        }
        for label, values in data["groups"].items()
    }
    best = max(by_label, key=lambda label: _explained(by_label[label].values()), default="")
    groups, overall = by_label.get(best, {}), data["measures"].get(path)
    if overall and overall["verdict"] in SIGNIFICANT:
        is_local = _explained(groups.values()) > _LABEL_ADVANTAGE * _explained([overall])
        if not is_local or len(groups) > _MOST_VALUES_TOLD or overall.get("of_set"):
            yield None, None, overall
            return
    yield from ((best, value, entry) for value, entry in groups.items())


def _mostly(path: str, data: ComparisonData) -> tuple[str, str, Delta] | None:
    """Return the label value that holds most of a run's change, if one does.

    Its own test may fall short, as its few cases pay for all tests together. The run's mean
    alone would then understate its change, and blame cases that never moved.
    """
    overall = data["measures"][path]
    total = overall["pairs"] * overall["mean_delta"]
    found = [
        (label, value, entry)
        for label, values in data["groups"].items()
        for value, group in values.items()
        if (entry := group["measures"].get(path))
        and entry["ci95"]
        and not entry["ci95"][0] <= 0 <= entry["ci95"][1]
        and entry["pairs"] * entry["mean_delta"] / total >= _MOST_OF_A_CHANGE
        and _explained([entry]) > _LABEL_ADVANTAGE * _explained([overall])
    ]
    return max(found, key=lambda scope: _explained([scope[2]]), default=None)


def _cosine(a: FloatArray, b: FloatArray) -> float:
    a, b = (vector / (np.abs(vector).max() or 1.0) for vector in (a, b))
    return abs(float(a @ b)) / (float(np.linalg.norm(a) * np.linalg.norm(b)) or 1.0)


def _centred(deltas: FloatArray) -> FloatArray:
    """Return how the deltas differ from their mean; zeros if only by rounding."""
    centred = deltas - deltas.mean()
    return centred if np.abs(centred).max() > 1e-6 * np.abs(deltas).max() else 0 * centred


def _moves_with(leader: Change, other: Change) -> bool:
    """Return whether `other` is the same fact as `leader`, which has the same scope.

    Any two steady shifts look alike, so beyond moving in the same cases, they must rise and fall
    together from case to case, or be of one kind by their declarations.
    """
    if leader.path == other.measure.alias_of or other.path == leader.measure.alias_of:
        return True
    if other.verdict in ("worse", "better") and other.verdict != leader.verdict:
        return False
    if leader.deltas is None or other.deltas is None or are_siblings(leader.measure, other.measure):
        return False
    if _cosine(leader.deltas, other.deltas) < _SAME_CASES_COSINE:
        return False
    unit = unit_family(other.measure)
    is_own_metric = other.path.partition(".")[0] == leader.path.partition(".")[0]
    is_alike = unit == unit_family(leader.measure) and bool(unit or is_own_metric)
    is_same_kind = is_alike and other.measure.direction == leader.measure.direction
    if other.is_large and stands_alone(other.measure, other.is_chief) and not is_same_kind:
        return False  # such as a lost octave in the very clips that grew quieter
    if _cosine(_centred(leader.deltas), _centred(other.deltas)) >= _TOGETHER_CORRELATION:
        return True
    if not other.is_chief:
        return is_alike or other.is_slight or (not unit and other.measure.direction == "neither")
    ratio = other.entry["mean_delta"] / leader.entry["mean_delta"]
    return is_alike and 1 / _SIMILAR_SIZE_RATIO <= ratio <= _SIMILAR_SIZE_RATIO


def _within_labels(
    change: Change,
    leaders: Mapping[tuple[str | None, str | None], Sequence[Change]],
    groups: Mapping[str, Mapping[str, Sequence[int]]],
) -> Iterator[tuple[Change, Change]]:
    """Yield (leader, part of `change`) for label values that hold nearly all of a run's change.

    A side effect can be significant for the run and narrowly not for the cases that have it.
    """
    if change.label is not None or change.deltas is None:
        return
    squares = np.square(change.deltas / np.abs(change.deltas).max())
    for (label, value), of_scope in leaders.items():
        rows = list(groups[label][str(value)]) if label else []
        if squares[rows].sum() >= _NEARLY_ALL * squares.sum():
            part = replace(change, deltas=change.deltas[rows])
            yield from ((leader, part) for leader in of_scope)


def find_changes(
    data: ComparisonData,
    paired: Paired,
    declared: Mapping[str, Measure],
    groups: Mapping[str, Mapping[str, Sequence[int]]],
    chief: Collection[str],
) -> list[Change]:
    """Return the leading changes, the worst first. `chief` are the headline and gated paths."""
    deltas, spread = np.nan_to_num(paired.deltas()), spreads(paired)
    columns = {path: column for column, path in enumerate(paired.measures)}
    changes = []
    for path, measure in declared.items():
        for label, value, entry in _scopes(path, data):
            rows: Any = slice(None) if label is None or value is None else groups[label][value]
            moved = deltas[rows, columns[path]] if path in columns else None
            if moved is not None:
                before = np.nan_to_num(paired.before[rows, columns[path]])
                if is_rounding(moved, before, spread[path]).all():
                    continue
            size = abs(entry["mean_delta"]) / spread[path] if path in spread else 1.0
            change = Change(path, measure, label, value, entry, size, path in chief, moved)
            if moved is not None:
                step = large_step(measure, spread[path], paired.before[:, columns[path]])
                change.is_large = bool(np.abs(moved).max() >= step)
            if label is None and moved is not None and entry["mean_delta"]:
                change.mostly = _mostly(path, data)
            changes.append(change)
    # The measure that a reader knows best speaks for those that move with it.
    changes.sort(
        key=lambda c: (
            c.is_slight,
            not c.is_chief,
            bool(c.measure.alias_of),
            not c.measure.comparatives,
            -c.size,
        )
    )
    by_scope: dict[tuple[str | None, str | None], list[Change]] = {}
    for change in changes:
        leaders = by_scope.setdefault((change.label, change.value), [])
        rivals = [(rival, change) for rival in leaders]
        rivals += _within_labels(change, by_scope, groups)
        leader = next((rival for rival, part in rivals if _moves_with(rival, part)), None)
        (leader.followers if leader else leaders).append(change)
    return sorted(
        (leader for leaders in by_scope.values() for leader in leaders),
        key=lambda c: (
            c.is_slight,
            c.size < _SMALL_SIZE,
            c.verdict != "worse",
            not c.is_chief,
            -c.size,
        ),
    )
