"""`compare_runs`: did this change make anything worse, and for which label?"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.gates import Gate, with_unlabelled
from music_eval.core.metric import signature_differences
from music_eval.core.rules import folded
from music_eval.core.text import StrPath, listed_names
from music_eval.reports.document import Document
from music_eval.reports.loading import load_report
from music_eval.reports.report import Report
from music_eval.reports.shapes import GateVerdict, LabelValue
from music_eval.workflows.compare.deltas import Paired, describe_deltas
from music_eval.workflows.compare.gates import (
    baseline_gap,
    delta_gates,
    judge_delta,
    judge_new_failures,
    judge_shards,
)
from music_eval.workflows.compare.pairing import Pairing, pair_cases
from music_eval.workflows.compare.sections import comparison_document

SCHEMA_VERSION = 1
_MOST_MOVED = 20
_LEAST_TESTED_CASES = 6  # fewer signs cannot reach p ≤ 0.05
_MOST_SMALL_GROUPS = 100


def _not_compared(baseline: Report, candidate: Report) -> dict[str, str]:
    before, after = baseline.head["metrics"], candidate.head["metrics"]
    reasons = {name: "only the candidate has it" for name in after if name not in before}
    for name, entry in before.items():
        if name not in after:
            reasons[name] = "the candidate did not run it"
        elif entry["signature"] != after[name]["signature"]:
            reasons[name] = signature_differences(entry["signature"], after[name]["signature"])
    return reasons


def _paired_values(
    baseline: Report, candidate: Report, pairing: Pairing, skip: Any, allow_removed: bool
) -> Paired:
    declared = {**baseline.declarations, **candidate.declarations}
    measures = {
        path: declared[path]
        for path in dict.fromkeys([*baseline.measured_paths, *candidate.measured_paths])
        if path.partition(".")[0] not in skip
    }
    shape = (len(pairing.partners), len(measures))
    before, after, missing = np.empty(shape), np.empty(shape), np.empty(shape, bool)
    for column, path in enumerate(measures):
        before[:, column] = baseline.columns.values(path)
        # A partner of -1 reads the entry appended here.
        after[:, column] = np.append(candidate.columns.values(path), np.nan)[pairing.partners]
        missing[:, column] = np.append(candidate.columns.missing(path), False)[pairing.partners]
    unmeasured = missing | (np.isnan(after) & ~np.isnan(before))
    if allow_removed:
        unmeasured[pairing.partners < 0] = False
    unpaired = np.isnan(before) & ~np.isnan(after)
    return Paired(measures, before, after, unmeasured, baseline.columns.source_codes(), unpaired)


def _case_changes(baseline: Report, candidate: Report, pairing: Pairing) -> dict[str, list[str]]:
    old, new = baseline.columns, candidate.columns
    changes: dict[str, list[str]] = {"newly_failing": [], "fixed": [], "removed": []}
    for row, partner in enumerate(pairing.partners.tolist()):
        if partner < 0:
            changes["removed"].append(old.ids[row])
        elif (old.statuses[row] == "fail") != (new.statuses[partner] == "fail"):
            kind = "fixed" if old.statuses[row] == "fail" else "newly_failing"
            changes[kind].append(new.ids[partner])
    changes["added"] = [new.ids[row] for row in pairing.added]
    changes["added_failing"] = [new.ids[r] for r in pairing.added if new.statuses[r] == "fail"]
    return changes


def _moved_most(
    paired: Paired, ids: Sequence[str], headlines: Sequence[str]
) -> list[dict[str, Any]]:
    """Return cases by their largest delta, in units of that measure's spread over both runs."""
    deltas = np.nan_to_num(paired.deltas())
    paths = list(paired.measures)
    moved = np.flatnonzero(deltas.any(axis=0))
    if not len(moved):
        return []
    sizes = np.zeros(deltas.shape)
    spread = np.nanstd(np.vstack([paired.before, paired.after])[:, moved], axis=0)
    sizes[:, moved] = np.abs(deltas[:, moved]) / np.maximum(spread, 1e-300)
    # Among measures that moved alike, the one that a reader knows is named.
    columns = (sizes * [1.5 if path in headlines else 1 for path in paths]).argmax(axis=1)
    largest = sizes[np.arange(len(sizes)), columns]
    return [
        {
            "id": ids[row],
            "measure": paths[columns[row]],
            "baseline": float(paired.before[row, columns[row]]),
            "candidate": float(paired.after[row, columns[row]]),
            "delta": float(deltas[row, columns[row]]),
            "standard_deviations": float(largest[row]),
        }
        for row in np.argsort(-largest, kind="stable")[:_MOST_MOVED]
        if largest[row] > 0
    ]


def _worth_describing(members: dict[str, list[int]]) -> dict[str, list[int]]:
    """Return a label's groups. One that works like an id has many, each too small for a test."""
    small = [value for value, rows in members.items() if len(rows) < _LEAST_TESTED_CASES]
    least = _LEAST_TESTED_CASES if len(small) > _MOST_SMALL_GROUPS else 1
    return {value: rows for value, rows in members.items() if len(rows) >= least}


def _gate_outcomes(
    gates: Sequence[Gate], gate_by: Sequence[str], paired: Paired, pairing: Pairing, data: Any
) -> Iterator[GateVerdict]:
    scopes: list[tuple[LabelValue, dict[str, dict[str, Any]]]] = []
    paired = paired.only({gate.path for gate in gates})
    for label in gate_by:
        if label not in pairing.groups:
            hint = suggestion(label, pairing.groups)
            raise UsageError(f"cannot gate by {quoted(label)}: no case has that label{hint}")
        for value, rows in with_unlabelled(pairing.groups[label], len(pairing.partners)).items():
            if rows:
                measures = describe_deltas([paired.take(rows)], test=False)[0]
                scopes.append(({"label": label, "value": value}, measures))
    for gate in gates:
        refusal = data["not_compared"].get(gate.metric)
        yield judge_delta(gate, data["measures"].get(gate.path), refusal, None)
        for group, measures in scopes:
            if gate.path in measures:  # else the group is of another kind
                yield judge_delta(gate, measures[gate.path], None, group)


def compare_runs(
    baseline: StrPath | Report,
    candidate: StrPath | Report,
    *,
    pair_by: str | Iterable[str] = "id",
    gates: str | Iterable[str] = (),
    gate_by: str | Iterable[str] = (),
    fail_on_new_failures: bool = False,
    allow_removed: bool = False,
) -> Document:
    """Compare two runs case by case. Every delta is candidate minus baseline.

    Parameters
    ----------
    baseline, candidate : reports, report.json files or their folders
    pair_by : fields (id, prompt, seed, source, audio, reference) or labels that identify a case
    gates : such as ``"delta(PATH)>=-0.01"``, ``"delta_low(PATH)>=X"`` or ``"delta_high(PATH)<=X"``
    gate_by : labels for whose every value the gates must hold too
    fail_on_new_failures : fail if a case fails that did not, or was not there, before, or if
        a case of the baseline is gone
    allow_removed : cases that are gone were dropped on purpose, and fail no gate
    """
    old, new = load_report(baseline), load_report(candidate)
    texts = [gates] if isinstance(gates, str) else gates
    parsed = delta_gates(texts, {**old.declarations, **new.declarations})
    labels = [folded(label) for label in listed_names(gate_by)]
    if labels and not parsed:
        raise UsageError("gating by a label needs a gate, such as --gate 'delta(PATH)>=X'")
    keys = listed_names(pair_by) or ["id"]
    pairing = pair_cases(old, new, keys)
    not_compared = _not_compared(old, new)
    paired = _paired_values(old, new, pairing, not_compared, allow_removed)
    scopes = [
        (dimension, value, rows)
        for dimension, members in sorted(pairing.groups.items())
        for value, rows in sorted(_worth_describing(members).items())
    ]
    overall, *by_label = describe_deltas([paired, *(paired.take(rows) for *_, rows in scopes)])
    groups: dict[str, dict[str, Any]] = {}
    for (dimension, value, rows), measures in zip(scopes, by_label, strict=True):
        groups.setdefault(dimension, {})[value] = {"cases": len(rows), "measures": measures}
    for path, entry in overall.items():
        entry.update(unit=paired.measures[path].unit, direction=paired.measures[path].direction)
    changes = _case_changes(old, new, pairing)
    data: dict[str, Any] = {
        "schema_version": SCHEMA_VERSION,
        "kind": "comparison",
        "pair_by": keys,
        "summary": {
            "pairs": int((pairing.partners >= 0).sum()),
            **{kind: len(ids) for kind, ids in changes.items()},
        },
        "gates": [],
        "signatures": {
            side: {name: entry["signature"] for name, entry in report.head["metrics"].items()}
            for side, report in (("baseline", old), ("candidate", new))
        },
        "not_compared": not_compared,
        "measures": overall,
        "groups": groups,
        "cases": {
            **changes,
            "moved_most": _moved_most(paired, old.columns.ids, new.headline_paths),
        },
    }
    data["gates"] += _gate_outcomes(parsed, labels, paired, pairing, data)
    if fail_on_new_failures:
        failing = changes["newly_failing"] + changes["added_failing"]
        data["gates"] += judge_new_failures(failing, [] if allow_removed else changes["removed"])
    if data["gates"]:
        data["gates"] += judge_shards(old, new)
    data["warnings"] = [
        f"{path}: {baseline_gap(overall[path])}"
        for path in dict.fromkeys(gate.path for gate in parsed)
        if overall.get(path, {}).get("baseline_lacks")
    ]
    return comparison_document(data, new)
