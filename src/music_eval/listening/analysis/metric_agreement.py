"""How often each automatic measure prefers the clip that the panel prefers."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.metric import signature_differences
from music_eval.listening.analysis.rankings import rounded
from music_eval.listening.analysis.votes import Votes
from music_eval.listening.study import Data, Study
from music_eval.reports.report import Report
from music_eval.stats.proportions import clustered_rate_interval


def _rows_of_clips(key: Study, system: str, report: Report) -> dict[tuple[int, str], int]:
    """Return (trial, side) → the report's row: by the audio's hash, else by the case's id."""
    hashes = [own["sha256"] if (own := r["inputs"].get("audio")) else None for r in report.results]
    by_hash, by_id = (
        {name: row for row, name in enumerate(names) if name}
        for names in (hashes, report.columns.ids)
    )
    rows = {}
    for at, trial in enumerate(key.trials):
        for side in (side for side in "ab" if trial[f"system_{side}"] == system):
            named = by_id.get(str(trial.get(f"case_id_{side}", trial["source_id"])))
            heard = trial.get(f"sha256_{side}")
            if (
                row := named
                if not heard or (named is not None and hashes[named] == heard)
                else by_hash.get(heard)
            ) is not None:
                rows[at, side] = row
    if not rows:
        raise UsageError(
            f"the report for {quoted(system)} holds none of the audio that the study played for it"
        )
    return rows


def _shared_paths(reports: Mapping[str, Report]) -> list[str]:
    first, *others = reports.values()
    for other in others:
        for name in first.head["metrics"].keys() & other.head["metrics"].keys():
            if why := signature_differences(
                *(r.head["metrics"][name]["signature"] for r in (first, other))
            ):
                raise UsageError(f"the reports ran {name} differently: {why}")
    return [
        p
        for p in first.measured_paths
        if not first.declarations[p].alias_of and all(p in o.columns.paths for o in others)
    ]


def metric_agreement(
    key: Study, votes: Votes, reports: Mapping[str, Report]
) -> dict[str, dict[str, Data]]:
    """Return criterion → measure → its agreement, over the comparisons that the panel decided.

    A measure's tie counts a half. One without a direction is read as "higher is preferred".
    """
    for unknown in reports.keys() - set(votes.systems):
        raise UsageError(
            f"the study has no system {quoted(unknown)}{suggestion(unknown, votes.systems)}"
        )
    if len(reports) < 2:
        raise UsageError("agreement with measures needs the reports of two systems or more")
    paths, declared = _shared_paths(reports), next(iter(reports.values())).declarations
    values = np.full((2, len(key.trials), len(paths)), np.nan)
    for system, report in reports.items():
        table = np.array([report.columns.values(path) for path in paths]).reshape(len(paths), -1)
        for (trial, side), row in _rows_of_clips(key, system, report).items():
            values["ab".index(side), trial] = table[:, row]
    # Both showings of a comparison count together, seen from the side of its first system.
    facing = np.where(votes.side_a < votes.side_b, 1, -1)[:, None]
    _, firsts, comparison = np.unique(
        [t["source_id"] for t in key.trials], return_index=True, return_inverse=True
    )
    lower = [-1 if declared[path].direction == "lower" else 1 for path in paths]
    measured = (np.sign(values[0] - values[1]) * facing * lower)[firsts]
    leanings = np.nan_to_num(votes.shares - 0.5).sum(axis=0) * facing
    found: dict[str, dict[str, Data]] = {}
    for name, leaning in zip(key.criteria, leanings.T, strict=True):
        panel, found[name] = np.sign(np.bincount(comparison, leaning)), {}
        for path, preferred in zip(paths, measured.T, strict=True):
            counted = (panel != 0) & ~np.isnan(preferred)
            if preferred[counted].any():
                hits = (1 + panel[counted] * preferred[counted]) / 2
                interval = clustered_rate_interval(hits, votes.prompts[firsts][counted])
                found[name][path] = {
                    "comparisons": len(hits),
                    "ties": int((hits == 0.5).sum()),
                    "agreement": rounded(hits.mean()),
                    "ci95": interval and list(map(rounded, interval)),
                    "reads": "lower is preferred"
                    if declared[path].direction == "lower"
                    else "higher is preferred",
                }
    return found
