"""Whether raters agree with themselves and each other, favour a side, or should be looked at."""

from __future__ import annotations

import numpy as np

from music_eval.listening.analysis.rankings import rounded
from music_eval.listening.analysis.votes import Votes
from music_eval.listening.study import Data, Study
from music_eval.stats.bootstrap import FloatArray, known_mean
from music_eval.stats.krippendorff import nominal_alpha
from music_eval.stats.proportions import (
    binomial_at_most,
    clustered_rate_interval,
    fair_coin_p_value,
)

_SHARES = (1.0, 0.0, 0.5)
_FLAG_P = 0.01


def _rate(part: float, whole: float) -> float | None:
    return rounded(part / whole) if whole else None


def repeat_matches(key: Study, votes: Votes) -> FloatArray:
    """Return, per (rater, repeat, criterion), 1 if one system won both times; NaN if unheard."""
    firsts = {t["source_id"]: at for at, t in enumerate(key.trials) if not t.get("repeat_of")}
    again = [at for at, trial in enumerate(key.trials) if trial.get("repeat_of") in firsts]
    before = [firsts[key.trials[at]["repeat_of"]] for at in again]
    swapped = (votes.side_a[again] != votes.side_a[before])[:, None]
    gaps = votes.shares[:, before] - np.where(
        swapped, 1 - votes.shares[:, again], votes.shares[:, again]
    )
    return np.where(np.isnan(gaps), np.nan, gaps == 0)


def _between_raters(shares: FloatArray) -> Data:
    counts = np.column_stack([(shares == share).sum(axis=0) for share in _SHARES])
    raters = counts.sum(axis=1)
    matching, pairs = (
        int((counts * (counts - 1)).sum()) // 2,
        int((raters * (raters - 1)).sum()) // 2,
    )
    unanimous = int(((counts.max(axis=1) == raters) & (raters > 1)).sum())
    return {
        "matching_pairs": matching,
        "rater_pairs": pairs,
        "pairwise_agreement_rate": _rate(matching, pairs),
        "unanimous_trials": unanimous if pairs else None,
        "trials": len(raters),
        "unanimous_trial_rate": _rate(unanimous, (raters > 1).sum()),
        "krippendorff_alpha": rounded(nominal_alpha(counts)),
    }


def _side_choice(shares: FloatArray) -> Data:
    first, second, ties = (int((shares == share).sum()) for share in _SHARES)
    rater, trial = np.nonzero(np.abs(shares - 0.5) == 0.5)
    interval = clustered_rate_interval(shares[rater, trial], rater)
    return {
        "counts": {"A": first, "B": second, "tie": ties},
        "side_a_rate_among_non_ties": _rate(first, first + second),
        "side_a_rate_ci95": interval and list(map(rounded, interval)),
        "absolute_side_imbalance": _rate(abs(first - second), first + second),
        "p_value": fair_coin_p_value(first, second),
    }


def panel_agreement(key: Study, votes: Votes) -> Data:
    matches = repeat_matches(key, votes)
    repeats = {}
    for at, name in enumerate(key.criteria):
        same, compared = (
            int(np.nansum(matches[:, :, at])),
            int((~np.isnan(matches[:, :, at])).sum()),
        )
        repeats[name] = {
            "matches": same,
            "comparisons": compared,
            "agreement_rate": _rate(same, compared),
        }
    by_criterion = dict(zip(key.criteria, np.moveaxis(votes.shares, 2, 0), strict=True))
    return {
        "repeat_reliability": repeats,
        "inter_rater_agreement": {
            name: _between_raters(shares) for name, shares in by_criterion.items()
        },
        "side_choice_diagnostics": {
            name: _side_choice(shares) for name, shares in by_criterion.items()
        },
    }


def screen_raters(key: Study, votes: Votes, responses: list[Data]) -> list[Data]:
    """Return a row per rater. A flag asks for a look; nobody is dropped unless the user says so.

    A trial's criteria tend to move together, so each trial counts once in the tests.
    """
    leanings, matches = np.nan_to_num(votes.shares - 0.5).sum(axis=2), repeat_matches(key, votes)
    rows = []
    for at, response in enumerate(responses):
        own, others = np.sign(leanings[at]), np.sign(leanings.sum(axis=0) - leanings[at])
        for_a, for_b = int((own > 0).sum()), int((own < 0).sum())
        agreed, opposed = int((own * others > 0).sum()), int((own * others < 0).sum())
        heard = [
            min(a["listened_seconds"].values())
            for a in response["answers"]
            if "listened_seconds" in a
        ]
        row = {
            "rater_id": response["rater_id"],
            "finished": response["finished"],
            "trials": len(response["answers"]),
            "repeat_agreement": rounded(known_mean(matches[at])),
            "agreement_with_others": _rate(agreed, agreed + opposed),
            "side_a_rate": _rate(for_a, for_a + for_b),
            "tie_rate": _rate((votes.shares[at] == 0.5).sum(), (~np.isnan(votes.shares[at])).sum()),
            "median_listened_seconds": float(np.median(heard)) if heard else None,
        }
        flags = {
            "favours one side": (fair_coin_p_value(for_a, for_b) or 1) < _FLAG_P,
            "opposes the panel": binomial_at_most(agreed, agreed + opposed, 0.5) < _FLAG_P,
            "nearly always ties": row["trials"] >= 8 and row["tie_rate"] >= 0.9,
            "contradicts repeats": np.sum(~np.isnan(matches[at, :, 0])) >= 5
            and row["repeat_agreement"] <= 0.2,
            "barely listened": bool(heard)
            and row["median_listened_seconds"] < min(1, key.data.get("min_listen_seconds", 0) / 2),
        }
        rows.append({**row, "flags": [name for name, raised in flags.items() if raised]})
    return rows
