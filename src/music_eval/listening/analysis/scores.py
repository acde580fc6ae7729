"""Ratings as arrays."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.listening.analysis.panel import Clip, Rating
from music_eval.stats.bootstrap import source_codes


@dataclass(frozen=True)
class Scores:
    """One entry a rating in every array. `clips`, `systems` and `criteria` decode the codes."""

    clips: list[Clip]
    systems: list[str]
    criteria: list[str]
    value: FloatArray
    rater: IntArray
    criterion: IntArray
    clip: IntArray
    system: IntArray
    source: IntArray
    case: IntArray

    @classmethod
    def of(cls, ratings: Sequence[Rating], criteria: list[str]) -> Scores:
        """An A/B judgment gives two entries: each clip's share of the win."""
        entries: list[tuple[Rating, Clip, Any]] = [(r, r.clip, r.value) for r in ratings]
        entries += [(r, r.other, 1 - (r.value or 0)) for r in ratings if r.other]
        codes: dict[Clip, int] = {}
        clip = np.array([codes.setdefault(own, len(codes)) for _, own, _ in entries], np.intp)
        positions: dict[str | None, int] = {name: at for at, name in enumerate(criteria)}
        return cls(
            clips=list(codes),
            systems=sorted({own.system for own in codes}),
            criteria=criteria,
            value=np.array([value for _, _, value in entries], np.float64),
            rater=source_codes(rating.rater for rating, _, _ in entries),
            criterion=np.array([positions[r.criterion] for r, _, _ in entries], np.intp),
            clip=clip,
            system=source_codes(own.system for own in codes)[clip],
            source=source_codes(own.source for own in codes)[clip],
            case=source_codes(own.case_id for own in codes)[clip],
        )

    def take(self, chosen: Any) -> Scores:
        """Return the entries that a mask or a list of positions picks."""
        arrays = (self.value, self.rater, self.criterion, self.clip, self.system, self.source)
        picked: list[Any] = [array[chosen] for array in (*arrays, self.case)]
        return Scores(self.clips, self.systems, self.criteria, *picked)

    def by_criterion(self) -> Iterator[tuple[str, Scores]]:
        """Yield the criteria that have ratings."""
        for code in np.unique(self.criterion).tolist():
            yield self.criteria[code], self.take(self.criterion == code)

    def by_system(self) -> dict[str, Scores]:
        """Return the systems that have ratings, from the highest mean down."""
        found = {self.systems[c]: self.take(self.system == c) for c in np.unique(self.system)}
        return dict(sorted(found.items(), key=lambda pair: -pair[1].value.mean()))

    def by_label(self) -> Iterator[tuple[str, str, Scores]]:
        """Yield each label and value, with the ratings of the clips that carry it."""
        members: dict[tuple[str, str], list[int]] = {}
        for at, clip in enumerate(self.clip.tolist()):
            for pair in self.clips[clip].labels:
                members.setdefault(pair, []).append(at)
        for (label, value), positions in sorted(members.items()):
            yield label, value, self.take(positions)
