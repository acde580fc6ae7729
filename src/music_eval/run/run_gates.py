"""Judging the gates of a whole run, from its columns and its set measures."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.gates import Gate, gate_scopes
from music_eval.reports.columns import Columns
from music_eval.reports.shapes import GateOutcome, LabelValue, SetSummary
from music_eval.run.set_summaries import SetSummaries

_MOST_NAMES = 12


def _covers_none(gate: Gate, columns: Columns) -> str:
    known = [path for path in columns.instances(gate.path) if path != gate.path]
    more = ", …" if len(known) > _MOST_NAMES else ""
    listed = f"; the run has {', '.join(known[:_MOST_NAMES])}{more}" if known else ""
    return f"it covers no case{listed}"


def _case_gate(gate: Gate, columns: Columns) -> GateOutcome:
    outcomes = columns.gate_outcomes.get(str(gate))
    failed, passed, skipped = (
        outcomes[key] if outcomes else 0 for key in ("fail", "pass", "inapplicable")
    )
    judged = failed + passed
    message = f"{failed} of {judged} case(s) fail" if judged else _covers_none(gate, columns)
    return {
        "gate": str(gate),
        "scope": "cases",
        "group": None,
        "passed": bool(passed) and not failed,
        "value": None,
        "n": judged,
        "failed": failed,
        "inapplicable": skipped,
        "message": message + (f"; {skipped} inapplicable" if skipped else ""),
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
        message = f"{missing} of {count + missing} case(s) have no value"
        row, why = columns.reasons.get(gate.path, (-1, ""))
        if row in rows:
            message += f", such as {columns.ids[row]}: {why}"
    elif not count:
        message = _covers_none(gate, columns)
    elif gate.passes(value):
        message = f"{gate.function} {value:.6g} over {count} case(s)"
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
        message = f"{missing} of {count + missing} case(s) could not be measured"
    elif summary is None:
        message = "the metric did not compute this measure" if count else "it covers no case"
    elif value is None:
        message = f"it has no value: {summary['reason']}"
    else:
        message = f"{value:.6g} over {count} case(s)" if gate.passes(value) else gate.breach(value)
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


def _in_every_scope(
    gate: Gate, gate_by: Sequence[str], sets: SetSummaries, *, named: bool
) -> list[GateOutcome]:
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
        # A group that it does not apply to is of another kind; a system must not escape so.
        is_system = named and group is not None and group["label"] == "system"
        if (
            group is None
            or outcome["inapplicable"] < len(rows)
            or (is_system and _was_measured(gate.metric, columns, rows))
        ):
            outcomes.append(outcome)
    return outcomes or [set_gate_outcome(gate, {}, 0, None)]


def judge_run(
    gates: Sequence[Gate], gate_by: Sequence[str], sets: SetSummaries
) -> Iterator[GateOutcome]:
    """Yield the entries of ``gates``. A run gate has one per label value and per system too."""
    for gate in gates:
        if gate.function or gate.metric in sets.sets:
            each = gate.instances(sets.columns.paths) if gate.is_wildcard else []
            if not each or sets.columns.missing(gate.path).any():  # instances that nobody saw
                each.append(gate)
            for own in each:
                yield from _in_every_scope(own, gate_by, sets, named=own is gate)
        else:
            yield _case_gate(gate, sets.columns)
