"""All that a comparison found, as its verdict, its tables and its page read it."""

from __future__ import annotations

from dataclasses import dataclass

from music_eval.compare.case_changes import KindChange, Moves
from music_eval.compare.changes import Change
from music_eval.compare.pairing import Pairing
from music_eval.compare.shapes import ComparisonData
from music_eval.core.measure import Measure
from music_eval.reports.report import Report


@dataclass(frozen=True)
class Side:
    """One of the two runs, and what the comparison calls it."""

    report: Report
    name: str


@dataclass(frozen=True)
class Review:
    """A comparison's report.json (`data`), and the cases behind it.

    Attributes
    ----------
    declared : the measures that were compared, by full path
    chief : those that are headlines or are gated
    """

    baseline: Side
    candidate: Side
    data: ComparisonData
    pairing: Pairing
    declared: dict[str, Measure]
    chief: list[str]
    changes: list[Change]
    findings: list[KindChange]
    moves: Moves

    @property
    def noun(self) -> str:
        return self.candidate.report.case_noun

    def case_id(self, row: int) -> str:
        """Return the id of a baseline's case in the candidate, or its own if it is gone."""
        partner = self.pairing.partners[row]
        side, at = (self.baseline, row) if partner < 0 else (self.candidate, partner)
        return side.report.columns.ids[at]
