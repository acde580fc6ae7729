"""Whether two runs were held against the same references, known by their content."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property

from music_eval.core.declarations import REFERENCE, sides_of
from music_eval.core.wording import counted
from music_eval.reports.record import ReportRecord
from music_eval.run.catalog import BrokenMetric, Catalog


def _fields_of(name: str) -> set[str] | None:
    """Return the fields that a metric holds its subject against; None if it is not installed."""
    metric = Catalog().get(name)
    if metric is None or isinstance(metric, BrokenMetric) or metric.reads is None:
        return None
    return set(sides_of(metric)[1])


class References:
    """The hashes of what one metric compared with.

    Parameters
    ----------
    rows : the cases under each name by which they pair with another run's
    """

    def __init__(
        self, report: ReportRecord, metric: str, rows: Mapping[str, Iterable[int]]
    ) -> None:
        self._report, self._metric, self._rows = report, metric, rows

    @cached_property
    def _hashes(self) -> dict[tuple[str, str, bool], set[str]]:
        fields = _fields_of(self._metric)
        found: dict[tuple[str, str, bool], set[str]] = {}
        for name, rows in self._rows.items() if fields != set() else ():
            results = (self._report.results[row] for row in rows)
            for result in (case for case in results if case["metrics"].get(self._metric)):
                for address, file in result["inputs"].items():
                    field = address.partition(".")[0]
                    is_read = field.startswith(REFERENCE) if fields is None else field in fields
                    if is_read and file["sha256"]:
                        # The hash of an array says nothing about that of a file.
                        key = name, address, file["path"] is None
                        found.setdefault(key, set()).add(file["sha256"])
        return found

    def difference(self, other: References) -> str | None:
        """Return in words how the references of cases that both runs have differ, if they do."""
        shared = ((key, ours, other._hashes.get(key, ours)) for key, ours in self._hashes.items())
        names = list(dict.fromkeys(k[0] for k, a, b in shared if not (a <= b or b <= a)))
        if not names:
            return None
        return f"the references differ in {counted(len(names), 'case')}, such as that of {names[0]}"
