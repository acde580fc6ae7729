"""Gates on the difference between two runs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from music_eval.compare.shapes import Delta
from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.gates import Gate, parse_gate
from music_eval.core.measure import Measure
from music_eval.core.wording import counted, first_few, with_verb
from music_eval.reports.record import ReportRecord
from music_eval.reports.shapes import GateVerdict, LabelValue

_FUNCTIONS = ("delta", "delta_low", "delta_high")


def delta_gates(texts: Iterable[str], declared: Mapping[str, Measure]) -> list[Gate]:
    """Return the gates, or raise `UsageError` for one that no run could satisfy."""
    known = [path for path, item in declared.items() if item.is_numeric and not item.is_open]
    gates: list[Gate] = []
    for written in (parse_gate(text, _FUNCTIONS) for text in texts):
        gates += (written.is_wildcard and written.instances(known)) or [written]
    gates = list(dict.fromkeys(gates))
    for gate in gates:
        if not gate.function:
            raise UsageError(f"a comparison gates differences; write delta({gate.path})>=X")
        if gate.path not in declared:
            hint = suggestion(gate.path, declared)
            raise UsageError(f"neither run has the measure {quoted(gate.path)}{hint}")
        gate.check_against(declared[gate.path])
    return gates


def baseline_gap(entry: Delta) -> str:
    """Return the words for a measure of which the baseline lacks values."""
    lacks, pairs = entry["baseline_lacks"], entry["pairs"]
    return (
        f"the baseline lacks {lacks} of {counted(lacks + pairs, 'value')}, which leaves "
        f"{counted(pairs, 'pair')}"
    )


def judge_delta(
    gate: Gate, entry: Delta | None, refusal: str | None, group: LabelValue | None
) -> GateVerdict:
    """Return a gate's outcome. `refusal` says why its measure was not compared, if it was not."""
    value, passed = None, False
    if refusal:
        message = f"not compared: {refusal}"
    elif entry is None:
        message = "it covers no pair of cases"
    else:
        low, high = entry["ci95"] or (None, None)
        values = dict(zip(_FUNCTIONS, (entry["mean_delta"], low, high), strict=True))
        value = values[str(gate.function)]
        if entry["lost"]:
            message = f"the candidate has no value for {entry['lost']} of the baseline's cases"
        elif entry.get("missing_in_both"):
            message = f"neither run has a value for {counted(entry['missing_in_both'], 'case')}"
        elif entry["baseline_lacks"] > entry["pairs"]:
            message = f"most pairs are lost: {baseline_gap(entry)}"
        elif value is None:
            message = (
                f"{with_verb(entry['sources'], 'source', 'is', 'are')} too few for an interval"
            )
        else:
            passed = gate.passes(value)
            message = (
                f"{value:.6g} over {counted(entry['pairs'], 'pair')}"
                if passed
                else gate.breach(value)
            )
    return {"gate": str(gate), "group": group, "passed": passed, "value": value, "message": message}


def _none_of(
    gate: str, ids: list[str], verbs: tuple[str, str], remedy: str = "", noun: str = "case"
) -> GateVerdict:
    named = f": {first_few(ids, 5)}{remedy}" if ids else ""
    message = with_verb(len(ids), noun, *verbs) + named
    return {"gate": gate, "group": None, "passed": not ids, "value": len(ids), "message": message}


def judge_new_failures(
    failing: list[str], of_run: list[str], removed: list[str]
) -> Iterator[GateVerdict]:
    """Yield the outcomes of ``--fail-on-new-failures``. A case that is gone might have failed."""
    yield _none_of("no new failures", failing, ("newly fails", "newly fail"))
    if of_run:
        yield _none_of(
            "no new failures of the run", of_run, ("newly fails", "newly fail"), noun="check"
        )
    if removed:
        remedy = "; pass --allow-removed if they were dropped on purpose"
        yield _none_of(
            "no removed cases",
            removed,
            ("of the baseline is gone", "of the baseline are gone"),
            remedy,
        )


def shard_warnings(baseline: ReportRecord, candidate: ReportRecord) -> dict[str, str]:
    """Return, for each side that is only a part of its run, the words that say so."""
    return {
        side: f"the {side} is only shard {shard['index']}/{shard['count']} of its run; "
        "join the shards with merge-reports"
        for side, report in (("baseline", baseline), ("candidate", candidate))
        if (shard := report.head.get("shard")) and shard["count"] > 1
    }


def judge_shards(baseline: ReportRecord, candidate: ReportRecord) -> Iterator[GateVerdict]:
    """Yield a failure for a side that is only a part of its run."""
    for side, message in shard_warnings(baseline, candidate).items():
        gate = f"whole {side}"
        yield {"gate": gate, "group": None, "passed": False, "value": None, "message": message}
