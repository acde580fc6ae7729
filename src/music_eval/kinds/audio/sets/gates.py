"""The gates of `compare_distributions`, which each system must pass by itself."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.evidence import Missing
from music_eval.core.gates import SYSTEM, Gate, LabelValue, parse_gates
from music_eval.kinds.audio.sets.distances import Reference
from music_eval.kinds.audio.sets.distributions import Distributions, reference_fault, value_in
from music_eval.kinds.audio.sets.sections import MEASURES
from music_eval.kinds.audio.sets.shapes import Distances
from music_eval.reports.shapes import GateOutcome
from music_eval.run.run_gates import set_gate_outcome
from music_eval.run.set_summaries import summary_of


def distance_gates(texts: str | Iterable[str]) -> list[Gate]:
    """Return the gates. A path may leave out the ``distributions.`` that `evaluate` needs."""
    declared = {measure.path: measure for measure in MEASURES}
    gates = []
    for gate in parse_gates(texts):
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
    comparisons: Mapping[str, Distances],
    cases: Mapping[str, int],
    skipped: Mapping[str, str],
    reference: Reference,
) -> Iterator[GateOutcome]:
    """Yield each gate's outcome for each system, as the runner judges any measure of a set."""
    least, fault = Distributions.minimum_cases, reference_fault(reference.corpus)
    for gate, name in itertools.product(gates, (*comparisons, *skipped)):
        count = cases.get(name, 0)
        too_few = f"it needs {least} clips, and the system has {count}" if count < least else None
        why = f"it was not compared: {skipped[name]}" if name in skipped else fault or too_few
        own = Missing("", why) if why else value_in(comparisons[name], gate.measure, reference.k)
        group: LabelValue = {"label": SYSTEM, "value": name}
        yield set_gate_outcome(gate, {gate.path: summary_of(own, count, 0)}, count, group)
