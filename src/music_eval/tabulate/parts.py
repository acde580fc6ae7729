"""What each kind of report brings to a paper's table: one part for each of its systems."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypedDict

from music_eval.compare.pairing import file_stems
from music_eval.compare.set_differences import StoredSets
from music_eval.core.errors import InputError, UsageError, quoted
from music_eval.core.gates import SYSTEM, systems_of, with_unlabelled
from music_eval.core.measure import Measure
from music_eval.core.text import StrPath
from music_eval.core.wording import counted
from music_eval.listening.study import CONTROLS
from music_eval.reports.document import Document
from music_eval.reports.loading import report_file, report_from, stored_data
from music_eval.reports.overview import shown_interval
from music_eval.reports.report import Report
from music_eval.reports.shapes import MeasureSummary
from music_eval.run.summaries import summarise_measures
from music_eval.tabulate.steps import natural_key

Run = StrPath | Report | Document

RATINGS = "ratings"


class Summary(TypedDict):
    """One cell's numbers. For a set measure, `mean` is its value."""

    mean: float | None
    ci95: Sequence[float] | None
    n: int
    missing: int


@dataclass(eq=False)
class Part:
    """One system, as one report knows it.

    Attributes
    ----------
    run : the name that the user gave the report
    system : the report's own name for the system, if it has one
    is_split : the report has this part beside others, or was split by a label
    sets, rows : the report of `evaluate`, and the system's cases in it
    winners : path → another system of the same study → who won, or None for a tie
    reasons : path → why a set measure has no value
    sample : what `n` counts, where that is not cases
    stems : a case's id → the same without its file's extension
    competes : False for MUSHRA's hidden reference and anchors, which are no systems under test
    """

    run: str
    system: str | None
    is_split: bool
    summaries: Mapping[str, Summary]
    declarations: Mapping[str, Measure]
    signatures: Mapping[str, str]
    headlines: Sequence[str]
    sets: StoredSets | None = None
    rows: Sequence[int] = ()
    winners: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    sample: str = ""
    stems: Mapping[str, str] = field(default_factory=dict)
    reasons: Mapping[str, str] = field(default_factory=dict)
    competes: bool = True

    def is_of_set(self, path: str) -> bool:
        """Return whether a measure is a set measure of `evaluate`."""
        metrics = self.sets.report.head["metrics"] if self.sets else {}
        return path.partition(".")[0] in [n for n, entry in metrics.items() if entry.get("of_set")]

    @cached_property
    def rows_by_source(self) -> dict[str, list[int]]:
        """The cases of each source. A file that is its own source counts without its extension."""
        found: dict[str, list[int]] = {}
        if self.sets:
            sources = self.sets.report.columns.sources
            for row in self.rows:
                found.setdefault(self.stems.get(sources[row], sources[row]), []).append(row)
        return found

    def source_means(self, path: str) -> dict[str, float]:
        """Return a measure's mean for each source that has a value."""
        values = self.sets.report.columns.values(path).tolist() if self.sets else []
        known = {
            source: [values[row] for row in rows if not math.isnan(values[row])]
            for source, rows in self.rows_by_source.items()
        }
        return {source: sum(found) / len(found) for source, found in known.items() if found}


def _summary(entry: Mapping[str, Any], key: str = "mean") -> Summary:
    low, high = entry.get("ci95") or (None, None)
    return {
        "mean": None if entry[key] is None else float(entry[key]),
        "ci95": None if low is None or high is None else [float(low), float(high)],
        "n": int(entry["n"]),
        "missing": int(entry.get("missing", 0)),
    }


def _of_cases(run: str, report: Report, by: str | None) -> Iterator[Part]:
    columns, head, sets = report.columns, report.head, StoredSets(report)
    signatures = {metric: entry["signature"] for metric, entry in head["metrics"].items()}
    of_sets = [name for name, entry in head["metrics"].items() if entry.get("of_set")]
    headlines, stems = report.headline_paths, file_stems(report)
    for name in of_sets:
        paths = [path for path in report.declarations if path.startswith(f"{name}.")]
        headlines += [path for path in paths if report.declarations[path].headline] or paths

    def part(
        label: str, value: str | None, rows: list[int], means: Mapping[str, MeasureSummary]
    ) -> Part:
        declared = report.declarations
        summaries = {
            path: _summary({**entry, "ci95": shown_interval(declared[path], entry)})
            for path, entry in means.items()
        }
        entries = {p: entry for name in of_sets for p, entry in sets.values(name, rows).items()}
        summaries.update({path: _summary(entry, "value") for path, entry in entries.items()})
        system = value and head.get("label_spellings", {}).get(label, {}).get(value, value)
        return Part(
            run,
            system,
            bool(by),
            summaries,
            declared,
            signatures,
            headlines,
            sets,
            rows,
            stems=stems,
            reasons={
                path: cell["reason"] for path, cell in entries.items() if cell["value"] is None
            },
        )

    if by not in columns.groups:
        several = systems_of(columns.groups, len(columns))
        by = head.get("kept_apart_by") or (SYSTEM if several else None)
    if by is None:
        only = next(iter(columns.groups.get(SYSTEM, ())), None)
        yield part(SYSTEM, only, list(range(len(columns))), report.measures)
        return
    groups = with_unlabelled(columns.groups[by], len(columns))
    for value in sorted(groups, key=natural_key):
        rows = groups[value]
        yield part(by, value, rows, summarise_measures(columns, rows, report.measured_paths))


def _of_corpora(run: str, table: Mapping[str, Any]) -> Iterator[Part]:
    declared = {path: Measure.from_data(path, data) for path, data in table["measures"].items()}
    signatures = {path.partition(".")[0]: str(table["signature"]) for path in declared}
    headlines = [path for path, measure in declared.items() if measure.headline]
    for system in sorted(table["systems"], key=natural_key):
        summaries = {path: _summary(entry) for path, entry in table["systems"][system].items()}
        yield Part(
            run, system, len(table["systems"]) > 1, summaries, declared, signatures, headlines
        )


def _of_listening(run: str, data: Mapping[str, Any]) -> Iterator[Part]:
    unit, ratings = str(data["scale"]["unit"]), data[RATINGS]
    declared = {
        f"{RATINGS}.{criterion}": Measure(
            criterion,
            "the listeners' mean rating",
            unit=unit,
            direction="higher",
            title=criterion.replace("_", " ").capitalize(),
        )
        for criterion in ratings
    }
    signatures = {RATINGS: f"{RATINGS}|recipe:{data['method']}|study:{data.get('study_id')}"}
    sample = (
        f"ratings by {counted(data['raters'], 'rater')}"
        if type(data.get("raters")) is int
        else "ratings"
    )
    for system in sorted({name for means in ratings.values() for name in means}, key=natural_key):
        summaries = {
            f"{RATINGS}.{c}": _summary(means[system])
            for c, means in ratings.items()
            if system in means
        }
        winners = {
            f"{RATINGS}.{criterion}": {
                pair["other"] if pair["system"] == system else pair["system"]: pair["winner"]
                for pair in pairs
                if system in (pair["system"], pair["other"]) and pair["p_adjusted"] is not None
            }
            for criterion, pairs in data.get("differences", {}).items()
        }
        shared = summaries, declared, signatures, list(declared)
        # Release 1.1.0 did not list the signals that are no systems under test.
        competes = system not in data.get(
            "controls", CONTROLS if data["method"] == "mushra" else ()
        )
        yield Part(run, system, True, *shared, winners=winners, sample=sample, competes=competes)


def parts_of(name: str, run: Run, by: str | None) -> list[Part]:
    """Return a part per report, per value of the label `by`, or per system that it compares."""
    if isinstance(run, Report):
        return list(_of_cases(name, run, by))
    data = run.data if isinstance(run, Document) else stored_data(run)
    file = name if isinstance(run, Document) else report_file(run)
    is_listening = isinstance(data, dict) and data.get("kind") == "listening"
    if is_listening and RATINGS not in data:
        raise InputError(f'has no "{RATINGS}"; run analyze-listening-study again', file)
    if is_listening or (isinstance(data, dict) and "tabulation" in data):
        try:
            return list(
                _of_listening(name, data) if is_listening else _of_corpora(name, data["tabulation"])
            )
        except (KeyError, TypeError, AttributeError, ValueError):
            raise InputError("is a damaged report; run its command again", file) from None
    if isinstance(run, Document):
        raise UsageError(f"{quoted(name)} is a {run.title}, which has no systems to tabulate")
    return list(_of_cases(name, report_from(data, report_file(run)), by))
