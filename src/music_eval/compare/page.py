"""The comparison's page: every case that changed, with both of its clips."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

import numpy as np

from music_eval.compare.case_changes import findings_beyond
from music_eval.compare.review import Review
from music_eval.compare.takes import PairTake, pair_takes
from music_eval.core.arrays import FloatArray
from music_eval.core.outcome import FindingData
from music_eval.core.views import ViewData, view_data
from music_eval.core.wording import counted
from music_eval.io.audio import Audio
from music_eval.reports.case_index import CaseIndex
from music_eval.reports.excerpts import Excerpt, Excerpts, advice_for
from music_eval.reports.html import embedded_json
from music_eval.reports.moments import (
    Moment,
    PlacedFinding,
    finding_moments,
    view_moments,
    with_listening_places,
)
from music_eval.reports.shapes import CaseResult
from music_eval.reports.sound_files import SoundFinder
from music_eval.reports.sound_links import Place, SoundLinks
from music_eval.reports.stored_drawings import drawings_of
from music_eval.reports.survey import all_findings
from music_eval.reports.timelines import draw_timelines

MOST_LISTED = 5000
_MOST_DRAWN = 200
_MOST_MEASURES_PER_CASE = 20
_ROLES = ("Baseline", "Candidate")
# In the order in which the page lists them: status → (word, tone).
_STATUSES = {
    "newly_failing": ("newly fails", "bad"),
    "new_failure": ("new failure", "bad"),
    "new_warning": ("new warning", "warn"),
    "moved": ("moved", "faint"),
    "fixed": ("fixed", "good"),
    "removed": ("removed", "warn"),
    "added": ("added", "faint"),
}


@dataclass(frozen=True)
class ListedCase:
    """A case on the page. `rows` are its places in the baseline and the candidate, or -1."""

    id: str
    status: str
    rows: tuple[int, int]

    @property
    def word(self) -> str:
        return _STATUSES[self.status][0]


class _LinkedSound(TypedDict):
    label: str
    part: str
    file: str  # its address in the case
    place: Place


class _Sound(_LinkedSound, total=False):
    excerpts: list[Excerpt]


class _Side(TypedDict):
    """What the page shows of a case in one of the two runs."""

    role: str
    name: str  # of the run
    files: list[str]
    findings: list[PlacedFinding]
    views: list[ViewData]
    sounds: list[_Sound]


class _Changes(TypedDict):
    changes: list[list[Any]]  # a measure's path, both its values and their difference
    more_changes: int  # how many had no room


def changed_cases(review: Review) -> list[ListedCase]:
    """Return every case that differs: new failures, then new warnings, then by how far it moved."""
    new = review.candidate.report.columns
    paired, status_of = review.moves.paired, dict.fromkeys(review.moves.rows(), "moved")
    turned = {i: how for how in ("fixed", "newly_failing") for i in review.data["cases"][how]}
    is_one_sided = (np.isnan(paired.before) != np.isnan(paired.after)).any(axis=1)
    for row in np.flatnonzero(is_one_sided).tolist():
        status_of.setdefault(row, "moved")
    for kind in reversed(review.findings):  # the gravest is the last to be written
        is_fault = kind.change == "appeared" and kind.severity != "notice"
        for row in kind.messages:
            status_of[row] = f"new_{kind.severity}" if is_fault else status_of.get(row, "moved")
    partners = review.pairing.partners.tolist()
    for row, partner in enumerate(partners):
        if partner < 0:
            status_of[row] = "removed"
        elif new.ids[partner] in turned:
            status_of[row] = turned[new.ids[partner]]
    cases = [
        ListedCase(review.case_id(row), status, (row, partners[row]))
        for row, status in status_of.items()
    ]
    cases += [
        ListedCase(
            new.ids[row], "new_failure" if new.statuses[row] == "fail" else "added", (-1, row)
        )
        for row in review.pairing.added
    ]
    order = list(_STATUSES)
    return sorted(cases, key=lambda case: order.index(case.status))


def _marked(
    result: CaseResult, changed: Sequence[FindingData], word: str, views: Sequence[ViewData]
) -> list[PlacedFinding]:
    """Return a side's findings, with `word` on those that the other side lacks."""
    findings = all_findings(result)
    return [
        {**timed, "change": word} if found in changed else timed
        for found, timed in zip(findings, with_listening_places(findings, views), strict=True)
    ]


def _paths(result: CaseResult, takes: Sequence[PairTake]) -> list[str]:
    """Return a side's files, with the one that is drawn first."""
    inputs = result["inputs"]
    addresses = dict.fromkeys([*(take.file.address for take in takes[:1]), *inputs])
    return [path for address in addresses if (path := inputs[address]["path"])]


class ComparisonPage:
    """The data behind the page. `details` must be consumed before `index`, which it fills."""

    def __init__(
        self, review: Review, cases: Sequence[ListedCase], folder: Path, embed_audio: bool
    ) -> None:
        self._review, self._changed, self._cases = review, len(cases), cases[:MOST_LISTED]
        self._sides = review.baseline, review.candidate
        self._finders = [SoundFinder(side.report, side.report.folder) for side in self._sides]
        self._drawings = [
            drawings_of(side.report, (c.rows[n] for c in cases[:_MOST_DRAWN] if c.rows[n] >= 0))
            for n, side in enumerate(self._sides)
        ]
        self._links = SoundLinks(folder)
        self._excerpts = Excerpts() if embed_audio else None
        self._index = CaseIndex(len(self._cases))
        self._labels: dict[str, dict[str, list[int]]] = {}
        self._undrawn = 0

    def _changes(self, case: ListedCase) -> _Changes:
        moves, paired, row = self._review.moves, self._review.moves.paired, case.rows[0]
        columns = [*moves.columns(row), *moves.lost(row)] if min(case.rows) >= 0 else []

        def cells(column: int) -> list[Any]:
            before, after = (side.item(row, column) for side in (paired.before, paired.after))
            numbers = (float(f"{value:.6g}") for value in (before, after, after - before))
            return [moves.paths[column], *(n if math.isfinite(n) else None for n in numbers)]

        shown = columns[:_MOST_MEASURES_PER_CASE]
        return {"changes": list(map(cells, shown)), "more_changes": len(columns) - len(shown)}

    def _add_excerpts(
        self,
        sides: list[_Side],
        takes: list[list[PairTake]],
        clips: Sequence[Audio | None],
        most_different_seconds: float | None,
    ) -> None:
        if (excerpts := self._excerpts) is None:
            return
        if not excerpts.has_room:
            excerpts.left_out += 1
            return
        changed = [f for side in reversed(sides) for f in side["findings"] if "change" in f]
        moments = finding_moments(changed)
        if most_different_seconds is not None:
            moments.append(Moment(most_different_seconds, most_different_seconds))
        moments += view_moments(view for side in reversed(sides) for view in side["views"])
        opened = {
            take.file: take.file.open() if at else clip
            for of_side, clip in zip(takes, clips, strict=True)
            for at, take in enumerate(of_side)
        }
        cuts = excerpts.cut(opened, moments)
        for side, of_side in zip(sides, takes, strict=True):
            for sound, take in zip(side["sounds"], of_side, strict=True):
                sound["excerpts"] = cuts.get(take.file, [])

    def _add_sound(self, at: int, sides: list[_Side], takes: list[list[PairTake]]) -> None:
        """Give each side its takes, and its timelines and excerpts while there is room."""
        for side, of_side in zip(sides, takes, strict=True):
            side["sounds"] = [
                {
                    "label": take.label,
                    "part": take.part,
                    "file": take.file.address,
                    "place": self._links.place(take.file, matters=True),
                }
                for take in of_side
            ]
        if not any(takes):
            return
        is_drawn = at < _MOST_DRAWN
        self._undrawn += not is_drawn
        is_read = is_drawn or (self._excerpts and self._excerpts.has_room)
        clips = [of_side[0].file.open() if of_side and is_read else None for of_side in takes]
        timelines = draw_timelines(clips if is_drawn else [None] * len(clips))
        for side, views in zip(sides, timelines.views, strict=True):
            side["views"] += map(view_data, views)
        self._add_excerpts(sides, takes, clips, timelines.most_different_seconds)

    def _detail(self, at: int, case: ListedCase) -> dict[str, object]:
        results = {n: self._sides[n].report.results[r] for n, r in enumerate(case.rows) if r >= 0}
        skip = self._review.data["not_compared"]
        moves = self._changes(case)
        files = [self._finders[n].of_case(case.rows[n], result) for n, result in results.items()]
        takes = pair_takes(
            [_ROLES[n] for n in results], files, (change[0] for change in moves["changes"])
        )
        sides: list[_Side] = []
        changed: list[FindingData] = []
        for (n, result), own_takes in zip(results.items(), takes, strict=True):
            other = results.get(1 - n)
            beyond = findings_beyond(result, other, skip) if other else result["findings"]
            changed = [*beyond, *changed]
            side, word = self._sides[n], "new" if n else "vanished"
            views = self._drawings[n].pop(case.rows[n], [])
            sides.append(
                {
                    "role": _ROLES[n],
                    "name": side.name,
                    "files": _paths(result, own_takes),
                    "findings": _marked(result, beyond if other else (), word, views),
                    "views": views,
                    "sounds": [],
                }
            )
        self._add_sound(at, sides, takes)
        latest = results[max(results)]
        texts = [t for n, r in results.items() for t in self._sides[n].report.survey.texts(r)]
        paths = [("", path) for path in sides[-1]["files"]]
        self._index.add(at, latest, case.status, changed, paths, texts)
        for label, values in {**latest["labels"], **results[min(results)]["labels"]}.items():
            for value in values:
                self._labels.setdefault(label, {}).setdefault(value, []).append(at)
        return {"sides": sides, **moves}

    def details(self) -> Iterator[tuple[str, str]]:
        """Yield each listed case's JSON, by name."""
        for at, case in enumerate(self._cases):
            yield f"case-{at}", embedded_json(self._detail(at, case))
        self._links.finish()

    def _notes(self) -> Iterator[str]:
        noun = self._review.noun
        yield "Columns show candidate minus baseline."
        if self._changed > len(self._cases):
            yield f"These are the first {len(self._cases):,} of {counted(self._changed, noun)}."
        if self._undrawn:
            yield f"Timelines are for the first {counted(_MOST_DRAWN, noun)}."
        if self._excerpts:
            yield self._excerpts.note(noun)

    def index(self) -> dict[str, object]:
        """Return what the list needs. Its columns hold changes, the told ones first."""
        review, moves = self._review, self._review.moves
        rows = np.array([case.rows[0] for case in self._cases], np.intp)
        deltas = moves.paired.deltas()
        columns = {p: n for n, p in enumerate(moves.paths) if moves.deltas[:, n].any()}
        followers = {follower.path for change in review.changes for follower in change.followers}
        moved_most = review.data["cases"]["moved_most"]
        leading = [
            *(change.path for change in review.changes if not change.is_slight),
            *(case["measure"] for case in moved_most if case["measure"] not in followers),
            *(path for path in review.chief if path not in followers),
            *columns,
        ]

        def values(path: str) -> FloatArray:
            return np.where(rows < 0, np.nan, deltas[rows, columns[path]])

        data = self._index.data(
            groups=self._labels,
            facets={},
            paths=[path for path in dict.fromkeys(leading) if path in columns],
            values=values,
            declarations=review.declared,
            notes=self._notes(),
        )
        return {
            **data,
            "noun": review.noun,
            "statuses": _STATUSES,
            "ranks": list(range(len(self._cases))),
            "folders": self._links.folders,
            "advice": advice_for(self._excerpts),
            "of_changes": True,
            "opens_first": True,
        }
