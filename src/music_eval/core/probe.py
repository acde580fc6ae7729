"""The protocol of probes: controlled damage, and controls that should change nothing."""

from __future__ import annotations

import fnmatch
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.core.case import Case


class Probe:
    """Controlled damage. For a field of your own, set `field`, and write `damage` and `save`.

    `AudioProbe`, `NoteProbe` and `ChartProbe` load and save the built-in fields.

    Attributes
    ----------
    name : equals the entry point's name
    meaning : what a dose is, in one line
    doses : three, the mildest first; a control has one
    severity : how the doses rank, where that is not their order
    is_control : it should change no measure, except those that `exempt` matches
    exempt : shell patterns of measure paths
    field : the case field that it damages
    """

    name = ""
    meaning = ""
    doses: Sequence[float] = ()
    severity: Sequence[float] = (1, 2, 3)
    is_control = False
    exempt: Sequence[str] = ()
    field = ""

    def damage(self, subject: Any, dose: float, random: np.random.Generator) -> Any:
        """Return a damaged copy, drawing only from `random`; None where there is nothing to do."""
        raise NotImplementedError

    def covers(self, case: Case) -> bool:
        return self.field in case and not case.is_context(self.field)

    def completed(self, case: Case) -> Case:
        """Return the case with any field that its damaged versions will be compared with."""
        return case

    def is_exempt(self, path: str) -> bool:
        return any(fnmatch.fnmatchcase(path, pattern) for pattern in self.exempt)

    def seed_names(self, case: Case) -> tuple[object, ...]:
        return (case.id,)

    def load(self, case: Case, options: Mapping[str, Any]) -> Any:
        """Return what `damage` works on. `options` are those given for the metrics."""
        return case.load(self.field)

    def length(self, subject: Any) -> float:
        """Return seconds or notes, for the test of whether a measure only tracks length."""
        return len(subject)

    def is_same(self, subject: Any, damaged: Any) -> bool:
        """Return whether the damage changed nothing."""
        return bool(subject == damaged)

    def save(self, subject: Any, stem: Path) -> dict[str, Any]:
        """Write a subject at `stem` plus a suffix, and return ``{field: path}``."""
        raise NotImplementedError

    def remarks(self, subject: Any, damaged: Any) -> dict[str, int]:
        """Return counts of side effects that a reader should know of."""
        return {}
