"""`analyze_listening_study`: from a study's answers to who won, and how far to trust that."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.outputs import refuse_to_replace_inputs
from music_eval.core.project_keywords import takes
from music_eval.core.rules import folded
from music_eval.core.text import StrPath, is_path, listed_names
from music_eval.core.wording import counted, joined, with_verb
from music_eval.listening.analysis.ab_screening import screen_ab
from music_eval.listening.analysis.answers_table import answers_csv, notes
from music_eval.listening.analysis.correlations import metric_correlations
from music_eval.listening.analysis.measured_clips import MeasuredClips
from music_eval.listening.analysis.metric_agreement import metric_agreement
from music_eval.listening.analysis.panel import Panel, study_panel
from music_eval.listening.analysis.responses import gather_responses, read_key
from music_eval.listening.analysis.results import ab_results, rating_results
from music_eval.listening.analysis.scores import Scores
from music_eval.listening.analysis.screening import (
    Screening,
    outliers,
    screen_mos,
    screen_mushra,
    with_hearing,
)
from music_eval.listening.analysis.verdict import verdict
from music_eval.listening.analysis.votes import Votes
from music_eval.listening.analysis.webmushra import TableLayout, is_table, read_webmushra
from music_eval.listening.commands import AnalyzeListeningStudy
from music_eval.listening.report.sections import listening_sections
from music_eval.listening.study import Data, folder_beside, key_path
from music_eval.reports.document import Document
from music_eval.reports.loading import load_report, refuse_to_replace
from music_eval.reports.report import Report
from music_eval.stats.bootstrap import SEED

REPORT_VERSION = 1
ANSWERS_FILE = "answers.csv"
_FEW_RATERS = 8


def _panel(key: StrPath, given: list[Any], layout: TableLayout) -> Panel:
    if is_table(key):
        return read_webmushra([key, *given], layout)
    if layout != TableLayout():
        raise UsageError(
            "--rater-column, --training-pages and --hidden-reference are only for "
            "webMUSHRA's mushra.csv"
        )
    if os.path.isdir(key):
        study, sources = read_key(key_path(key)), [key, *given]
    else:
        beside = folder_beside(key)
        study, sources = read_key(key), given or ([beside] if os.path.isdir(beside) else [])
    return study_panel(study, *gather_responses(study, sources))


def _responses(panel: Panel, raters: Collection[str]) -> list[Data]:
    return [response for response in panel.responses if response["rater_id"] in raters]


def _screening(panel: Panel, raters: Sequence[str]) -> Screening:
    if panel.key is None or panel.method == "mushra":
        return screen_mushra(panel, raters)
    if panel.method == "mos":
        return screen_mos(panel, panel.key, raters)
    responses = _responses(panel, set(raters))
    return screen_ab(panel.key, Votes.of(panel.key, responses), responses)


def _screened(
    panel: Panel, by_hand: Iterable[str], screen: bool
) -> tuple[Screening, dict[str, list[str]]]:
    """Return the outcome of screening, and why each rater who is left out is."""
    excluded, codes = {}, {folded(rater): rater for rater in panel.finished}
    for code in by_hand:
        if (rater := code if code in panel.finished else codes.get(folded(code))) is None:
            raise UsageError(f"cannot exclude {quoted(code)}, because no rater has that code")
        excluded[rater] = ["left out by the organiser"]
    raters = list(dict.fromkeys(rating.rater for rating in panel.counted(excluded)))
    if not raters:
        raise InputError("; ".join(["there are no responses to this study", *panel.warnings]))
    screening = with_hearing(_screening(panel, raters), panel)
    flagged = {row["rater_id"]: row["flags"] for row in screening.rows if row["flags"]}
    if screen and len(flagged) == len(raters):
        raise InputError(
            f"--screen leaves no rater; for one, {quoted(raters[0])} is flagged: "
            f"{flagged[raters[0]][0]}. Run without it to see every flag"
        )
    return screening, dict(sorted({**excluded, **(flagged if screen else {})}.items()))


def _bootstrap(method: str, draws: int, seed: int, raters: int) -> Data:
    if not draws or raters < 2:
        reason = "one rater gives nothing to resample" if draws else "disabled"
        return {"enabled": False, "reason": reason, "samples": 0, "seed": seed}
    unit, interval = "rater and item", "scaled_percentile_95"
    captures = "which raters were asked, and which items were used"
    if method == "ab":
        unit, interval = "rater", "percentile_95"
        captures = (
            "which raters were asked; the rater_prompt intervals also capture which prompts were "
            "used"
        )
    return {
        "enabled": True,
        "unit": unit,
        "samples": draws,
        "seed": seed,
        "interval": interval,
        "captures": captures,
    }


def _results(
    panel: Panel,
    excluded: Collection[str],
    reports: Mapping[str, StrPath | Report],
    draws: int,
    seed: int,
) -> Data:
    ratings = panel.counted(excluded)
    scores = Scores.of(ratings, panel.criteria)
    loaded = {system: load_report(report) for system, report in reports.items()}
    measured = MeasuredClips(loaded, scores.clips) if loaded else None
    if panel.scale:
        results = rating_results(panel.method, panel.scale, scores, draws, seed)
        if panel.method == "mushra":
            results["outliers"] = list(outliers(ratings))
    else:
        assert panel.key is not None  # only our own studies are A/B
        votes = Votes.of(panel.key, _responses(panel, {rating.rater for rating in ratings}))
        results = ab_results(panel.key, votes, scores, draws, seed)
        results["metric_agreement"] = (
            metric_agreement(panel.key, votes, measured) if measured else {}
        )
    correlations = metric_correlations(scores, measured, draws, seed) if measured else {}
    return {**results, "metric_correlation": correlations}


def _rated_on_other_items(data: Data) -> list[str]:
    """Return the first two systems whose means rest on other items than their difference does."""
    for criterion, pairs in data["differences"].items() if data["method"] != "ab" else ():
        for pair in pairs:
            names = [pair["system"], pair["other"]]
            if any(data["ratings"][criterion][name]["items"] > pair["items"] for name in names):
                return names
    return []


def _warnings(data: Data) -> Iterator[str]:
    if data["raters"] == 1:
        yield "one rater gives no intervals, so these results say nothing of other listeners"
    elif data["raters"] < _FEW_RATERS:
        yield (
            f"with only {counted(data['raters'], 'rater')}, a 95 % interval may miss the "
            "truth more often than it says"
        )
    if uneven := _rated_on_other_items(data):
        yield (
            f"{joined(uneven)} were not rated on the same items, which may explain part of the "
            "gap between their means; their difference uses only the items that both have"
        )
    if not data.get("comparison_graph_connected", True):
        yield "some systems were never compared, even through others, so there is no one ranking"
    rankings = data.get("rankings", {})
    if separated := [name for name, rows in rankings.items() if any(r["separated"] for r in rows)]:
        yield (
            f"a system never lost or never won in {', '.join(separated)}, so the size of those "
            "strengths means nothing"
        )
    screening = data["screening"]
    flagged = sum(bool(row["flags"]) for row in data["rater_screening"])
    if flagged and not screening["applied"]:
        yield (
            f"{with_verb(flagged, 'flagged rater', 'still counts', 'still count')}; see the table "
            "of raters, or pass --screen to leave out all who are flagged"
        )
    # Gold clips and traps are optional, so their absence is news only to one who screens.
    if screening["blind_spot"] and (screening["applied"] or data["method"] != "mos"):
        yield f"raters could not be fully screened: {screening['blind_spot']}"


@takes(AnalyzeListeningStudy)
def analyze_listening_study(
    key: StrPath,
    responses: Iterable[StrPath | Mapping[str, Any]] = (),
    *,
    bootstrap_samples: int = 1000,
    bootstrap_seed: int = SEED,
    exclude_raters: Iterable[str] = (),
    screen: bool = False,
    reports: Mapping[str, StrPath | Report] | None = None,
    rater_column: str | None = None,
    training_pages: str | Iterable[str] | None = None,
    hidden_reference: str | None = None,
    output: StrPath | None = None,
) -> Document:
    """Say which system of a study won. Unfinished raters count with the answers that they gave.

    Parameters
    ----------
    key : the study's folder, which brings its key and its responses; the organizer key; or
        webMUSHRA's ``mushra.csv``
    responses : more files, folders with their subfolders, databases or dicts
    bootstrap_samples : resamples behind each interval; 0 gives no intervals
    bootstrap_seed : of those resamples
    exclude_raters : codes of raters to leave out
    screen : also leave out the raters whom the method's rules flag
    reports : system → its `evaluate` report, to see which measures go with the ratings
    rater_column : names the rater in a ``mushra.csv`` that has no ``session_uuid``
    training_pages : the pages of a ``mushra.csv`` that do not count, or "none"
    hidden_reference : the signal of a ``mushra.csv`` that is the hidden reference, or "none"
    output : a folder to write the reports and ``answers.csv`` into

    Returns
    -------
    A document whose lead is the verdict. ``["ratings"][criterion][system]`` holds ``mean``,
    ``ci95`` and ``n``.

    Raises
    ------
    InputError
        The key or a response cannot be read, or no rater is left.
    UsageError
        A rater, a system or a report does not belong to the study.
    """
    given = [responses] if is_path(responses) else list(responses)
    refuse_to_replace(output, *(reports or {}).values())
    if output is not None:
        files = [key, *(own for own in given if not isinstance(own, Mapping))]
        refuse_to_replace_inputs([os.path.join(output, ANSWERS_FILE)], files)
    pages = None if training_pages is None else listed_names(training_pages)
    panel = _panel(key, given, TableLayout(rater_column, pages, hidden_reference))
    screening, excluded = _screened(panel, exclude_raters, screen)
    kept = [row for row in screening.rows if row["rater_id"] not in excluded]
    bootstrap = _bootstrap(panel.method, bootstrap_samples, bootstrap_seed, len(kept))
    results = _results(panel, excluded, reports or {}, bootstrap["samples"], bootstrap_seed)
    sessions = panel.key.orders if panel.key else []
    data = {
        "schema_version": REPORT_VERSION,
        "kind": "listening",
        "method": panel.method,
        "study_id": panel.study_id,
        "title": panel.title,
        "verdict": verdict(
            panel.method,
            results["ratings"],
            results["differences"],
            panel.controls,
            panel.hidden_reference,
        ),
        "hidden_reference": panel.hidden_reference,
        "controls": panel.controls,
        "raters": len(kept),
        "unfinished_raters": sum(not row["finished"] for row in kept),
        "excluded_raters": list(excluded),
        "exclusion_reasons": excluded,
        "answers": sum(row["trials"] for row in kept),
        "trials_per_rater": max(map(len, sessions), default=max(row["trials"] for row in kept)),
        **results,
        "bootstrap": bootstrap,
        "screening": {
            "rules": screening.rules,
            "applied": screen,
            "blind_spot": screening.blind_spot,
        },
        "rater_screening": screening.rows,
        "notes": notes(panel),
    }
    data["warnings"] = [*_warnings(data), *panel.warnings]
    document = Document(
        panel.title or "Listening study",
        data["verdict"],
        data,
        listening_sections(data),
        list(_records(data)),
        attachments={ANSWERS_FILE: answers_csv(panel, excluded)},
    )
    if output is not None:
        document.write(output)
    return document


def _records(data: Data) -> Iterator[Data]:
    if data["method"] == "ab":
        for criterion, rows in data["rankings"].items():
            yield from ({"criterion": criterion, **row} for row in rows)
        return
    for criterion, systems in data["ratings"].items():
        yield from ({"criterion": criterion, "system": s, **own} for s, own in systems.items())
