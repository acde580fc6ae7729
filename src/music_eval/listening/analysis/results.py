"""The part of an analysis that depends on its method."""

from __future__ import annotations

from music_eval.listening.analysis.agreement import panel_agreement
from music_eval.listening.analysis.means import (
    distributions,
    mean_ratings,
    rating_agreement,
    rating_differences,
    vote_differences,
)
from music_eval.listening.analysis.rankings import rank_systems
from music_eval.listening.analysis.scores import Scores
from music_eval.listening.analysis.votes import Votes
from music_eval.listening.study import MUSHRA_SCALE, Data, Scale, Study


def _ab_strata(key: Study, votes: Votes, scores: Scores, draws: int) -> Data:
    members: dict[tuple[str, str], list[int]] = {}
    for at, trial in enumerate(key.trials):
        for pair in (trial.get("labels") or {}).items():
            members.setdefault(pair, []).append(at)
    rated = {(label, value): part for label, value, part in scores.by_label()}
    strata: Data = {}
    for (label, value), trials in sorted(members.items()):
        part = rated.get((label, value))
        strata.setdefault(label, {})[value] = {
            "trials": len(trials),
            **rank_systems(votes.take(trials), key.criteria),
            "ratings": mean_ratings(part, None, draws, 0) if part else {},
        }
    return strata


def ab_results(key: Study, votes: Votes, scores: Scores, draws: int, seed: int) -> Data:
    ranked = rank_systems(votes, key.criteria, draws, seed)
    differences = vote_differences(votes, key.criteria, draws)
    for criterion, rows in ranked["rankings"].items():
        for row in rows:
            pairs = differences.get(criterion, ())
            row["beats"] = [pair["other"] for pair in pairs if pair["winner"] == row["system"]]
    firsts = [at for at, trial in enumerate(key.trials) if not trial.get("repeat_of")]
    return {
        "scale": {"low": 0, "high": 1, "labels": [], "unit": "preference rate"},
        "ratings": mean_ratings(scores, None, draws, seed),
        "differences": differences,
        **ranked,
        "first_showing_rankings": rank_systems(votes.take(firsts), key.criteria)["rankings"],
        **panel_agreement(key, votes),
        "strata": _ab_strata(key, votes, scores, draws),
    }


def rating_results(method: str, scale: Scale, scores: Scores, draws: int, seed: int) -> Data:
    unit = "MOS" if method == "mos" else "MUSHRA points" if scale == MUSHRA_SCALE else "points"
    strata: Data = {}
    for label, value, part in scores.by_label():
        strata.setdefault(label, {})[value] = {"ratings": mean_ratings(part, scale, draws, seed)}
    return {
        "scale": {**scale, "unit": unit},
        "systems": scores.systems,
        "ratings": mean_ratings(scores, scale, draws, seed),
        "differences": rating_differences(scores, scale, draws, seed),
        "distributions": distributions(scores, scale),
        "inter_rater_agreement": rating_agreement(scores),
        "strata": strata,
    }
