"""Gates on the difference between two runs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.gates import Gate, parse_gate
from music_eval.core.measure import Measure

_FUNCTIONS = ("delta", "delta_low", "delta_high")


def delta_gates(texts: Iterable[str], declared: Mapping[str, Measure]) -> list[Gate]:
    """Return the gates, or raise `UsageError` for one that no run could satisfy."""
    gates = list(dict.fromkeys(parse_gate(text, _FUNCTIONS) for text in texts))
    for gate in gates:
        if not gate.function:
            raise UsageError(f"a comparison gates differences; write delta({gate.path})>=X")
        if gate.path not in declared:
            hint = suggestion(gate.path, declared)
            raise UsageError(f"neither run has the measure {quoted(gate.path)}{hint}")
        gate.check_against(declared[gate.path])
    return gates


def judge_delta(
    gate: Gate, entry: Mapping[str, Any] | None, refusal: str | None, group: dict[str, str] | None
) -> dict[str, Any]:
    """Return a gate's outcome. `refusal` says why its measure was not compared, if it was not."""
    value, passed = None, False
    if refusal:
        message = f"not compared: {refusal}"
    elif entry is None:
        message = "it covers no pair of cases"
    else:
        low, high = entry["ci95"] or (None, None)
        value = dict(zip(_FUNCTIONS, (entry["mean_delta"], low, high), strict=True))[
            str(gate.function)
        ]
        if entry["lost"]:
            message = f"the candidate has no value for {entry['lost']} of the baseline's case(s)"
        elif value is None:
            message = f"{entry['sources']} source(s) are too few for an interval"
        else:
            passed = gate.passes(value)
            message = f"{value:.6g} over {entry['pairs']} pair(s)" if passed else gate.breach(value)
    return {"gate": str(gate), "group": group, "passed": passed, "value": value, "message": message}


def judge_new_failures(failing: list[str]) -> dict[str, Any]:
    """Return the outcome of ``--fail-on-new-failures``."""
    named = ": " + ", ".join(failing[:5]) + ", …" * (len(failing) > 5) if failing else ""
    return {
        "gate": "no new failures",
        "group": None,
        "passed": not failing,
        "value": len(failing),
        "message": f"{len(failing)} case(s) newly fail{named}",
    }
