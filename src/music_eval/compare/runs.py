"""`compare_runs`: did this change make anything worse, and for which label?"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.compare.case_changes import Moves, finding_changes
from music_eval.compare.changes import find_changes
from music_eval.compare.commands import CompareRuns
from music_eval.compare.comparable import Comparable
from music_eval.compare.comparison import Comparison
from music_eval.compare.decoders import decoder_warnings
from music_eval.compare.deltas import Paired, describe_deltas
from music_eval.compare.gates import (
    baseline_gap,
    delta_gates,
    judge_delta,
    judge_new_failures,
    judge_shards,
    shard_warnings,
)
from music_eval.compare.joint_gates import JointVerdict
from music_eval.compare.pairing import Pairing, pair_cases
from music_eval.compare.review import Review, Side
from music_eval.compare.set_differences import SetDifferences
from music_eval.compare.shapes import ComparisonData, Delta, GroupDeltas
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.gates import INPUT, SYSTEM, UNLABELLED, Gate, gate_scopes
from music_eval.core.measure import Measure
from music_eval.core.project_keywords import takes
from music_eval.core.rules import folded
from music_eval.core.text import StrPath, listed_names
from music_eval.reports.loading import load_report, refuse_to_replace, report_file
from music_eval.reports.report import Report
from music_eval.reports.shapes import GateVerdict

SCHEMA_VERSION = 1
_ROLES = ("baseline", "candidate")
_LEAST_TESTED_CASES = 6  # fewer signs cannot reach p ≤ 0.05
_MOST_SMALL_GROUPS = 100


def _paired_values(
    baseline: Report,
    candidate: Report,
    pairing: Pairing,
    comparable: Comparable,
    allow_removed: bool,
) -> Paired:
    declared = {**baseline.declarations, **candidate.declarations}
    measures = {
        path: declared[path]
        for path in dict.fromkeys([*baseline.measured_paths, *candidate.measured_paths])
        if not comparable.refusal(path)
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


def _short_name(file: Path) -> str:
    return file.absolute().parent.name if file.name == "report.json" else file.stem


def _sides(runs: Sequence[StrPath | Report], names: Sequence[str] | None) -> list[Side]:
    """Load both runs. A stored one is named after its folder, or by its path if both are alike."""
    files = [None if isinstance(run, Report) else report_file(run) for run in runs]
    if names is None:
        short = [_short_name(file) if file else "" for file in files]
        if short[0] == short[1] != "":
            short = list(map(str, runs))
        names = [name or f"the {role}" for name, role in zip(short, _ROLES, strict=True)]
    elif isinstance(names, str) or len(names) != len(runs):
        raise UsageError('names must be those of both runs, such as ("main", "my branch")')
    return [Side(load_report(run), name) for run, name in zip(runs, names, strict=True)]


def _run_facts(side: Side) -> dict[str, object]:
    run: Any = side.report.head["run"]
    facts = {key: run.get(key) for key in ("started_at", "version", "command")}
    return {"name": side.name, "cases": len(side.report.results), **facts}


def _worth_describing(members: dict[str, list[int]]) -> dict[str, list[int]]:
    """Return a label's groups. One that works like an id has many, each too small for a test."""
    small = [value for value, rows in members.items() if len(rows) < _LEAST_TESTED_CASES]
    least = _LEAST_TESTED_CASES if len(small) > _MOST_SMALL_GROUPS else 1
    return {value: rows for value, rows in members.items() if len(rows) >= least}


def _gate_outcomes(
    gates: Sequence[Gate],
    gate_by: Sequence[str],
    paired: Paired,
    pairing: Pairing,
    sets: SetDifferences,
    comparable: Comparable,
    data: ComparisonData,
) -> Iterator[GateVerdict]:
    for label in gate_by:
        if label not in pairing.groups:
            hint = suggestion(label, pairing.groups)
            raise UsageError(f"cannot gate by {quoted(label)}: no case has that label{hint}")
    if len(pairing.groups.get(INPUT, ())) > 1:
        gate_by = [*gate_by, INPUT]
    paired = paired.only({gate.path for gate in gates})
    scopes = [
        (group, describe_deltas([paired.take(rows)], test=False)[0])
        for group, rows in gate_scopes(pairing.groups, gate_by, len(pairing.partners))
        if group and paired.measures
    ]
    for gate in gates:
        if gate.path in sets.measures:
            yield from sets.judge(gate, gate_by)
            continue
        refusal = comparable.refusal(gate.path)
        yield judge_delta(gate, data["measures"].get(gate.path), refusal, None)
        for group, measures in scopes:
            # A group without the measure is of another kind, but no system may escape so.
            is_system = group["label"] == SYSTEM and group["value"] != UNLABELLED
            if gate.path in measures or (is_system and not refusal):
                yield judge_delta(gate, measures.get(gate.path), None, group)


def _describe(
    paired: Paired, pairing: Pairing, sets: SetDifferences
) -> tuple[dict[str, Delta], dict[str, dict[str, GroupDeltas]]]:
    """Return ``measures`` and ``groups``: the differences over all pairs and per label value."""
    scopes = [
        (dimension, value, rows)
        for dimension, members in sorted(pairing.groups.items())
        for value, rows in sorted(_worth_describing(members).items())
    ]
    members = [rows for *_, rows in scopes]
    overall, *by_label = describe_deltas([paired, *map(paired.take, members)])
    if sets.measures:
        of_sets = sets.describe([range(len(pairing.partners)), *members])
        for measures, added in zip((overall, *by_label), of_sets, strict=True):
            measures.update(added)
    groups: dict[str, dict[str, GroupDeltas]] = {}
    for (dimension, value, rows), measures in zip(scopes, by_label, strict=True):
        groups.setdefault(dimension, {})[value] = {"cases": len(rows), "measures": measures}
    for path, entry in overall.items():
        measure = paired.measures.get(path) or sets.measures[path]
        entry["unit"], entry["direction"] = measure.unit, measure.direction
    return overall, groups


def _review(
    sides: Sequence[Side],
    data: ComparisonData,
    pairing: Pairing,
    paired: Paired,
    declared: dict[str, Measure],
    gated: Sequence[str],
    joint: JointVerdict,
) -> Review:
    """Find the changes to tell, and add them to `data`."""
    old, new = (side.report for side in sides)
    marked = [path for path, measure in declared.items() if measure.headline]
    chief = list(dict.fromkeys([*gated, *new.headline_paths, *marked]))
    changes = find_changes(data, paired, declared, pairing.groups, chief)
    findings = finding_changes(old, new, pairing, data["not_compared"])
    for kind in findings:
        kind.messages = {r: text for r, text in kind.messages.items() if joint.is_change(r, kind)}
    findings = [kind for kind in findings if kind.messages]
    moves = Moves(paired, chief, changes)
    review = Review(sides[0], sides[1], data, pairing, declared, chief, changes, findings, moves)
    data["cases"]["moved_most"] = list(moves.moved_most(old.columns.ids))
    data["changes"] = [change.to_data() for change in changes]
    data["finding_changes"] = [
        {
            **{key: getattr(kind, key) for key in ("change", "severity", "source", "code")},
            "cases": [review.case_id(row) for row in kind.messages],
        }
        for kind in findings
    ]
    return review


@takes(CompareRuns)
def compare_runs(
    baseline: StrPath | Report,
    candidate: StrPath | Report,
    *,
    pair_by: str | Iterable[str] = "id",
    gates: str | Iterable[str] = (),
    gate_by: str | Iterable[str] = (),
    fail_on_new_failures: bool = False,
    allow_removed: bool = False,
    names: Sequence[str] | None = None,
    output: StrPath | None = None,
    embed_audio: bool = False,
    config: StrPath | bool | None = None,
) -> Comparison:
    """Compare two runs case by case. Every delta is candidate minus baseline.

    Parameters
    ----------
    baseline, candidate : reports, report.json files or their folders
    pair_by : fields (id, prompt, seed, source, audio, reference) or labels that identify a case.
        Ids that are file names also pair without their extension, where that is unambiguous.
    gates : such as ``"delta(PATH)>=-0.01"``, ``"delta_low(PATH)>=X"`` or ``"delta_high(PATH)<=X"``
    gate_by : labels for whose every value the gates must hold too
    fail_on_new_failures : fail if a case fails that did not, or was not there, before, if it
        breaks a gate that it held, if a gate of the whole run newly fails, or if a case of the
        baseline is gone. Both runs are judged by the gates and levels of both.
    allow_removed : cases that are gone were dropped on purpose, and fail no gate
    names : what the reports call the two runs; by default, their folders' names
    output : a folder to write the reports to
    embed_audio : put excerpts of both runs' clips into the page in `output`
    config : a project file, as for `evaluate`

    Returns
    -------
    The comparison. ``passed`` is False if a gate failed, and ``verdict`` says why.

    Raises
    ------
    InputError : if a report cannot be read
    UsageError : if a gate, label or field is unknown, or the runs share no case
    """
    refuse_to_replace(output, baseline, candidate)
    sides = _sides([baseline, candidate], names)
    old, new = (side.report for side in sides)
    texts = [gates] if isinstance(gates, str) else gates
    parsed = delta_gates(texts, {**old.declarations, **new.declarations})
    labels = [folded(label) for label in listed_names(gate_by)]
    if labels and not parsed:
        raise UsageError("gating by a label needs a gate, such as --gate 'delta(PATH)>=X'")
    keys = listed_names(pair_by) or ["id"]
    pairing = pair_cases(old, new, keys)
    comparable = Comparable(old, new, pairing)
    paired = _paired_values(old, new, pairing, comparable, allow_removed)
    sets = SetDifferences(old, new, pairing, skip=comparable.refusals, allow_removed=allow_removed)
    overall, groups = _describe(paired, pairing, sets)
    joint = JointVerdict(old, new, pairing)
    changes = joint.status_changes()
    data: ComparisonData = {
        "schema_version": SCHEMA_VERSION,
        "kind": "comparison",
        "runs": dict(zip(_ROLES, map(_run_facts, sides), strict=True)),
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
        "not_compared": comparable.refusals,
        "compared_across_versions": [path for path in overall if path in comparable.unchanged],
        "measures": overall,
        "groups": groups,
        "cases": dict(changes),
    }
    data["gates"] += _gate_outcomes(parsed, labels, paired, pairing, sets, comparable, data)
    if fail_on_new_failures:
        failing = changes["newly_failing"] + changes["added_failing"]
        removed = [] if allow_removed else changes["removed"]
        data["gates"] += judge_new_failures(failing, joint.new_run_failures(), removed)
    if data["gates"]:
        data["gates"] += judge_shards(old, new)
    data["warnings"] = [
        f"{path}: {baseline_gap(overall[path])}"
        for path in dict.fromkeys(gate.path for gate in parsed)
        if overall.get(path, {}).get("baseline_lacks")
    ]
    data["warnings"] += decoder_warnings(old, new)
    if not data["gates"]:
        data["warnings"] += shard_warnings(old, new).values()
    gated = [gate.path for gate in parsed]
    declared = {**paired.measures, **sets.measures}
    comparison = Comparison(_review(sides, data, pairing, paired, declared, gated, joint))
    if output is not None:
        comparison.write(output, embed_audio=embed_audio)
    return comparison
