"""Finding probes, built in or installed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from music_eval.core.case import Case
from music_eval.core.errors import UsageError, quoted
from music_eval.core.late import users_code
from music_eval.core.probe import Probe
from music_eval.core.registry import instance, probe_registry, working_kinds


def full_name(name: str) -> str:
    """Return a probe's name. A numbered one may be given by its number alone, such as ``C1``."""
    longer = [own for own in probe_registry().names() if own.startswith(f"{name}_")]
    return longer[0] if len(longer) == 1 and any(map(str.isdigit, name)) else name


def _checked(probe: Any) -> Probe:
    probe = instance(probe)
    if (
        not isinstance(probe, Probe)
        or not probe.name
        or len(probe.doses) != (1 if probe.is_control else 3)
    ):
        name = getattr(probe, "name", None) or type(probe).__name__
        raise UsageError(
            f"the probe {quoted(name)} must subclass AudioProbe, NoteProbe, ChartProbe or Probe, "
            "with a name and three doses"
        )
    if type(probe).save is Probe.save:
        raise UsageError(f"the probe {quoted(probe.name)} must have save(subject, stem)")
    return probe


def choose_probes(asked: Iterable[Any] | None, cases: Sequence[Case]) -> list[Probe]:
    """Return the probes asked for, or else every one of a kind that fits some case."""
    registry = probe_registry()
    declared = [name for kind, _ in working_kinds() for name in kind.probes]

    def named(name: str) -> Any:
        return users_code(name) if ":" in name else registry.load(full_name(name))

    probes = [_checked(named(p) if isinstance(p, str) else p) for p in asked or declared]
    fitting = {probe.name: probe for probe in probes if any(map(probe.covers, cases))}
    for probe in (probe for probe in probes if asked and probe.name not in fitting):
        raise UsageError(f'the probe "{probe.name}" applies to no case; it damages "{probe.field}"')
    if not fitting:
        raise UsageError("no probe applies: an audit needs audio, stems, notes or charts")
    return list(fitting.values())
