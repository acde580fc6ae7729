"""The rows of a paper's table: each system, joined from every report that knows it."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.rules import folded
from music_eval.tabulate.parts import Part, Run, parts_of
from music_eval.tabulate.steps import in_reading_order


@dataclass(eq=False)
class System:
    """One row of the table."""

    name: str
    parts: list[Part] = field(default_factory=list)

    @property
    def competes(self) -> bool:
        return all(part.competes for part in self.parts)

    def part_with(self, path: str) -> Part | None:
        """Return the part that has a measure."""
        having = [part for part in self.parts if path in part.summaries]
        return max(having, key=lambda p: p.summaries[path]["mean"] is not None, default=None)

    def mean(self, path: str) -> float | None:
        part = self.part_with(path)
        return part.summaries[path]["mean"] if part else None

    def can_be_marked(self, path: str) -> bool:
        """Return whether it has a value that leaves out no case, and so may be called best."""
        part = self.part_with(path)
        is_whole = part and not part.summaries[path]["missing"]
        return bool(self.competes and is_whole and self.mean(path) is not None)

    def answers_to(self, name: str) -> bool:
        """Return whether this is its name, in any letter case, or its ``RUN/SYSTEM``."""
        names = [self.name, *(f"{part.run}/{part.system}" for part in self.parts)]
        return folded(name) in map(folded, names)


def all_parts(systems: Iterable[System]) -> list[Part]:
    return [part for system in systems for part in system.parts]


def _clash(one: Part, other: Part) -> bool:
    """Return whether two parts are rivals, rather than two reports on the same system."""
    shared = one.summaries.keys() & other.summaries.keys()
    differ = any(one.summaries[path] != other.summaries[path] for path in shared)
    return differ or one.summaries.keys() == other.summaries.keys()


def _names(parts: Sequence[Part]) -> list[str]:
    """Return each part's row. A whole report goes by its run's name, unless its own joins it."""
    given = Counter(folded(p.system if p.is_split and p.system else p.run) for p in parts)

    def row_of(part: Part) -> str:
        if part.system is None:
            return part.run
        if part.is_split or (len(parts) == 1 and part.sets is None):
            return part.system
        others = [other for other in parts if other is not part and not _clash(part, other)]
        known = {folded(name) for other in others for name in (other.run, other.system) if name}
        joins = folded(part.system) in known and given[folded(part.run)] == 1
        return part.system if joins else part.run

    names = list(map(row_of, parts))
    namesakes: dict[str, list[Part]] = {}
    for part, name in zip(parts, names, strict=True):
        namesakes.setdefault(folded(name), []).append(part)
    pairs = (pair for same in namesakes.values() for pair in itertools.combinations(same, 2))
    rivals = {part.run for pair in pairs if _clash(*pair) for part in pair}
    return [
        name if part.run not in rivals else f"{part.run}/{name}" if part.is_split else part.run
        for part, name in zip(parts, names, strict=True)
    ]


def gather_systems(runs: Mapping[Any, Run | Sequence[Run]], by: str | None) -> list[System]:
    """Return the table's rows. Parts of the same name, in any letter case, share one."""
    if not isinstance(runs, Mapping):
        raise UsageError('give each report a name, as in {"old": report, "new": other_report}')
    parts = [
        part
        for name, given in runs.items()
        for run in (given if isinstance(given, list | tuple) else [given])
        for part in parts_of(str(name), run, by)  # type: ignore[arg-type]
    ]
    if not parts:
        raise UsageError("there are no systems to tabulate")
    reports = [part.sets.report for part in parts if part.sets]
    labels = {label for report in reports for label in report.columns.groups}
    if by and reports and by not in labels:
        raise UsageError(f"no case has the label {quoted(by)}{suggestion(by, labels)}")
    systems: dict[str, System] = {}
    for part, name in zip(parts, _names(parts), strict=True):
        system = systems.setdefault(folded(name), System(name))
        if any(_clash(part, other) for other in system.parts):
            raise UsageError(
                f"two reports give {quoted(name)} the same measures; write NAME=PATH with "
                "different names"
            )
        system.parts.append(part)
        if system.name == folded(name):  # some reports keep only the folded name
            system.name = name
    return [systems[folded(name)] for name in in_reading_order([s.name for s in systems.values()])]


def system_called(name: str, systems: Sequence[System]) -> System:
    """Return the row of a name, or raise `UsageError`."""
    found = next((system for system in systems if system.answers_to(name)), None)
    if found is None:
        names = ", ".join(system.name for system in systems)
        raise UsageError(f"no system is called {quoted(name)}; they are {names}")
    return found
