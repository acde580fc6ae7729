"""Bradley-Terry strengths and preference rates, with their intervals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.listening.analysis.numbers import rounded, rounded_interval
from music_eval.listening.analysis.votes import Votes
from music_eval.listening.study import Data
from music_eval.stats import bradley_terry
from music_eval.stats.bootstrap import resample_counts
from music_eval.stats.proportions import crossed_rate, wilson_interval
from music_eval.stats.two_way import NORMAL_95, Crossing, TwoWayError

_DRAWS_AT_ONCE = 250
_NO_WIDTH = 1e-5


def _wins(
    votes: Votes, criterion: int, raters: FloatArray, trials: FloatArray | float = 1.0
) -> FloatArray:
    """Return tables of wins, of shape (draws, systems, systems), under weights for each draw."""
    shares, size = votes.shares[:, :, criterion], len(votes.systems)
    tables = np.zeros((size * size, len(raters)))
    for won, cells in (
        (shares, votes.side_a * size + votes.side_b),
        (1 - shares, votes.side_b * size + votes.side_a),
    ):
        np.add.at(tables, cells, (raters @ np.nan_to_num(won) * trials).T)
    return tables.T.reshape(-1, size, size)


def _figures(wins: FloatArray) -> dict[str, FloatArray]:
    played = wins.sum(axis=-1) + wins.sum(axis=-2)
    rates = wins.sum(axis=-1) / np.where(played > 0, played, np.nan)
    return {
        "log_strength": np.where(played > 0, bradley_terry.log_strengths(wins), np.nan),
        "preference_rate": rates,
    }


def _percentiles(draws: FloatArray) -> Any:
    known = draws[~np.isnan(draws)]
    return np.percentile(known, [2.5, 97.5]) if len(known) else np.full(2, np.nan)


def _strength_errors(
    votes: Votes, criterion: int, wins: FloatArray, fitted: dict[str, FloatArray]
) -> Iterator[TwoWayError | None]:
    """Yield each strength's two-way error, from what each answer adds to the estimate."""
    rater, trial = np.nonzero(~np.isnan(votes.shares[:, :, criterion]))
    share = votes.shares[rater, trial, criterion]
    first, second = votes.side_a[trial], votes.side_b[trial]
    strengths = np.nan_to_num(fitted["log_strength"])
    crossing = Crossing(rater, votes.prompts[trial])
    inverse = np.linalg.inv(
        bradley_terry.curvature(wins, strengths, bradley_terry.same_component(wins))
    )
    surprise = share - bradley_terry.logistic(strengths[first] - strengths[second])
    for row in inverse:
        yield crossing.error(surprise * (row[first] - row[second]))


def _rate_intervals(votes: Votes, criterion: int, system: int, by_rater: FloatArray) -> Data:
    won, raters, prompts = votes.of_system(criterion, system)
    ends = _percentiles(by_rater)
    if ends[0] == ends[1]:  # a unanimous panel gives every resample the same rate
        ends = wilson_interval(float(won.mean()), len(np.unique(raters)), NORMAL_95)
    return {
        "preference_rate_ci95": rounded_interval(ends),
        "preference_rate_rater_prompt_ci95": rounded_interval(
            crossed_rate(won, raters, prompts)[0]
        ),
    }


def _intervals(votes: Votes, criterion: int, wins: FloatArray, draws: int, seed: int) -> list[Data]:
    raters = np.vstack(list(resample_counts(len(votes.shares), draws, seed)))
    prompts = np.vstack(list(resample_counts(votes.prompts.max() + 1, draws, seed + 1)))
    parts = [slice(first, first + _DRAWS_AT_ONCE) for first in range(0, draws, _DRAWS_AT_ONCE)]
    tables = np.concatenate([_wins(votes, criterion, raters[part]) for part in parts])
    by_rater = _figures(tables)
    resampled = [_wins(votes, criterion, raters[p], prompts[p][:, votes.prompts]) for p in parts]
    crossed = _figures(np.concatenate(resampled))
    fitted, separated = _figures(wins), bradley_terry.is_separated(tables).mean(axis=0)
    is_separated, rows = bradley_terry.is_separated(wins), []
    for system, error in enumerate(_strength_errors(votes, criterion, wins, fitted)):
        strength = fitted["log_strength"][system]
        low, high = map(rounded, _percentiles(by_rater["log_strength"][:, system]))
        # Resamples that all agree say nothing of how far off the strength may be.
        varies = low is not None and high - low > _NO_WIDTH
        spread = _percentiles(crossed["log_strength"][:, system]) - strength
        rows.append(
            {
                "separated_replicate_share": rounded(separated[system]),
                "log_strength_ci95": [low, high] if varies else [None, None],
                "log_strength_rater_prompt_ci95": rounded_interval(
                    strength + error.bootstrap_scale * spread
                    if error and not is_separated[system]
                    else None
                ),
                **_rate_intervals(votes, criterion, system, by_rater["preference_rate"][:, system]),
            }
        )
    return rows


def _rank(strength: float | None, strengths: list[float | None]) -> int | None:
    """Return a place from 1. Equal strengths share one, and leave no gap after it."""
    if strength is None:
        return None
    return 1 + len({other for other in strengths if other is not None and other > strength})


def rank_systems(votes: Votes, criteria: list[str], draws: int = 0, seed: int = 0) -> Data:
    """Return the comparison graph, and each criterion's rows by component and then by strength."""
    everyone = np.ones((1, len(votes.shares)))
    tables = [_wins(votes, criterion, everyone)[0] for criterion in range(len(criteria))]
    linked = bradley_terry.same_component(np.sum(tables, axis=0))
    component = np.unique(linked.argmax(axis=1), return_inverse=True)[1]
    connected = bool(linked.all())
    rankings = {}
    for criterion, name in enumerate(criteria):
        wins = tables[criterion]
        fitted, separated = _figures(wins), bradley_terry.is_separated(wins)
        strengths = [rounded(value) for value in fitted["log_strength"]]
        intervals = (
            _intervals(votes, criterion, wins, draws, seed)
            if draws and wins.any()
            else [{}] * len(strengths)
        )
        rows = [
            {
                "system": system,
                "rank": _rank(strengths[at], strengths) if connected else None,
                "log_strength": strengths[at],
                "vs_average": rounded(bradley_terry.logistic(fitted["log_strength"][at])),
                "separated": bool(separated[at]),
                "preference_rate": rounded(fitted["preference_rate"][at]),
                "comparisons": round(wins[at].sum() + wins[:, at].sum()),
                "component": int(component[at]) + 1,
                **intervals[at],
            }
            for at, system in enumerate(votes.systems)
        ]
        rankings[name] = sorted(
            rows, key=lambda row: (row["component"], -(row["log_strength"] or 0))
        )
    return {
        "systems": votes.systems,
        "comparison_graph_connected": connected,
        "comparison_components": [
            [s for s, own in zip(votes.systems, component, strict=True) if own == at]
            for at in range(component.max() + 1)
        ],
        "rankings": rankings,
    }
