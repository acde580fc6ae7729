"""Each system's mean rating or preference rate, and the differences between systems."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from music_eval.listening.analysis.numbers import rounded, rounded_interval
from music_eval.listening.analysis.scores import Scores
from music_eval.listening.analysis.votes import Votes
from music_eval.listening.study import Data, Scale
from music_eval.stats.crossed_means import crossed_mean
from music_eval.stats.holm import holm
from music_eval.stats.krippendorff import interval_alpha
from music_eval.stats.proportions import crossed_rate

ALPHA = 0.05
# A scale with more points than this is counted in ten bins.
_MOST_POINTS_COUNTED, _BINS = 11, 10


def _within(
    ends: tuple[float, float] | None, low: float, high: float
) -> tuple[float, float] | None:
    """Return an interval without the values that the scale rules out."""
    return ends and (max(ends[0], low), min(ends[1], high))


def _mean(own: Scores, scale: Scale | None, draws: int, seed: int) -> Data:
    if scale is None:
        ends = crossed_rate(own.value, own.rater, own.source)[0] if draws else None
    else:
        ends = crossed_mean(own.value, own.rater, own.source, draws=draws, seed=seed).interval
        ends = _within(ends, scale["low"], scale["high"])
    return {
        "mean": rounded(own.value.mean()),
        "ci95": rounded_interval(ends),
        "n": len(own.value),
        "raters": len(np.unique(own.rater)),
        "items": len(np.unique(own.source)),
    }


def mean_ratings(scores: Scores, scale: Scale | None, draws: int, seed: int) -> Data:
    """Return criterion → system → its mean. Without a scale, that is a preference rate."""
    return {
        name: {system: _mean(own, scale, draws, seed) for system, own in part.by_system().items()}
        for name, part in scores.by_criterion()
    }


def _distribution(own: Scores, scale: Scale) -> Data:
    low, high = scale["low"], scale["high"]
    by_point = high - low < _MOST_POINTS_COUNTED
    edges = np.arange(low, high + 2) if by_point else np.linspace(low, high, _BINS + 1)
    names = ("minimum", "lower_quartile", "median", "upper_quartile", "maximum")
    quartiles = np.percentile(own.value, [0, 25, 50, 75, 100])
    return {
        **dict(zip(names, map(rounded, quartiles), strict=True)),
        "from": edges[:-1].astype(int).tolist(),
        "counts": np.histogram(own.value, edges)[0].tolist(),
    }


def distributions(scores: Scores, scale: Scale) -> Data:
    """Return criterion → system → its quartiles, and how many ratings fall ``from`` each value."""
    return {
        name: {system: _distribution(own, scale) for system, own in part.by_system().items()}
        for name, part in scores.by_criterion()
    }


def rating_agreement(scores: Scores) -> Data:
    return {
        name: {"krippendorff_alpha": rounded(interval_alpha(part.value, part.clip))}
        for name, part in scores.by_criterion()
    }


def _decided(rows: dict[str, list[Data]], no_difference: float) -> dict[str, list[Data]]:
    """Correct the p values for all pairs and criteria together, and name the winners."""
    everything = [row for own in rows.values() for row in own]
    for row, adjusted in zip(everything, holm([row["p_value"] for row in everything]), strict=True):
        is_clear = adjusted is not None and adjusted <= ALPHA
        is_clear = is_clear and (row["ci95"] is None or row["ci95"][0] > no_difference)
        row.update(
            p_value=rounded(row["p_value"]),
            p_adjusted=rounded(adjusted),
            winner=row["system"] if is_clear else None,
        )
    return rows


def _rating_pairs(scores: Scores, scale: Scale, draws: int, seed: int) -> Iterator[Data]:
    systems, span = scores.by_system(), scale["high"] - scale["low"]
    for pair in itertools.combinations(systems, 2):
        cases = np.intersect1d(systems[pair[0]].case, systems[pair[1]].case)
        if not len(cases):
            continue
        # On the items that both have, the order of two systems may turn.
        means = {s: systems[s].value[np.isin(systems[s].case, cases)].mean() for s in pair}
        system, other = sorted(pair, key=lambda name: -means[name])
        codes = [scores.systems.index(name) for name in (system, other)]
        both = scores.take(np.isin(scores.system, codes) & np.isin(scores.case, cases))
        found = crossed_mean(
            both.value,
            both.rater,
            both.source,
            minus=both.system == codes[1],
            draws=draws,
            seed=seed,
        )
        yield {
            "system": system,
            "other": other,
            "difference": rounded(found.value),
            "ci95": rounded_interval(_within(found.interval, -span, span)),
            "items": len(np.unique(both.source)),
            "p_value": found.p_value,
        }


def rating_differences(
    scores: Scores, scale: Scale, draws: int, seed: int
) -> dict[str, list[Data]]:
    """Return criterion → a row for each pair of systems, on the items that both have."""
    pairs = {
        name: list(_rating_pairs(part, scale, draws, seed)) for name, part in scores.by_criterion()
    }
    return _decided(pairs, 0.0)


def _head_to_head(votes: Votes, criterion: int, with_intervals: bool) -> Iterator[Data]:
    met = np.unique(np.sort([votes.side_a, votes.side_b], axis=0), axis=1).T.tolist()
    for system, other in met:
        won, raters, prompts = votes.of_system(criterion, system, other)
        if not len(won):
            continue
        if won.mean() < 0.5:
            system, other, won = other, system, 1 - won
        interval, p_value = crossed_rate(won, raters, prompts)
        yield {
            "system": votes.systems[system],
            "other": votes.systems[other],
            "preference_rate": rounded(won.mean()),
            "ci95": rounded_interval(interval if with_intervals else None),
            "wins": int((won == 1).sum()),
            "ties": int((won == 0.5).sum()),
            "losses": int((won == 0).sum()),
            "items": len(np.unique(prompts)),
            "p_value": p_value,
        }


def vote_differences(votes: Votes, criteria: list[str], draws: int) -> dict[str, list[Data]]:
    """Return criterion → a row for each pair of systems that met, the more preferred first."""
    pairs = {name: list(_head_to_head(votes, at, draws > 0)) for at, name in enumerate(criteria)}
    return _decided({name: rows for name, rows in pairs.items() if rows}, 0.5)
