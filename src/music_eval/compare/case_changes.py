"""What changed case by case: statuses, findings, and how far each case moved."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from music_eval.compare.changes import Change, is_rounding, spreads
from music_eval.compare.deltas import Paired
from music_eval.compare.pairing import Pairing
from music_eval.core.arrays import FloatArray
from music_eval.core.outcome import FindingData
from music_eval.reports.record import ReportRecord
from music_eval.reports.shapes import CaseResult
from music_eval.reports.survey import SEVERITIES, all_findings
from music_eval.reports.wording import word_stems

_MOST_MOVED = 20
# What a step of one spread counts for, when a case is ranked by its largest step.
_TOLD_WEIGHT, _CHIEF_WEIGHT, _OTHER_WEIGHT = 2.0, 1.0, 0.25


def findings_beyond(
    result: CaseResult, other: CaseResult, skip: Collection[str]
) -> list[FindingData]:
    """Return a case's findings of which the other side has none as severe.

    `skip` names the metrics that were not compared, whose findings say nothing of a change.
    """
    # Release 1.0.0 recorded no notices, so their absence there says nothing either.
    levels = SEVERITIES if "notices" in other else SEVERITIES[:-1]
    theirs = {
        (found["source"], found["code"]): SEVERITIES.index(found["severity"])
        for found in reversed(all_findings(other))
    }
    return [
        found
        for found in all_findings(result)
        if found["source"] not in skip
        and SEVERITIES.index(found["severity"])
        < theirs.get((found["source"], found["code"]), len(levels))
    ]


@dataclass
class KindChange:
    """One kind of finding that `appeared` or `vanished`. `messages` is by baseline row."""

    change: str
    severity: str
    source: str
    code: str
    messages: dict[int, str] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.source}:{self.code}"

    def is_measured_by(self, path: str, paired: Paired) -> bool:
        """Return whether a measure is the amount of this very fault.

        It is if it belongs to the same metric, and shares a word with the finding's code or has
        the value that its message gives.
        """
        metric, _, name = path.partition(".")
        measure = paired.measures.get(path)
        if metric != self.source or not measure or measure.direction != "lower":
            return False
        if word_stems(self.code) & word_stems(f"{name} {measure.meaning}".lower()):
            return True
        row, message = next(iter(self.messages.items()))
        side = paired.after if self.change == "appeared" else paired.before
        value = side[row, list(paired.measures).index(path)]
        given = re.findall(rf"(\d+\.?\d*) {re.escape(measure.unit)}\b", message)
        return any(np.isclose(float(number), value, rtol=0.02) for number in given)


def _kinds_by_row(report: ReportRecord) -> dict[int, set[tuple[str, str]]]:
    by_row: dict[int, set[tuple[str, str]]] = {}
    for kind in report.survey.kinds:
        for row in kind.rows:
            by_row.setdefault(row, set()).add((kind.severity, kind.name))
    return by_row


def finding_changes(
    baseline: ReportRecord, candidate: ReportRecord, pairing: Pairing, skip: Collection[str]
) -> list[KindChange]:
    """Return the kinds of finding that some pair has on one side only, the gravest first."""
    kinds: dict[tuple[str, ...], KindChange] = {}
    before, after = _kinds_by_row(baseline), _kinds_by_row(candidate)
    for row, partner in enumerate(pairing.partners.tolist()):
        if partner < 0 or before.get(row) == after.get(partner):
            continue
        old, new = baseline.results[row], candidate.results[partner]
        for change, result, other in (("appeared", new, old), ("vanished", old, new)):
            for found in findings_beyond(result, other, skip):
                key = (change, found["severity"], found["source"], found["code"])
                kinds.setdefault(key, KindChange(*key)).messages.setdefault(row, found["message"])
    return sorted(kinds.values(), key=lambda k: (SEVERITIES.index(k.severity), -len(k.messages)))


class Moves:
    """How far each of the baseline's cases moved, and in which measure most.

    Attributes
    ----------
    deltas : of shape (cases, measures), with 0 where a side has no value, or for mere rounding
    sizes : the same in units of each measure's spread between cases
    scores : `sizes`, weighted towards the measures that a reader knows
    """

    def __init__(self, paired: Paired, chief: Collection[str], changes: Sequence[Change]) -> None:
        self.paired, self.paths = paired, list(paired.measures)
        told = {change.path for change in changes if change.is_chief and not change.is_slight}
        weights = [
            _TOLD_WEIGHT if path in told else _CHIEF_WEIGHT if path in chief else _OTHER_WEIGHT
            for path in self.paths
        ]
        deltas, spread = np.nan_to_num(paired.deltas()), np.array(list(spreads(paired).values()))
        self.deltas: FloatArray = np.where(is_rounding(deltas, paired.before, spread), 0.0, deltas)
        self.sizes: FloatArray = np.abs(self.deltas) / spread
        self.scores: FloatArray = self.sizes * weights
        self.largest: FloatArray = self.scores.max(axis=1, initial=0.0)

    def rows(self) -> list[int]:
        """Return the cases that moved, the farthest first."""
        order = np.argsort(-self.largest, kind="stable")
        return order[self.largest[order] > 0].tolist()

    def lost(self, row: int) -> list[int]:
        """Return the columns in which the baseline has a value and the candidate has none."""
        before, after = self.paired.before[row], self.paired.after[row]
        return np.flatnonzero(~np.isnan(before) & np.isnan(after)).tolist()

    def columns(self, row: int) -> list[int]:
        """Return the measures in which a case moved, the farthest first."""
        order = np.argsort(-self.scores[row], kind="stable")
        return order[self.deltas[row, order] != 0].tolist()

    def moved_most(self, ids: Sequence[str]) -> Iterator[dict[str, object]]:
        for row in self.rows()[:_MOST_MOVED]:
            column = self.columns(row)[0]
            yield {
                "id": ids[row],
                "measure": self.paths[column],
                "baseline": float(self.paired.before[row, column]),
                "candidate": float(self.paired.after[row, column]),
                "delta": float(self.deltas[row, column]),
                "standard_deviations": float(self.sizes[row, column]),
            }
