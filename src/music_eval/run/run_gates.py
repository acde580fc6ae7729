"""Judging the gates of a whole run, from its summaries."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from music_eval.core.gates import Gate, with_unlabelled
from music_eval.reports.columns import Columns
from music_eval.reports.shapes import GateOutcome, LabelValue
from music_eval.run.summaries import summarise_measures


def _case_gate(gate: Gate, outcomes: Mapping[str, int]) -> GateOutcome:
    failed, passed, skipped = (outcomes.get(key, 0) for key in ("fail", "pass", "inapplicable"))
    message = (
        f"{failed} of {failed + passed} case(s) fail" if failed + passed else "it covers no case"
    )
    return {
        "gate": str(gate),
        "scope": "cases",
        "group": None,
        "passed": bool(passed) and not failed,
        "value": None,
        "n": failed + passed,
        "failed": failed,
        "inapplicable": skipped,
        "message": message + (f"; {skipped} inapplicable" if skipped else ""),
    }


def _mean_gate(
    gate: Gate, columns: Columns, rows: Sequence[int], group: LabelValue | None
) -> GateOutcome:
    summary = summarise_measures(columns, rows, [gate.path]).get(gate.path)
    mean, count, missing = (
        (summary["mean"], summary["n"], summary["missing"]) if summary else (None, 0, 0)
    )
    if missing:
        message = f"{missing} of {count + missing} case(s) have no value"
    elif not count:
        message = "it covers no case"
    else:
        message = (
            f"mean {mean:.6g} over {count} case(s)" if gate.passes(mean) else gate.breach(mean)
        )
    return {
        "gate": str(gate),
        "scope": "mean",
        "group": group,
        "passed": not missing and gate.passes(mean),
        "value": mean,
        "n": count,
        "missing": missing,
        "inapplicable": len(rows) - count - missing,
        "message": message,
    }


def judge_run(
    gates: Sequence[Gate], gate_by: Sequence[str], columns: Columns
) -> Iterator[GateOutcome]:
    """Yield the entries of ``gates``: each gate for the run, and each mean per label value."""
    for gate in gates:
        if not gate.function:
            yield _case_gate(gate, columns.gate_outcomes.get(str(gate), {}))
            continue
        yield _mean_gate(gate, columns, range(len(columns)), None)
        for label in gate_by:
            groups = with_unlabelled(columns.groups.get(label, {}), len(columns))
            for value, rows in groups.items():
                entry = _mean_gate(gate, columns, rows, {"label": label, "value": value})
                if entry["inapplicable"] < len(rows):  # else the group is of another kind
                    yield entry
