"""The sentences that open an analysis: who won and how surely, or that the data cannot tell."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from music_eval.core.wording import joined
from music_eval.listening.study import Data
from music_eval.stats.bootstrap import MINIMUM_SOURCES


def _p(row: Data) -> str:
    value = row["p_adjusted"]
    return "corrected p " + ("< 0.001" if value < 0.001 else f"= {value:.2g}")


def _lead(row: Data, other: str) -> str:
    """Return by how much a pair's first system is ahead, with the interval and the p value."""
    if "preference_rate" in row:
        claim = f"was preferred to {other} in {100 * row['preference_rate']:.0f} % of votes"
        claim += ", with a tie as half a vote" if row["ties"] else ""
        ends = [f"{100 * end:.0f} %" for end in row["ci95"] or ()]
    else:
        decimals = 1 if row["difference"] >= 10 else 2
        claim = f"was rated {row['difference']:.{decimals}f} points above {other}"
        ends = [f"{end:.{decimals}f}" for end in row["ci95"] or ()]
    doubts = [f"95 % interval {ends[0]} to {ends[1]}"] if ends else []
    if row["p_adjusted"] is not None:
        doubts.append(_p(row))
    return f"{claim} ({'; '.join(doubts)})" if doubts else claim


def _contestants(
    systems: Sequence[str], controls: Collection[str], reference: str | None
) -> list[str]:
    """MUSHRA's own signals do not compete, but a lone system is held against the reference."""
    own = [name for name in systems if name not in controls]
    kept = own if len(own) > 1 else [name for name in systems if name in (*own, reference)]
    return kept or list(systems)


def _outcome(
    method: str, systems: Sequence[str], ratings: Data, pairs: Sequence[Data], in_full: bool
) -> str:
    """`systems` are those that compete, from the highest mean down."""
    if len(systems) == 1:
        own = ratings[systems[0]]
        interval = " (95 % interval {:.2f} to {:.2f})".format(*own["ci95"]) if own["ci95"] else ""
        return f"{systems[0]} was rated {own['mean']:.2f}{interval}, and has no rival"
    rows = [row for row in pairs if row["system"] in systems and row["other"] in systems]
    wins = [row for row in rows if row["winner"]]
    beaten = {row["other"] for row in wins}
    unbeaten = [name for name in systems if name not in beaten]
    if not unbeaten:
        return "no system won, because each lost to another"
    first = unbeaten[0]
    if len(unbeaten) == 1:
        own_wins = [row for row in wins if row["winner"] == first]
        if len(own_wins) == len(systems) - 1:
            if not in_full:
                return f"{first} won ({_p(max(own_wins, key=lambda row: row['p_adjusted']))})"
            closest = min(own_wins, key=lambda row: systems.index(row["other"]))
            rival = "its closest rival " if len(systems) > 2 else ""
            return f"{first} won: it {_lead(closest, rival + closest['other'])}"
        rest = [s for s in systems if s != first and s not in {row["other"] for row in own_wins}]
        return f"only {first} is unbeaten, but the data cannot tell it from {joined(rest)}"
    outcome = f"the data cannot tell {joined(sorted(unbeaten))} apart"
    if beaten:
        return f"{outcome}, but {joined([name for name in systems if name in beaten])} lost"
    if rows and all(row["p_adjusted"] is None for row in rows):
        fewest = MINIMUM_SOURCES if method == "ab" else 2
        return f"{outcome}, because a test needs at least {fewest} raters and {fewest} items"
    if in_full and len(rows) == 1:
        return f"{outcome}: {rows[0]['system']} {_lead(rows[0], rows[0]['other'])}"
    return outcome


def verdict(
    method: str,
    ratings: Data,
    differences: Data,
    controls: Collection[str] = (),
    reference: str | None = None,
) -> str:
    """Return a full sentence on the first criterion, and short ones on the others."""
    outcomes: dict[str, list[str]] = {}
    for at, (criterion, own) in enumerate(ratings.items()):
        systems = _contestants(list(own), controls, reference)
        outcome = _outcome(method, systems, own, differences.get(criterion, ()), in_full=at == 0)
        outcomes.setdefault(outcome, []).append(criterion.replace("_", " "))
    return " ".join(f"On {joined(names)}, {outcome}." for outcome, names in outcomes.items())
