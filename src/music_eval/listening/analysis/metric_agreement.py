"""How often each automatic measure prefers the clip that the panel prefers."""

from __future__ import annotations

import numpy as np

from music_eval.core.errors import UsageError
from music_eval.listening.analysis.measured_clips import MeasuredClips
from music_eval.listening.analysis.numbers import rounded, rounded_interval
from music_eval.listening.analysis.panel import ab_clip
from music_eval.listening.analysis.votes import Votes
from music_eval.listening.study import Data, Study
from music_eval.stats.proportions import clustered_rate_interval


def metric_agreement(
    key: Study, votes: Votes, measured_clips: MeasuredClips
) -> dict[str, dict[str, Data]]:
    """Return criterion → measure → its agreement, over the comparisons that the panel decided.

    A measure's tie counts a half. One without a direction is read as "higher is preferred".
    """
    if len(measured_clips.reports) < 2:
        raise UsageError("agreement with measures needs the reports of two systems or more")
    paths, declared = measured_clips.paths, measured_clips.declarations
    values = [measured_clips.values([ab_clip(t, side) for t in key.trials]) for side in "ab"]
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
                side = "lower" if declared[path].direction == "lower" else "higher"
                found[name][path] = {
                    "comparisons": len(hits),
                    "ties": int((hits == 0.5).sum()),
                    "agreement": rounded(hits.mean()),
                    "ci95": rounded_interval(interval),
                    "reads": f"{side} is preferred",
                }
    return found
