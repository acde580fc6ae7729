"""The gates of `compare_distributions`, which each system must pass by itself."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.evidence import flatten
from music_eval.core.gates import SYSTEM, Gate, parse_gate
from music_eval.core.set_metric import Features
from music_eval.distributions.sections import MEASURES
from music_eval.metrics.distributions import Distributions, reference_fault
from music_eval.reports.shapes import GateVerdict
from music_eval.stats.distances import Block


def distance_gates(texts: str | Iterable[str]) -> list[Gate]:
    """Return the gates. A path may leave out the ``distributions.`` that `evaluate` needs."""
    declared = {measure.path: measure for measure in MEASURES}
    gates = []
    for gate in map(parse_gate, [texts] if isinstance(texts, str) else texts):
        path = gate.path.removeprefix(f"{Distributions.name}.")
        if path not in declared:
            hint = suggestion(path, declared) or f"; they are {', '.join(declared)}"
            raise UsageError(f"unknown measure {quoted(gate.path)}{hint}")
        if gate.function:
            plain = replace(gate, function=None)
            raise UsageError(f"{path} is one number for a whole system; write {plain}")
        gate.check_against(declared[path])
        gates.append(replace(gate, path=f"{Distributions.name}.{path}"))
    return list(dict.fromkeys(gates))


def judge_distances(
    gates: Sequence[Gate],
    comparisons: Mapping[str, Block],
    cases: Mapping[str, int],
    skipped: Mapping[str, str],
    reference: Features,
) -> Iterator[GateVerdict]:
    """Yield each gate's outcome for each system, given how many clips each has."""
    least, fault = Distributions.minimum_cases, reference_fault(reference)
    for gate in gates:
        for name in (*comparisons, *skipped):
            block = comparisons.get(name, {})
            value = flatten(block).get(gate.measure)
            if name in skipped:
                message = f"it was not compared: {skipped[name]}"
            elif fault:
                value, message = None, fault
            elif cases[name] < least:
                value, message = None, f"it needs {least} clips, and the system has {cases[name]}"
            elif (
                gate.measure == "kernel_audio_distance"
                and block.get(f"{gate.measure}_bandwidth") == 0
            ):
                value, message = None, "most reference vectors are equal, so KAD means nothing"
            elif value is None:
                message = "it has no value: these inputs, or --measures, leave it out"
            else:
                message = f"{value:.6g}" if gate.passes(value) else gate.breach(value)
            yield {
                "gate": str(gate),
                "group": {"label": SYSTEM, "value": name},
                "passed": gate.passes(value),
                "value": value,
                "message": message,
            }
