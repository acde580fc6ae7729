"""What a report holds. Writers take this; `Report` adds the methods that call them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from music_eval.core.case import Case, input_paths
from music_eval.core.declarations import builtin_fields
from music_eval.core.evidence import flatten
from music_eval.core.measure import OPEN_PART, Measure, MeasureData
from music_eval.core.outcome import FindingData
from music_eval.core.views import ViewData
from music_eval.reports.columns import Columns
from music_eval.reports.sections import Section
from music_eval.reports.shapes import (
    CaseResult,
    GateOutcome,
    GroupSummary,
    InputFile,
    MeasureSummary,
    ReportHead,
    StatusCounts,
)
from music_eval.reports.survey import Survey

_HEADLINES_IF_NONE_IS_MARKED = 4


def _declaration(path: str, data: MeasureData) -> Measure:
    """Return a stored declaration. An instance of an open path is titled with its own part."""
    measure = Measure.from_data(path, data)
    if not (measure.title and (pattern := data.get("instance_of"))):
        return measure
    before, after = OPEN_PART.split(pattern)
    name = path.removeprefix(before).removesuffix(after)
    if OPEN_PART.search(measure.title):
        return replace(measure, title=OPEN_PART.sub(lambda _: name, measure.title))
    return replace(measure, title=f"{measure.title}, {name}")


def _subject_file(inputs: Mapping[str, InputFile]) -> InputFile:
    """Return the file under test: the first that does not merely accompany another."""
    fields = builtin_fields()
    context = {name for field in inputs.keys() & fields.keys() for name in fields[field].context}
    files = (inputs[address] for address in inputs if address not in context)
    return next(files, InputFile(path=None, sha256=None))


def single_values(result: CaseResult) -> dict[str, Any]:
    """Return a case's values by path, without its tables."""
    values = flatten(result["metrics"]).items()
    return {path: value for path, value in values if not isinstance(value, list)}


class ReportRecord:
    """The content of report.json, and what only the run that made it knows.

    Attributes
    ----------
    head : every key of report.json but ``results``. A kind of case may add its own.
    results : one dict a case, in manifest order; a large run's are read from disk on demand
    views : per case, its drawings as data; None in a loaded report
    cases : per case, where it was written and where its files are; None in a loaded report
    title, sections : the heading, and what a workflow adds to report.md and report.html
    noun : what a case is called in sentences, such as ``question``; by default clip or case
    attachments : file name → text, written beside the reports
    written : the files that `Report.write` made
    folder : where a loaded report came from, and so where the files beside it are
    """

    def __init__(
        self,
        head: ReportHead,
        results: Sequence[CaseResult],
        *,
        views: Sequence[list[ViewData]] | None = None,
        cases: Sequence[Case] | None = None,
        columns: Columns | None = None,
    ) -> None:
        self.head = head
        self.results = results
        self.views = views
        self.cases = cases
        self.title = "music-eval report"
        self.noun = ""
        self.sections: list[Section] = []
        self.attachments: dict[str, str] = {}
        self.written: list[Path] = []
        self.folder: Path | None = None
        self._columns = columns

    @property
    def summary(self) -> StatusCounts:
        """``total``, ``passed``, ``warnings``, ``failed`` and ``pass_rate``."""
        return self.head["summary"].copy()

    @property
    def measures(self) -> dict[str, MeasureSummary]:
        """Each numeric measure's n, mean, interval and range, by path."""
        return dict(self.head["measures"])

    @property
    def groups(self) -> dict[str, dict[str, GroupSummary]]:
        """Label dimension → value → counts and ``measures``."""
        return dict(self.head["groups"])

    @property
    def gates(self) -> list[GateOutcome]:
        """The outcomes of the gates given for the whole run."""
        return list(self.head["gates"])

    @property
    def findings(self) -> list[FindingData]:
        """Failures, warnings and notices about the whole run, rather than about one case."""
        return list(self.head["findings"])

    @property
    def passed(self) -> bool:
        """Whether no case, no gate and nothing about the whole run failed."""
        run_failed = any(found["severity"] == "failure" for found in self.findings)
        return not (self.summary["failed"] or run_failed) and all(g["passed"] for g in self.gates)

    @property
    def warnings_fail(self) -> bool:
        """Whether warnings were asked to fail the run."""
        return any(gate["scope"] == "warnings" for gate in self.gates)

    def input_paths(self) -> Iterator[Path]:
        """Yield the manifests and files that the run read; nothing for a loaded report."""
        return input_paths(self.cases or ())

    @cached_property
    def declarations(self) -> dict[str, Measure]:
        """Every measure's declaration, by full path."""
        return {
            f"{name}.{path}": _declaration(path, data)
            for name, entry in self.head["metrics"].items()
            for path, data in entry["measures"].items()
        }

    @cached_property
    def survey(self) -> Survey:
        """The findings by kind, and which cases a gate judged."""
        return Survey(self.results, self.declarations)

    @property
    def playable_fields(self) -> set[str]:
        """The fields whose files a page can play."""
        recorded = self.head["run"].get("playable_fields", ())
        declared = (field for case in self.cases or () for field in case.declared)
        known = (*builtin_fields().values(), *declared)
        return {*recorded, *(field.name for field in known if field.playable)}

    @cached_property
    def _has_sound(self) -> bool:
        return bool(self.survey.fields & self.playable_fields)

    @property
    def case_noun(self) -> str:
        """What a case is called in a sentence."""
        return self.noun or ("clip" if self._has_sound else "case")

    @property
    def measured_paths(self) -> list[str]:
        """The numeric measures that apply to some case."""
        return [path for path in self.declarations if path in self.columns.paths]

    @property
    def headline_paths(self) -> list[str]:
        """The measures to show first: each metric's headlines, or else its first few."""
        chosen = []
        measured = set(self.measured_paths)
        for name in self.head["metrics"]:
            paths = [path for path in self.declarations if path.startswith(f"{name}.")]
            marked = [path for path in paths if self.declarations[path].headline]
            known = [path for path in marked or paths if path in measured]
            chosen += known if marked else known[:_HEADLINES_IF_NONE_IS_MARKED]
        return chosen

    @property
    def columns(self) -> Columns:
        """The results as arrays."""
        if self._columns is None:
            self._columns = Columns(len(self.results), self.head["metrics"])
            for row, result in enumerate(self.results):
                self._columns.add(row, result)
        return self._columns

    @cached_property
    def _rows_by_id(self) -> dict[str, int]:
        return {case_id: row for row, case_id in enumerate(self.columns.ids)}

    def result(self, case_id: str) -> CaseResult:
        """Return one case's entry, by id."""
        return self.results[self._rows_by_id[case_id]]

    def iter_rows(self) -> Iterator[dict[str, Any]]:
        """Yield the rows of `rows` one at a time."""
        for result in self.results:
            row: dict[str, Any] = {
                key: result.get(key) for key in ("id", "status", "source", "prompt", "seed")
            }
            row.update(
                {f"labels.{name}": ", ".join(values) for name, values in result["labels"].items()}
            )
            row["findings"] = ", ".join(f"{f['source']}:{f['code']}" for f in result["findings"])
            notices = result.get("notices", ())
            row["notices"] = ", ".join(f"{f['source']}:{f['code']}" for f in notices)
            row.update(_subject_file(result["inputs"]))
            yield {**row, **single_values(result)}

    def rows(self) -> list[dict[str, Any]]:
        """Return a flat dict per case, with measures by path: ready for ``pandas.DataFrame``."""
        return list(self.iter_rows())

    def to_dict(self) -> dict[str, Any]:
        """Return the whole of report.json."""
        return {**self.head, "results": list(self.results)}
