"""The differences of two runs' set measures, with intervals that resample shared sources."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from music_eval.compare.deltas import TOO_FEW, UNCHANGED, UNCLEAR, significant_verdict
from music_eval.compare.gates import judge_delta
from music_eval.compare.pairing import Pairing
from music_eval.compare.shapes import Delta
from music_eval.core.arrays import IntArray
from music_eval.core.errors import MusicEvalError
from music_eval.core.gates import Gate, gate_scopes, systems_of
from music_eval.core.measure import Measure
from music_eval.core.set_metric import Replicates
from music_eval.reports.report import Report
from music_eval.reports.shapes import GateVerdict, SetSummary
from music_eval.run.catalog import Catalog
from music_eval.run.set_summaries import SetSummaries, installed_set_metric
from music_eval.stats.bootstrap import MINIMUM_SOURCES
from music_eval.stats.holm import holm
from music_eval.stats.jackknife import StandardError, groups_of, standard_error
from music_eval.stats.sign_flip import ALPHA

NOT_TESTED = "not tested"
# Machines differ in the last digits of a sum over thousands of vectors.
_ROUNDING = 1e-9


class StoredSets:
    """One report's set measures for any of its cases: as it stores them, or computed anew.

    Attributes
    ----------
    obstacle : why nothing can be computed anew, such as a report.sets.npz that was not kept
    """

    def __init__(self, report: Report) -> None:
        self.report, self.obstacle = report, ""
        head, columns = report.head, report.columns
        self._stored = {tuple(range(len(columns))): head.get("set_measures", {})}
        for label, groups in head["groups"].items() if "set_measures" in head else ():
            for value, group in groups.items():
                self._stored[tuple(columns.groups[label][value])] = group.get("set_measures", {})
        sets = {}
        try:
            for name, features in report.set_features().items():
                entry = head["metrics"][name]
                metric = features.metric or installed_set_metric(name, entry, Catalog())
                sets[name] = replace(features, metric=metric)
        except MusicEvalError as error:
            self.obstacle = str(error)
        self.summaries = SetSummaries(sets, columns)
        self._left_out: dict[tuple[str, tuple[int, ...], bytes], Mapping[str, Replicates]] = {}

    def values(self, name: str, rows: Sequence[int]) -> dict[str, SetSummary]:
        """Return a metric's measures for these cases, by full path."""
        stored = self._stored.get(tuple(sorted(rows)))
        if stored is not None:
            return {path: entry for path, entry in stored.items() if path.startswith(f"{name}.")}
        return self.summaries.of_metric(name, sorted(rows)) if name in self.summaries.sets else {}

    def lacks(self, name: str, row: int) -> bool:
        """Return whether a case is known to have no features."""
        features = self.summaries.sets.get(name)
        return features is not None and features.cases.get(row) is None

    def leave_out(
        self, name: str, rows: Sequence[int], groups: IntArray
    ) -> Mapping[str, Replicates]:
        """Return a metric's values without each group, given the group of each of these cases."""
        key = name, tuple(rows), groups.tobytes()
        if name in self.summaries.sets and key not in self._left_out:
            stored = self.summaries.sets[name]
            sizes = [len(part) for row in rows if (part := stored.cases[row]) is not None]
            features = stored.of_rows(rows, self.report.columns)
            with contextlib.suppress(Exception):  # a plugin that fails here leaves no interval
                self._left_out[key] = self.summaries.leave_out(name, features, groups.repeat(sizes))
        return self._left_out.get(key, {})


def _error_of_difference(
    before: Replicates | None, after: Replicates | None
) -> StandardError | None:
    if before is None or after is None or len(before[1]) != len(after[1]):
        return None
    return standard_error(new - old for old, new in zip(before, after, strict=True))


def paired_differences(
    name: str, sides: tuple[StoredSets, StoredSets], pairs: Sequence[tuple[int, int]]
) -> dict[str, Delta]:
    """Return the second side's set measures minus the first's, over (row, row) pairs of cases.

    The jackknife leaves the same sources out of both sides, so what they share cancels.
    """
    rows = [[pair[at] for pair in pairs] for at in (0, 1)]
    before, after = (side.values(name, members) for side, members in zip(sides, rows, strict=True))
    sources = [sides[0].report.columns.sources[row] for row in rows[0]]
    groups = groups_of(sources)
    entries = {}
    for path in dict.fromkeys([*before, *after]):
        both = [summary.get(path) for summary in (before, after)]
        old, new = (summary["value"] if summary else None for summary in both)
        entry: Delta = {
            "pairs": len(pairs),
            "sources": len(set(sources)),
            "lost": both[1]["missing"] if both[1] else 0,
            "baseline_lacks": both[0]["missing"] if both[0] else 0,
            "baseline_mean": old,
            "candidate_mean": new,
            "mean_delta": None,
            "ci95": None,
            "ci95_method": None,
            "effect_size": None,
            "p_value": None,
            "of_set": True,
            "reason": None,
        }
        entries[path] = entry
        if old is None or new is None:
            whose, lacking = ("baseline", both[0]) if old is None else ("candidate", both[1])
            why = (lacking and lacking["reason"]) or sides[0].obstacle or sides[1].obstacle
            entry["reason"] = f"the {whose} has no value: {why or 'it was not computed'}"
            continue
        entry["mean_delta"] = delta = 0.0 if abs(new - old) <= _ROUNDING * abs(old) else new - old
        left_out = (
            side.leave_out(name, members, groups).get(path.partition(".")[2])
            for side, members in zip(sides, rows, strict=True)
        )
        if error := _error_of_difference(*left_out):
            entry["ci95"], entry["ci95_method"] = error.interval(delta), "jackknife"
            entry["p_value"] = error.p_value(delta)
        elif not len(groups):
            entry["reason"] = f"an interval needs {MINIMUM_SOURCES} sources"
        else:
            entry["reason"] = (
                sides[0].obstacle or sides[1].obstacle or "this difference has no interval"
            )
    return entries


def add_verdicts(entries: Sequence[tuple[Delta, Measure]]) -> None:
    """Give each entry ``p_adjusted``, by Holm's method over all of them, and a ``verdict``."""
    corrected = holm([entry["p_value"] for entry, _ in entries])
    for (entry, measure), adjusted in zip(entries, corrected, strict=True):
        entry["p_adjusted"] = adjusted
        if entry["mean_delta"] == 0:
            entry["verdict"] = UNCHANGED
        elif adjusted is None:
            entry["verdict"] = TOO_FEW if entry["sources"] < MINIMUM_SOURCES else NOT_TESTED
        elif adjusted > ALPHA:
            entry["verdict"] = UNCLEAR
        else:
            entry["verdict"] = significant_verdict(entry["mean_delta"], measure)


class SetDifferences:
    """Candidate minus baseline, for the set measures of two runs whose cases are paired.

    Both sides are reduced over the paired cases alone, so that they have the same size.

    Attributes
    ----------
    measures : the declarations, by full path
    """

    def __init__(
        self,
        baseline: Report,
        candidate: Report,
        pairing: Pairing,
        *,
        skip: Collection[str] = (),
        allow_removed: bool = False,
    ) -> None:
        entries = baseline.head["metrics"]
        self._names = [n for n, entry in entries.items() if entry.get("of_set") and n not in skip]
        self.measures = {
            path: measure
            for path, measure in candidate.declarations.items()
            if path.partition(".")[0] in self._names
        }
        self._sides = StoredSets(baseline), StoredSets(candidate)
        self._pairing, self._allow_removed = pairing, allow_removed
        systems = systems_of(pairing.groups, len(pairing.partners))
        self._systems = [set(rows) for rows in systems.values()]

    def _pools_systems(self, rows: Sequence[int]) -> bool:
        return bool(self._systems) and not any(system.issuperset(rows) for system in self._systems)

    def _of_metric(self, name: str, rows: Sequence[int]) -> dict[str, Delta]:
        old, new = self._sides
        pairs, lost, lacks = [], 0, 0
        for row in rows:
            partner = int(self._pairing.partners[row])
            if old.lacks(name, row):
                lacks += partner >= 0 and not new.lacks(name, partner)
            elif partner < 0:
                lost += not self._allow_removed
            elif new.lacks(name, partner):
                lost += 1
            else:
                pairs.append((row, partner))
        entries = paired_differences(name, self._sides, pairs) if pairs else {}
        for entry in entries.values():
            entry["lost"] += lost
            entry["baseline_lacks"] += lacks
        return entries

    def _entries(self, rows: Sequence[int]) -> dict[str, Delta]:
        if self._pools_systems(rows):
            return {}
        return {p: e for name in self._names for p, e in self._of_metric(name, rows).items()}

    def describe(self, scopes: Sequence[Sequence[int]]) -> list[dict[str, Delta]]:
        """Return, per list of the baseline's rows, an entry for each measure that a side has."""
        described = [
            {
                path: entry
                for path, entry in self._entries(rows).items()
                if entry["baseline_mean"] is not None or entry["candidate_mean"] is not None
            }
            for rows in scopes
        ]
        add_verdicts([(e, self.measures[path]) for scope in described for path, e in scope.items()])
        return described

    def judge(self, gate: Gate, gate_by: Sequence[str]) -> Iterator[GateVerdict]:
        """Yield a gate's outcomes: for the run or for each system, and for each label value."""
        judged = False
        for group, rows in gate_scopes(self._pairing.groups, gate_by, len(self._pairing.partners)):
            known = self._sides[0].summaries.sets.get(gate.metric)
            if self._pools_systems(rows) or (known and known.cases.keys().isdisjoint(rows)):
                continue
            entry = self._entries(rows).get(gate.path)
            outcome = judge_delta(gate, entry, None, group)
            if entry and entry["reason"] and outcome["value"] is None:
                outcome["message"] = entry["reason"]
            judged = True
            yield outcome
        if not judged:
            yield judge_delta(gate, None, None, None)
