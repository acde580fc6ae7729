"""`analyze_listening_study`: from a key and responses to rankings, and how far to trust them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.text import StrPath
from music_eval.listening.analysis.agreement import panel_agreement, screen_raters
from music_eval.listening.analysis.metric_agreement import metric_agreement
from music_eval.listening.analysis.rankings import rank_systems
from music_eval.listening.analysis.sections import listening_sections
from music_eval.listening.analysis.votes import Votes, gather_responses, read_key
from music_eval.listening.study import SCHEMA_VERSION, Data, Study, key_path
from music_eval.reports.document import Document
from music_eval.reports.loading import load_report
from music_eval.reports.report import Report
from music_eval.stats.bootstrap import SEED

_FEW_RATERS = 8


def _strata(key: Study, votes: Votes) -> Data:
    members: dict[tuple[str, str], list[int]] = {}
    for at, trial in enumerate(key.trials):
        for pair in (trial.get("labels") or {}).items():
            members.setdefault(pair, []).append(at)
    strata: Data = {}
    for (label, value), trials in sorted(members.items()):
        strata.setdefault(label, {})[value] = {
            "trials": len(trials),
            **rank_systems(votes.take(trials), key.criteria),
        }
    return strata


def _bootstrap(draws: int, seed: int, raters: int) -> Data:
    if not draws or raters < 2:
        return {
            "enabled": False,
            "reason": "one rater gives nothing to resample" if draws else "disabled",
            "samples": 0,
            "seed": seed,
        }
    captures = (
        "which raters were asked; the rater_prompt intervals also capture which prompts were used"
    )
    return {
        "enabled": True,
        "unit": "rater",
        "samples": draws,
        "seed": seed,
        "interval": "percentile_95",
        "captures": captures,
    }


def _warnings(data: Data, foreign: int) -> Iterator[str]:
    if data["raters"] < _FEW_RATERS:
        yield f"{data['raters']} rater(s) are too few for the intervals to hold their stated rate"
    if not data["comparison_graph_connected"]:
        yield "some systems were never compared, even through others, so there is no one ranking"
    if separated := [
        name for name, rows in data["rankings"].items() if any(row["separated"] for row in rows)
    ]:
        yield (
            f"a system never lost or never won in {', '.join(separated)}, so the size of those "
            "strengths means nothing"
        )
    if flagged := sum(bool(row["flags"]) for row in data["rater_screening"]):
        yield f"{flagged} rater(s) are flagged; see the table of raters"
    if foreign:
        yield f"{foreign} response file(s) belong to another build of the study and were left out"


def analyze_listening_study(
    key: StrPath,
    responses: Iterable[StrPath | Mapping[str, Any]] = (),
    *,
    bootstrap_samples: int = 1000,
    bootstrap_seed: int = SEED,
    exclude_raters: Iterable[str] = (),
    reports: Mapping[str, StrPath | Report] | None = None,
) -> Document:
    """Rank the systems of a study. Unfinished raters count with the answers that they gave.

    Parameters
    ----------
    key : the organizer key; or the study's folder, which brings its key and its responses
    responses : files, folders or dicts
    reports : system → its `evaluate` report, to see which measures agree with the panel
    """
    given = [responses] if isinstance(responses, str | os.PathLike) else list(responses)
    beside = os.fspath(key).removesuffix(".organizer.json")
    sources = [key, *given] if os.path.isdir(key) else given or [beside] * os.path.isdir(beside)
    study = read_key(key_path(key) if os.path.isdir(key) else key)
    everyone, foreign = gather_responses(study, sources)
    excluded = sorted(set(exclude_raters))
    for unknown in set(excluded) - {response["rater_id"] for response in everyone}:
        raise UsageError(f"cannot exclude {quoted(unknown)}: no rater has that code")
    if not (kept := [response for response in everyone if response["rater_id"] not in excluded]):
        raise InputError(
            "there are no responses to this study"
            + f"; {foreign} belong to another build" * bool(foreign)
        )
    votes, bootstrap = (
        Votes.of(study, kept),
        _bootstrap(bootstrap_samples, bootstrap_seed, len(kept)),
    )
    firsts = [at for at, trial in enumerate(study.trials) if not trial.get("repeat_of")]
    data = {
        "schema_version": SCHEMA_VERSION,
        "kind": "listening",
        "study_id": study.id,
        "title": str(study.data.get("title", "")),
        "raters": len(kept),
        "unfinished_raters": sum(not response["finished"] for response in kept),
        "excluded_raters": excluded,
        "answers": sum(len(response["answers"]) for response in kept),
        "trials_per_rater": max(map(len, study.orders)),
        **rank_systems(votes, study.criteria, bootstrap["samples"], bootstrap_seed),
        "first_showing_rankings": rank_systems(votes.take(firsts), study.criteria)["rankings"],
        "bootstrap": bootstrap,
        **panel_agreement(study, votes),
        "rater_screening": screen_raters(study, votes, kept),
        "strata": _strata(study, votes),
        "metric_agreement": metric_agreement(
            study, votes, {s: load_report(r) for s, r in reports.items()}
        )
        if reports
        else {},
    }
    data["warnings"] = list(_warnings(data, foreign))
    records = [
        {"criterion": name, **row} for name, rows in data["rankings"].items() for row in rows
    ]
    lead = f"analyzed {len(kept)} rater(s) across {len(votes.systems)} systems"
    return Document(
        data["title"] or "Listening study", lead, data, listening_sections(data), records
    )
