"""An A/B panel's answers as arrays."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.listening.analysis.panel import SHARE_OF_A, ab_source
from music_eval.listening.study import Data, Study
from music_eval.stats.bootstrap import source_codes


@dataclass(frozen=True)
class Votes:
    """`shares` has shape (raters, trials, criteria): 1 for A, 0 for B, ½ for a tie, NaN if unheard.

    Per trial, `side_a` and `side_b` are positions in `systems`, and `prompts` are codes.
    """

    shares: FloatArray
    systems: list[str]
    side_a: IntArray
    side_b: IntArray
    prompts: IntArray

    @classmethod
    def of(cls, key: Study, responses: list[Data]) -> Votes:
        shares = np.full((len(responses), len(key.trials), len(key.criteria)), np.nan)
        for row, response in enumerate(responses):
            answers = response["answers"]
            shares[row, [key.positions[a["trial_id"]] for a in answers]] = [
                [SHARE_OF_A.get(a["ratings"].get(name), np.nan) for name in key.criteria]
                for a in answers
            ]
        systems, sides = np.unique(
            [[t["system_a"], t["system_b"]] for t in key.trials], return_inverse=True
        )
        prompts = source_codes(map(ab_source, key.trials))
        side_a, side_b = sides.reshape(-1, 2).T
        return cls(shares, systems.tolist(), side_a, side_b, prompts)

    def take(self, trials: list[int]) -> Votes:
        """Return these trials, with only the systems that they show."""
        used, sides = np.unique([self.side_a[trials], self.side_b[trials]], return_inverse=True)
        side_a, side_b = sides.reshape(2, -1)
        return Votes(
            self.shares[:, trials],
            [self.systems[at] for at in used],
            side_a,
            side_b,
            self.prompts[trials],
        )

    def of_system(
        self, criterion: int, system: int, against: int | None = None
    ) -> tuple[FloatArray, IntArray, IntArray]:
        """Return a system's share of each of its judgments, with their raters and prompts."""
        shown = (self.side_a == system) | (self.side_b == system)
        if against is not None:
            shown &= (self.side_a == against) | (self.side_b == against)
        trials = np.flatnonzero(shown)
        shares = self.shares[:, trials, criterion]
        won = np.where(self.side_a[trials] == system, shares, 1 - shares)
        rater, trial = np.nonzero(~np.isnan(won))
        return won[rater, trial], rater, self.prompts[trials][trial]
