"""Whether raters agree with themselves and each other, and whether they favour a side."""

from __future__ import annotations

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.listening.analysis.numbers import rate, rounded, rounded_interval
from music_eval.listening.analysis.panel import SHARE_OF_A
from music_eval.listening.analysis.votes import Votes
from music_eval.listening.study import Data, Study
from music_eval.stats.krippendorff import nominal_alpha
from music_eval.stats.proportions import clustered_rate_interval, fair_coin_p_value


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
    counts = np.column_stack([(shares == share).sum(axis=0) for share in SHARE_OF_A.values()])
    raters = counts.sum(axis=1)
    matching = int((counts * (counts - 1)).sum()) // 2
    pairs = int((raters * (raters - 1)).sum()) // 2
    unanimous = int(((counts.max(axis=1) == raters) & (raters > 1)).sum())
    return {
        "matching_pairs": matching,
        "rater_pairs": pairs,
        "pairwise_agreement_rate": rate(matching, pairs),
        "unanimous_trials": unanimous if pairs else None,
        "trials": len(raters),
        "unanimous_trial_rate": rate(unanimous, (raters > 1).sum()),
        "krippendorff_alpha": rounded(nominal_alpha(counts)),
    }


def _side_choice(shares: FloatArray) -> Data:
    first, second, ties = (int((shares == share).sum()) for share in SHARE_OF_A.values())
    rater, trial = np.nonzero(np.abs(shares - 0.5) == 0.5)
    interval = clustered_rate_interval(shares[rater, trial], rater)
    return {
        "counts": {"A": first, "B": second, "tie": ties},
        "side_a_rate_among_non_ties": rate(first, first + second),
        "side_a_rate_ci95": rounded_interval(interval),
        "absolute_side_imbalance": rate(abs(first - second), first + second),
        "p_value": fair_coin_p_value(first, second),
    }


def panel_agreement(key: Study, votes: Votes) -> Data:
    matches = repeat_matches(key, votes)
    repeats = {}
    for at, name in enumerate(key.criteria):
        same = int(np.nansum(matches[:, :, at]))
        compared = int((~np.isnan(matches[:, :, at])).sum())
        repeats[name] = {
            "matches": same,
            "comparisons": compared,
            "agreement_rate": rate(same, compared),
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
