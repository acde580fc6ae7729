"""What a report holds. Writers take this; `Report` adds the methods that call them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from music_eval.core.case import Case
from music_eval.core.evidence import flatten
from music_eval.core.measure import Measure
from music_eval.reports.columns import Columns
from music_eval.reports.sections import Section


class ReportRecord:
    """The content of report.json, and what only the run that made it knows.

    Attributes
    ----------
    head : every key of report.json but ``results``. A workflow may add keys of its own.
    results : one dict a case, in manifest order; a large run's are read from disk on demand
    views : per case, its drawings as data; None in a loaded report
    cases : per case, where it was written and where its files are; None in a loaded report
    title, sections : the heading, and what a workflow adds to report.md and report.html
    attachments : file name → text, written beside the reports
    """

    def __init__(
        self,
        head: dict[str, Any],
        results: Sequence[dict[str, Any]],
        *,
        views: Sequence[list[dict[str, Any]]] | None = None,
        cases: Sequence[Case] | None = None,
        columns: Columns | None = None,
    ) -> None:
        self.head = head
        self.results = results
        self.views = views
        self.cases = cases
        self.title = "music-eval report"
        self.sections: list[Section] = []
        self.attachments: dict[str, str] = {}
        self._columns = columns

    @property
    def summary(self) -> dict[str, Any]:
        """``total``, ``passed``, ``warnings``, ``failed`` and ``pass_rate``."""
        return dict(self.head["summary"])

    @property
    def measures(self) -> dict[str, dict[str, Any]]:
        """Each numeric measure's n, mean, interval and range, by path."""
        return dict(self.head["measures"])

    @property
    def groups(self) -> dict[str, dict[str, Any]]:
        """Label dimension → value → counts and ``measures``."""
        return dict(self.head["groups"])

    @property
    def gates(self) -> list[dict[str, Any]]:
        """The outcomes of the gates given for the whole run."""
        return list(self.head["gates"])

    @property
    def passed(self) -> bool:
        """Whether no case and no gate failed."""
        return not self.summary["failed"] and all(gate["passed"] for gate in self.gates)

    @cached_property
    def declarations(self) -> dict[str, Measure]:
        """Every measure's declaration, by full path."""
        return {
            f"{name}.{path}": Measure.from_data(path, data)
            for name, entry in self.head["metrics"].items()
            for path, data in entry["measures"].items()
        }

    @property
    def measured_paths(self) -> list[str]:
        """The numeric measures that apply to some case."""
        return [path for path in self.declarations if path in self.columns.paths]

    def keep_apart(self, label: str) -> None:
        """Drop every summary that pools this label's values, such as different systems."""
        self.head["kept_apart_by"] = label
        self.head["measures"] = {}
        self.head["gates"] = [g for g in self.gates if g["scope"] != "mean" or g["group"]]

    @property
    def headline_paths(self) -> list[str]:
        """The measures to show first: each metric's headlines, or else its first few."""
        chosen = []
        measured = set(self.measured_paths)
        for name in self.head["metrics"]:
            own = [path for path in self.declarations if path.startswith(f"{name}.")]
            marked = [path for path in own if self.declarations[path].headline]
            chosen += [path for path in marked or own if path in measured][: None if marked else 4]
        return chosen

    @property
    def columns(self) -> Columns:
        """The results as arrays."""
        if self._columns is None:
            self._columns = Columns(len(self.results), self.head["metrics"])
            for row, result in enumerate(self.results):
                self._columns.add(row, result)
        return self._columns

    def result(self, case_id: str) -> dict[str, Any]:
        """Return one case's entry, by id."""
        if case_id not in self.columns.ids:
            raise KeyError(case_id)
        return self.results[self.columns.ids.index(case_id)]

    def iter_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the rows of `rows` one at a time."""
        for result in self.results:
            row = {key: result.get(key) for key in ("id", "status", "source", "prompt", "seed")}
            row.update(
                {f"labels.{name}": ", ".join(values) for name, values in result["labels"].items()}
            )
            row["findings"] = ", ".join(f"{f['source']}:{f['code']}" for f in result["findings"])
            row.update(
                {
                    path: v
                    for path, v in flatten(result["metrics"]).items()
                    if not isinstance(v, list)
                }
            )
            yield row

    def rows(self) -> list[dict[str, Any]]:
        """Return a flat dict per case, with measures by path: ready for ``pandas.DataFrame``."""
        return list(self.iter_rows())

    def to_dict(self) -> dict[str, Any]:
        """Return the whole of report.json."""
        return {**self.head, "results": list(self.results)}
