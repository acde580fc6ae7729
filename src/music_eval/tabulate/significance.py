"""The tests of a paper's table: each system against a rival, in every column at once."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from music_eval.compare.deltas import UNCLEAR, Paired, describe_deltas
from music_eval.compare.set_differences import add_verdicts, paired_differences
from music_eval.compare.shapes import Delta
from music_eval.core.measure import Measure
from music_eval.stats.bootstrap import source_codes
from music_eval.tabulate.parts import Part
from music_eval.tabulate.systems import System

# (a system's name, a measure's path) → the entry of its difference from the rival
Tests = dict[tuple[str, str], Delta]


def _beats(one: System, other: System, path: str) -> bool:
    ours, theirs = one.part_with(path), other.part_with(path)
    return bool(ours and theirs and _of_ratings(ours, theirs, path) == {"verdict": "better"})


def best_systems(systems: Sequence[System], measures: Mapping[str, Measure]) -> dict[str, System]:
    """Return the best system of each column that has a direction and at least two whole values."""
    best = {}
    for path, measure in measures.items():
        sign = {"higher": 1, "lower": -1, "neither": 0}[measure.direction]
        values = {s: sign * (s.mean(path) or 0.0) for s in systems if s.can_be_marked(path)}
        if sign and len(values) > 1:
            # A system that was rated on easier items can have the highest mean, and yet lose.
            rated = [s for s in values if any(path in part.winners for part in s.parts)]
            unbeaten = [s for s in values if not any(_beats(rival, s, path) for rival in rated)]
            best[path] = max(unbeaten or values, key=values.__getitem__)
    return best


def _of_cases(
    systems: Sequence[System], rivals: Mapping[str, System], measures: Mapping[str, Measure]
) -> Tests:
    """Test the means of shared sources by flipping signs."""

    def means(system: System, path: str) -> dict[str, float]:
        part = system.part_with(path)
        return part.source_means(path) if part else {}

    before = {path: column for path, rival in rivals.items() if (column := means(rival, path))}
    sources = sorted({source for column in before.values() for source in column})
    others = [s for s in systems if any(rivals[path] is not s for path in before)]
    if not others:
        return {}

    def matrix(columns: Sequence[Mapping[str, float]]) -> Any:
        return np.array([[column.get(source, np.nan) for column in columns] for source in sources])

    theirs, codes = matrix(list(before.values())), source_codes(sources)
    nothing, declared = np.zeros(theirs.shape, bool), {path: measures[path] for path in before}
    ours = (matrix([{} if rivals[p] is s else means(s, p) for p in before]) for s in others)
    paired = [Paired(declared, theirs, values, nothing, codes, nothing) for values in ours]
    described = describe_deltas(paired)
    return {
        (system.name, path): entry
        for system, entries in zip(others, described, strict=True)
        for path, entry in entries.items()
    }


def _of_sets(ours: Part, theirs: Part, path: str) -> Delta | None:
    if not (ours.sets and theirs.sets):
        return None
    pairs = [
        pair
        for source, rows in theirs.rows_by_source.items()
        for pair in zip(rows, ours.rows_by_source.get(source, ()), strict=False)
    ]
    name = path.partition(".")[0]
    pairs = [
        (a, b) for a, b in pairs if not (theirs.sets.lacks(name, a) or ours.sets.lacks(name, b))
    ]
    return paired_differences(name, (theirs.sets, ours.sets), pairs).get(path) if pairs else None


def _of_ratings(ours: Part, theirs: Part, path: str) -> Delta | None:
    """Take the verdict of the listening analysis, which has already corrected its tests."""
    winners = ours.winners.get(path, {})
    if theirs.system is None or theirs.system not in winners:
        return None
    winner = winners[theirs.system]
    return {
        "verdict": UNCLEAR if winner is None else "better" if winner == ours.system else "worse"
    }


def against(
    systems: Sequence[System], rivals: Mapping[str, System], measures: Mapping[str, Measure]
) -> Tests:
    """Return each system's test against each column's rival, where one is possible."""
    tests, of_sets = _of_cases(systems, rivals, measures), []
    for path, rival in rivals.items():
        for system in (system for system in systems if system is not rival):
            ours, theirs = system.part_with(path), rival.part_with(path)
            if not (ours and theirs):
                continue
            if ours.is_of_set(path) and (entry := _of_sets(ours, theirs, path)):
                tests[system.name, path] = entry
                of_sets.append((entry, measures[path]))
            elif entry := _of_ratings(ours, theirs, path):
                tests[system.name, path] = entry
    add_verdicts(of_sets)
    return tests
