"""Bradley-Terry strengths and preference rates, with their intervals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from music_eval.listening.analysis.votes import Votes
from music_eval.listening.study import Data
from music_eval.stats import bradley_terry
from music_eval.stats.bootstrap import FloatArray, resample_counts
from music_eval.stats.two_way import Crossing

_DRAWS_AT_ONCE = 250


def rounded(value: Any) -> Any:
    return None if value is None or np.isnan(value) else round(float(value), 6) + 0.0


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


def _influences(
    votes: Votes, criterion: int, wins: FloatArray, fitted: dict[str, FloatArray]
) -> Iterator[tuple[str, int, Any]]:
    """Yield (figure, system, its two-way error), from what each answer adds to the estimate."""
    rater, trial = np.nonzero(~np.isnan(votes.shares[:, :, criterion]))
    share, first, second = (
        votes.shares[rater, trial, criterion],
        votes.side_a[trial],
        votes.side_b[trial],
    )
    strengths, crossing = (
        np.nan_to_num(fitted["log_strength"]),
        Crossing(rater, votes.prompts[trial]),
    )
    inverse = np.linalg.inv(
        bradley_terry.curvature(wins, strengths, bradley_terry.same_component(wins))
    )
    surprise = share - bradley_terry.logistic(strengths[first] - strengths[second])
    for system, rate in enumerate(fitted["preference_rate"]):
        yield (
            "log_strength",
            system,
            crossing.error(surprise * (inverse[system, first] - inverse[system, second])),
        )
        excess = np.where(first == system, share - rate, 0) + np.where(
            second == system, 1 - share - rate, 0
        )
        yield (
            "preference_rate",
            system,
            crossing.error(excess / max(1, np.sum((first == system) | (second == system)))),
        )


def _intervals(votes: Votes, criterion: int, wins: FloatArray, draws: int, seed: int) -> list[Data]:
    raters = np.vstack(list(resample_counts(len(votes.shares), draws, seed)))
    prompts = np.vstack(list(resample_counts(votes.prompts.max() + 1, draws, seed + 1)))
    parts = [slice(first, first + _DRAWS_AT_ONCE) for first in range(0, draws, _DRAWS_AT_ONCE)]
    tables = np.concatenate([_wins(votes, criterion, raters[part]) for part in parts])
    by_rater = _figures(tables)
    crossed = _figures(
        np.concatenate(
            [
                _wins(votes, criterion, raters[part], prompts[part][:, votes.prompts])
                for part in parts
            ]
        )
    )
    fitted, rows = (
        _figures(wins),
        [
            {"separated_replicate_share": rounded(share)}
            for share in bradley_terry.is_separated(tables).mean(axis=0)
        ],
    )
    for name, system, error in _influences(votes, criterion, wins, fitted):
        estimate = fitted[name][system]
        rows[system][f"{name}_ci95"] = list(map(rounded, _percentiles(by_rater[name][:, system])))
        ends = error and estimate + error.bootstrap_scale * (
            _percentiles(crossed[name][:, system]) - estimate
        )
        ends = np.clip(ends, 0, 1) if error and name == "preference_rate" else ends
        rows[system][f"{name}_rater_prompt_ci95"] = error and list(map(rounded, ends))
    return rows


def rank_systems(votes: Votes, criteria: list[str], draws: int = 0, seed: int = 0) -> Data:
    """Return the comparison graph, and each criterion's rows by component and then by strength."""
    everyone = np.ones((1, len(votes.shares)))
    linked = bradley_terry.same_component(_wins(votes, 0, everyone)[0])
    component = np.unique(linked.argmax(axis=1), return_inverse=True)[1]
    connected = bool(linked.all())
    rankings = {}
    for criterion, name in enumerate(criteria):
        wins = _wins(votes, criterion, everyone)[0]
        fitted, separated = _figures(wins), bradley_terry.is_separated(wins)
        strengths = [rounded(value) for value in fitted["log_strength"]]
        intervals = (
            _intervals(votes, criterion, wins, draws, seed) if draws else [{}] * len(strengths)
        )
        rows = [
            {
                "system": system,
                "rank": 1 + len({other for other in strengths if other > strengths[at]})
                if connected
                else None,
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
