"""A report's results as columns: what summaries, comparisons and pages compute from."""

from __future__ import annotations

import sys
from bisect import insort
from collections import Counter
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray, IntArray
from music_eval.core.evidence import flatten
from music_eval.core.json_input import is_number
from music_eval.core.measure import Measure, open_declaration
from music_eval.reports.shapes import CaseResult, MetricEntry
from music_eval.reports.spool import Scratch, SpooledColumn
from music_eval.stats.bootstrap import source_codes

# Further columns wait on disk, so that memory does not grow with cases times measures.
_NUMBERS_IN_MEMORY = 3_000_000


class Columns:
    """One row a case. Only numeric measures have a column; a boolean is 0 or 1.

    Attributes
    ----------
    paths : the measures that some case has or misses
    booleans : the measures whose mean is a share
    groups : label dimension → value → rows, in rising order
    finding_codes : per row, each finding as ``source:code``
    reasons : path → (row, why) for the first case that misses that measure
    gate_outcomes : command-line gate → how many cases had each outcome
    judged_rows : such a gate → the cases that it passed or failed
    """

    def __init__(self, length: int, metrics: Mapping[str, MetricEntry]) -> None:
        declared = {
            f"{name}.{path}": Measure.from_data(f"{name}.{path}", data)
            for name, entry in metrics.items()
            for path, data in entry["measures"].items()
        }
        self._declared = declared
        self._open = [measure for measure in declared.values() if measure.is_open]
        # Open path → the cases that lack every instance of it, as after a crash.
        self._lost: dict[str, NDArray[np.bool_]] = {
            m.path: np.zeros(length, bool) for m in self._open
        }
        self.booleans: set[str] = set()
        self._closed = {name for name, entry in metrics.items() if not entry.get("open_ended")}
        self.ids = [""] * length
        self.statuses = [""] * length
        self.sources = [""] * length
        self.prompts = [""] * length
        self.finding_codes: list[tuple[str, ...]] = [()] * length
        self.gate_outcomes: dict[str, Counter[str]] = {}
        self.judged_rows: dict[str, list[int]] = {}
        self.reasons: dict[str, tuple[int, str]] = {}
        self.groups: dict[str, dict[str, list[int]]] = {}
        self._values: dict[str, FloatArray | SpooledColumn] = {}
        self._scratch: Scratch | None = None
        self._missing: dict[str, NDArray[np.bool_]] = {}
        self._counts: dict[str, FloatArray] = {}
        self._codes: IntArray | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_scratch": None}  # its columns are pickled as arrays

    def _open_column(self, path: str) -> bool:
        """Make room for a measure on first sight; return False if it is not numeric."""
        measure = self._declared.get(path) or open_declaration(path, self._open)
        if not (measure.is_numeric if measure else path.partition(".")[0] not in self._closed):
            return False
        if measure and measure.type is bool:
            self.booleans.add(path)
        if len(self._values) * len(self) < _NUMBERS_IN_MEMORY:
            self._values[path] = np.full(len(self), np.nan)
        else:
            self._scratch = self._scratch or Scratch()
            self._values[path] = SpooledColumn(len(self), self._scratch)
        self._missing[path] = np.zeros(len(self), bool)
        return True

    def set_status(self, row: int, result: CaseResult) -> None:
        """Take in a case's status and findings, in place of those that it had."""
        self.statuses[row] = sys.intern(result["status"])
        self.finding_codes[row] = tuple(
            sys.intern(f"{f['source']}:{f['code']}") for f in result["findings"]
        )

    def add(self, row: int, result: CaseResult) -> None:
        """Take in one entry of ``results``. Rows may come in any order."""
        self.ids[row] = result["id"]
        self.set_status(row, result)
        self.sources[row] = (
            result.get("source") or (result.get("prompt") or "").strip() or result["id"]
        )
        prompt = result.get("prompt") or ""
        self.prompts[row] = self.sources[row] if prompt == self.sources[row] else sys.intern(prompt)
        for dimension, values in result["labels"].items():
            for value in values:
                insort(self.groups.setdefault(dimension, {}).setdefault(value, []), row)
        for checked in result.get("run_gates", ()):
            self.gate_outcomes.setdefault(checked["gate"], Counter())[checked["outcome"]] += 1
            if checked["outcome"] != "inapplicable":
                self.judged_rows.setdefault(checked["gate"], []).append(row)
        for path, value in flatten(result["metrics"]).items():
            numeric = isinstance(value, (float, bool)) or is_number(value)
            if numeric and (path in self._values or self._open_column(path)):
                self._values[path][row] = value
        for path, why in result.get("missing", {}).items():
            if path not in self.reasons or row < self.reasons[path][0]:
                self.reasons[path] = row, why
            if path in self._lost:
                self._lost[path][row] = True
            elif path in self._values or self._open_column(path):
                self._missing[path][row] = True
        for path, pair in result.get("counts", {}).items():
            if path not in self._counts:
                self._counts[path] = np.full((2, len(self)), np.nan)
            self._counts[path][:, row] = pair

    @property
    def paths(self) -> Mapping[str, object]:
        return self._values

    def values(self, path: str) -> FloatArray:
        """Return a measure's values; NaN where it is missing or does not apply."""
        column = self._values[path] if path in self._values else np.full(len(self), np.nan)
        return column.copy() if isinstance(column, SpooledColumn) else column

    def missing(self, path: str) -> NDArray[np.bool_]:
        """Return where a measure applies but has no value."""
        lacks = self._missing[path] if path in self._missing else np.zeros(len(self), bool)
        if self._open and (measure := open_declaration(path, self._open)):
            return lacks | (self._lost[measure.path] & np.isnan(self.values(path)))
        return lacks

    def instances(self, path: str) -> list[str]:
        """Return the run's measures that fill in the same open path as this one, if it has one."""
        declared = self._declared.get(path)
        pattern = open_declaration(path, self._open)
        if pattern is None or (declared and declared.meaning != pattern.meaning):
            return []
        return sorted(p for p in self._values if open_declaration(p, self._open) is pattern)

    def counts(self, path: str) -> FloatArray | None:
        """Return a ratio's numerators and denominators, of shape (2, cases), if any."""
        return self._counts.get(path)

    def source_codes(self) -> IntArray:
        """Return each row's source as a number, once all rows are in."""
        if self._codes is None:
            self._codes = source_codes(self.sources)
        return self._codes
