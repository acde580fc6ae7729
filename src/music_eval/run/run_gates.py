"""Judging the gates of a whole run, from its columns and its set measures."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.gates import INPUT, SYSTEM, UNLABELLED, Gate, gate_scopes, systems_of
from music_eval.core.wording import agreeing, counted, first_few
from music_eval.reports.columns import Columns
from music_eval.reports.shapes import GateOutcome, LabelValue, SetSummary
from music_eval.run.set_summaries import SetSummaries

_MOST_NAMES = 12


def _covers_none(gate: Gate, columns: Columns) -> str:
    known = [path for path in columns.instances(gate.path) if path != gate.path]
    listed = f"; the run has {first_few(known, _MOST_NAMES)}" if known else ""
    return f"it covers no case{listed}"


def _case_gate(gate: Gate, columns: Columns) -> GateOutcome:
    outcomes = columns.gate_outcomes.get(str(gate))
    failed, passed, skipped = (
        outcomes[key] if outcomes else 0 for key in ("fail", "pass", "inapplicable")
    )
    judged = failed + passed
    if not judged:
        message = _covers_none(gate, columns)
    elif judged == 1:
        message = f"the one case that it covers {'fails' if failed else 'passes'}"
    else:
        message = f"{failed} of {counted(judged, 'case')} {agreeing(failed, 'fails', 'fail')}"
    if judged and skipped:
        message += f"; it does not apply to {counted(skipped, 'other')}"
    return {
        "gate": str(gate),
        "scope": "cases",
        "group": None,
        "passed": bool(passed) and not failed,
        "value": None,
        "n": judged,
        "failed": failed,
        "inapplicable": skipped,
        "message": message,
    }


def _statistic(function: str, values: FloatArray) -> float:
    ordered = np.sort(values)
    if function == "mean":
        return min(max(float(ordered.mean()), float(ordered[0])), float(ordered[-1]))
    percent = {"min": 0, "median": 50, "max": 100}.get(function, function[1:])
    return float(np.percentile(ordered, float(percent)))


def _function_gate(
    gate: Gate, columns: Columns, rows: Sequence[int], group: LabelValue | None
) -> GateOutcome:
    chosen = np.asarray(rows, np.intp)
    # A name that differs only by letter case is the same instance.
    alike = [] if gate.is_wildcard else gate.instances(columns.instances(gate.path))
    paths = [own.path for own in alike] or [gate.path]
    values = np.array([columns.values(path)[chosen] for path in paths])
    lacking = np.any([columns.missing(path)[chosen] for path in paths], axis=0)
    known = ~np.isnan(values)
    count, missing = int((known.any(axis=0) & ~lacking).sum()), int(lacking.sum())
    with np.errstate(over="ignore", invalid="ignore"):
        value = _statistic(str(gate.function), values[known]) if known.any() else None
    if missing:
        message = (
            f"{missing} of {counted(count + missing, 'case')} "
            f"{agreeing(missing, 'has', 'have')} no value"
        )
        row, why = columns.reasons.get(gate.path, (-1, ""))
        if row in rows:
            message += f", such as {columns.ids[row]}: {why}"
    elif not count:
        message = _covers_none(gate, columns)
    elif gate.passes(value):
        message = f"{gate.function} {value:.6g} over {counted(count, 'case')}"
    else:
        message = gate.breach(value)
    if others := [path for path in paths if path != gate.path]:
        message += f", counting {', '.join(others)}"
    return {
        "gate": str(gate),
        "scope": str(gate.function),
        "group": group,
        "passed": not missing and gate.passes(value),
        "value": value,
        "n": count,
        "missing": missing,
        "inapplicable": len(rows) - count - missing,
        "message": message,
    }


def set_gate_outcome(
    gate: Gate, summaries: Mapping[str, SetSummary], cases: int, group: LabelValue | None
) -> GateOutcome:
    """Judge a gate on the set measures of its metric, for a scope of so many cases."""
    any_one = next(iter(summaries.values()), None)
    count, missing = (any_one["n"], any_one["missing"]) if any_one else (0, 0)
    summary = summaries.get(gate.path)
    value = summary["value"] if summary else None
    if missing:
        message = f"{missing} of {counted(count + missing, 'case')} could not be measured"
    elif summary is None:
        message = "the metric did not compute this measure" if count else "it covers no case"
    elif value is None:
        message = f"it has no value: {summary['reason']}"
    else:
        message = (
            f"{value:.6g} over {counted(count, 'case')}"
            if gate.passes(value)
            else gate.breach(value)
        )
    return {
        "gate": str(gate),
        "scope": "set",
        "group": group,
        "passed": not missing and gate.passes(value),
        "value": value,
        "n": count,
        "missing": missing,
        "inapplicable": cases - count - missing,
        "message": message,
    }


def _was_measured(metric: str, columns: Columns, rows: Sequence[int]) -> bool:
    paths = (path for path in columns.paths if path.partition(".")[0] == metric)
    return any(not np.isnan(columns.values(path)[list(rows)]).all() for path in paths)


def _in_every_scope(gate: Gate, gate_by: Sequence[str], sets: SetSummaries) -> list[GateOutcome]:
    columns, outcomes = sets.columns, []
    for group, rows in gate_scopes(columns.groups, gate_by, len(columns)):
        pooled = sets.pools_systems(rows)
        if gate.function:
            outcome = _function_gate(gate, columns, rows, group)
            outcome["message"] += (
                " (all systems pooled; each is judged alone too)" if pooled else ""
            )
        elif pooled:
            continue
        else:
            outcome = set_gate_outcome(gate, sets.of_metric(gate.metric, rows), len(rows), group)
        # A group that it does not apply to is of another kind. `_with_coverage` sees to systems.
        if group is None or outcome["inapplicable"] < len(rows):
            outcomes.append(outcome)
    return outcomes or [set_gate_outcome(gate, {}, 0, None)]


def _judged_rows(gate: Gate, sets: SetSummaries) -> set[int]:
    """Return the cases that a gate passes or fails, or that count towards its value."""
    columns = sets.columns
    if gate.metric in sets.sets:
        return set(sets.sets[gate.metric].cases)
    if not gate.function:
        return set(columns.judged_rows.get(str(gate), ()))
    paths = [gate.path, *(own.path for own in gate.instances(columns.paths))]
    covered = [~np.isnan(columns.values(path)) | columns.missing(path) for path in paths]
    return set(np.flatnonzero(np.any(covered, axis=0)).tolist())


def _parties(gate: Gate, columns: Columns) -> Iterator[tuple[LabelValue, list[int]]]:
    """Yield each system, and each input of the gate's kind, of which it must judge some case."""
    systems = systems_of(columns.groups, len(columns))
    for label, groups in ((SYSTEM, systems), (INPUT, columns.groups.get(INPUT, {}))):
        for value, rows in groups.items():
            is_system = label == SYSTEM and value != UNLABELLED
            if is_system or _was_measured(gate.metric, columns, rows):
                yield {"label": label, "value": value}, rows


def _with_coverage(
    gate: Gate, outcomes: list[GateOutcome], sets: SetSummaries
) -> Iterator[GateOutcome]:
    """Say how many cases of each system a gate judged, and fail it where it judged none."""
    columns = sets.columns
    parties = list(_parties(gate, columns))
    judged = _judged_rows(gate, sets) if parties else set()
    systems = systems_of(columns.groups, len(columns))
    for outcome in (own for own in outcomes if systems and own["scope"] == "cases"):
        outcome["systems"] = {name: len(judged.intersection(own)) for name, own in systems.items()}
        counts = ", ".join(f"{count} of {name}" for name, count in outcome["systems"].items())
        outcome["message"] += f"; it judged {counts}"
    yield from outcomes
    for group, rows in parties if judged else ():
        if judged.isdisjoint(rows):
            yield {
                "gate": str(gate),
                "scope": outcomes[0]["scope"],
                "group": group,
                "passed": False,
                "value": None,
                "n": 0,
                "inapplicable": len(rows),
                "message": f"it covers no case of {group['value']}",
            }


def judge_run(
    gates: Sequence[Gate], gate_by: Sequence[str], sets: SetSummaries
) -> Iterator[GateOutcome]:
    """Yield the entries of ``gates``. A run gate has one per label value, system and input too."""
    labels = [*gate_by, INPUT] if len(sets.columns.groups.get(INPUT, ())) > 1 else gate_by
    for gate in gates:
        if gate.function or gate.metric in sets.sets:
            each = gate.instances(sets.columns.paths) if gate.is_wildcard else []
            if not each or sets.columns.missing(gate.path).any():  # instances that nobody saw
                each.append(gate)
            outcomes = [found for own in each for found in _in_every_scope(own, labels, sets)]
        else:
            outcomes = [_case_gate(gate, sets.columns)]
        yield from _with_coverage(gate, outcomes, sets)
