"""Which raters of an A/B study should be looked at. No standard covers this, so the rules are ours.

A trial's criteria tend to move together, so each trial counts once in the tests.
"""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.wording import counted
from music_eval.listening.analysis.agreement import repeat_matches
from music_eval.listening.analysis.numbers import rate, rounded
from music_eval.listening.analysis.screening import Screening
from music_eval.listening.analysis.votes import Votes
from music_eval.listening.study import Data, Study
from music_eval.stats.bootstrap import known_mean
from music_eval.stats.proportions import binomial_at_most, fair_coin_p_value

_FLAG_P = 0.01
_FEWEST_RATERS = 3
_USEFUL_POWER = 0.5
_RULES = (
    "A rater is flagged who agrees with the others' majority clearly less often than they do and "
    "no more often than a coin might, who opposes the majority or favours one side (each at "
    "p < 0.01), or who nearly always ties or contradicts their own repeats. No "
    "standard covers A/B studies, so these rules are music-eval's own."
)


def majority_agreement(leanings: FloatArray) -> tuple[IntArray, IntArray]:
    """Return how often each rater sides with the others' majority, and how often both took a side.

    `leanings` has shape (raters, trials): positive for A, negative for B, and zero for neither.
    """
    sides = np.sign(leanings) * np.sign(leanings.sum(axis=0) - leanings)
    return (sides > 0).sum(axis=1), (sides != 0).sum(axis=1)


def _is_guessing(agreed: int, decided: int, usual: float) -> bool:
    """Return whether a count is too low for a rater like the others, yet one a coin could get."""
    return (
        binomial_at_most(agreed, decided, usual) < _FLAG_P
        and binomial_at_most(decided - agreed, decided, 0.5) >= _FLAG_P
    )


def _usual_agreement(agreed: IntArray, decided: IntArray) -> FloatArray:
    """Return the other raters' rate. The added halves keep a perfect panel from flagging a slip."""
    return (agreed.sum() - agreed + 0.5) / (decided.sum() - decided + 1)


def guessers(agreed: IntArray, decided: IntArray) -> list[bool]:
    """Return which raters do no better than chance, where the others do."""
    if len(agreed) < _FEWEST_RATERS:
        return [False] * len(agreed)
    usual = _usual_agreement(agreed, decided)
    return list(map(_is_guessing, agreed.tolist(), decided.tolist(), usual.tolist()))


def _blind_spot(agreed: IntArray, decided: IntArray) -> str | None:
    if len(agreed) < _FEWEST_RATERS:
        return f"fewer than {_FEWEST_RATERS} raters give no majority to hold a rater against"
    trials, usual = int(np.median(decided)), float(np.median(_usual_agreement(agreed, decided)))
    caught = next((n for n in range(trials, -1, -1) if _is_guessing(n, trials, usual)), None)
    power = 0.0 if caught is None else binomial_at_most(caught, trials, 0.5)
    if power >= _USEFUL_POWER:
        return None
    return (
        f"a rater decides {counted(trials, 'trial')} and agrees with the majority on "
        f"{100 * usual:.0f} % of them, so someone who tosses a coin would be flagged only "
        f"{100 * power:.0f} % of the time"
    )


def screen_ab(key: Study, votes: Votes, responses: list[Data]) -> Screening:
    leanings, matches = np.nan_to_num(votes.shares - 0.5).sum(axis=2), repeat_matches(key, votes)
    agreed, decided = majority_agreement(leanings)
    guessing, rows = guessers(agreed, decided), []
    for at, response in enumerate(responses):
        for_a, for_b = int((leanings[at] > 0).sum()), int((leanings[at] < 0).sum())
        heard = [
            min(answer["listened_seconds"].values())
            for answer in response["answers"]
            if "listened_seconds" in answer
        ]
        row = {
            "rater_id": response["rater_id"],
            "finished": response["finished"],
            "trials": len(response["answers"]),
            "repeat_agreement": rounded(known_mean(matches[at])),
            "agreement_with_others": rate(agreed[at], decided[at]),
            "side_a_rate": rate(for_a, for_a + for_b),
            "tie_rate": rate((votes.shares[at] == 0.5).sum(), (~np.isnan(votes.shares[at])).sum()),
            "median_listened_seconds": float(np.median(heard)) if heard else None,
        }
        repeats = (~np.isnan(matches[at])).any(axis=1).sum()
        opposes = binomial_at_most(int(agreed[at]), int(decided[at]), 0.5) < _FLAG_P
        flags = {
            "favours one side": (fair_coin_p_value(for_a, for_b) or 1) < _FLAG_P,
            "opposes the panel": opposes,
            "no better than chance": guessing[at] and not opposes,
            "nearly always ties": row["trials"] >= 8 and row["tie_rate"] >= 0.9,
            "contradicts repeats": repeats >= 5 and row["repeat_agreement"] <= 0.2,
        }
        rows.append({**row, "flags": [name for name, raised in flags.items() if raised]})
    return Screening(_RULES, rows, _blind_spot(agreed, decided))
