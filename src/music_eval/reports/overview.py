"""The tables and sentences of an `evaluate` report that all its writers share."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from music_eval.core.gates import SYSTEM
from music_eval.core.measure import Measure
from music_eval.core.wording import counted
from music_eval.reports.default_columns import case_paths, group_paths
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import (
    CellValue,
    DataTable,
    Section,
    format_interval,
    measure_name,
    rounded,
)
from music_eval.reports.shapes import GateVerdict, MeasureSummary, SkippedFile

# What a page calls a case that passes only because no gate applies to it.
UNJUDGED = "measured"
_FILES = "file(s)"  # the docs promise scripts this line of counts, to the letter
_MOST_GROUP_MEASURES = 6
_SIGNED = re.compile("delta|change|difference|lag|offset|drift|slope|shift|bias|cents|semitones")


def _figure(summary: Mapping[str, object], key: str) -> float | None:
    value = summary.get(key)
    return value if isinstance(value, int | float) else None


def summary_line(report: ReportRecord) -> str:
    """Return the run in one line. For files it never changes, as scripts read it."""
    counts = report.summary
    passed = UNJUDGED if report.noun and not any(report.survey.judged) else "passed"
    total = counts["total"]
    cases = counted(total, report.noun) if report.noun else f"{total} {_FILES}"
    warned = (
        counted(counts["warnings"], "warning") if report.noun else f"{counts['warnings']} warnings"
    )
    return f"evaluated {cases}: {counts['passed']} {passed}, {warned}, {counts['failed']} failed"


def status_word(report: ReportRecord, row: int) -> str:
    """Return a case's status for a reader, to whom "pass" would say that it is right."""
    status = report.columns.statuses[row]
    return UNJUDGED if status == "pass" and not report.survey.judged[row] else status


def is_never_negative(measure: Measure, least: float | None) -> bool:
    """Return whether a measure is a count, a share, a magnitude or an amount of some fault."""
    is_count = measure.type in (int, bool) and not measure.unit
    is_level = measure.unit.startswith(("dB", "LUFS"))
    is_magnitude = measure.unit and not _SIGNED.search(measure.path)
    is_amount = not is_level and (measure.direction == "lower" or bool(is_magnitude))
    return least is not None and least >= 0 and (is_count or is_amount)


def shown_interval(measure: Measure, summary: MeasureSummary) -> Sequence[float] | None:
    """Return a mean's interval, cut at 0 where the measure cannot be negative."""
    interval = summary["ci95"]
    if interval and is_never_negative(measure, summary["min"]):
        return max(interval[0], 0.0), interval[1]
    return interval


def gate_name(entry: GateVerdict) -> str:
    """Return a run gate with the label value that it was judged for."""
    if not (group := entry.get("group")):
        return str(entry["gate"])
    label, value = group["label"], group["value"]
    if label.startswith(f"{SYSTEM}, ") and ", " in value:  # one system's cases with a label value
        system, value = value.split(", ", 1)
        label = f"{SYSTEM}={system}, {label.removeprefix(f'{SYSTEM}, ')}"
    return f"{entry['gate']} for {label}={value}"


def gate_table(gates: Sequence[GateVerdict]) -> DataTable:
    """Return run gates, failures first."""
    ordered = sorted(gates, key=lambda entry: bool(entry["passed"]))
    rows = [[gate_name(g), "pass" if g["passed"] else "FAIL", g["message"]] for g in ordered]
    return DataTable(["Gate", "Outcome", "Detail"], rows)


def gate_sections(gates: Sequence[GateVerdict]) -> list[Section]:
    """Return the section of all gates, if there are any."""
    held = sum(gate["passed"] for gate in gates)
    return [Section(f"Gates ({held} of {len(gates)} hold)", [gate_table(gates)])] if gates else []


def set_entries(report: ReportRecord) -> Iterator[tuple[str, str, Mapping[str, Any]]]:
    """Yield (path, scope, entry) for each measure of a whole set: the run's, then its groups'.

    With several systems, the scopes that have no value because they mix them are left out.
    """
    head: Any = report.head
    for path, whole in head.get("set_measures", {}).items():
        scopes = [("all", whole)]
        for label, values in head["groups"].items():
            spellings = head.get("label_spellings", {}).get(label, {})
            scopes += [
                (f"{label}={spellings.get(value, value)}", group["set_measures"][path])
                for value, group in values.items()
                if path in group.get("set_measures", ())
            ]
        of_systems = {
            summary.get("reason") for scope, summary in scopes if scope.startswith(f"{SYSTEM}=")
        }
        is_mixed = whole["value"] is None and of_systems and whole["reason"] not in of_systems
        for scope, entry in scopes:
            if not is_mixed or entry.get("reason") != whole["reason"]:
                yield path, scope, entry


def set_sections(report: ReportRecord) -> list[Section]:
    """Return the table of measures of a whole set, if any ran."""
    rows: list[list[CellValue]] = [
        [
            measure_name(path, report.declarations[path]),
            scope,
            rounded(entry["value"], entry["ci95"]),
            format_interval(entry["ci95"]),
            report.declarations[path].unit,
            entry["n"],
            entry.get("reason") or (f"{entry['missing']} missing" if entry["missing"] else ""),
        ]
        for path, scope, entry in set_entries(report)
    ]
    table = DataTable(["Measure", "Cases", "Value", "95 % interval", "Unit", "n", "Remark"], rows)
    return [Section("Measures of the whole set", [table])] if rows else []


def skipped_sections(skipped: Sequence[SkippedFile]) -> list[Section]:
    """Return the section that lists skipped files, if there are any."""
    table = DataTable(["Path", "Why it was skipped"], [[f["path"], f["reason"]] for f in skipped])
    title = f"Skipped files and folders ({len(skipped)})"
    return [Section(title, [table], collapsed=True)] if skipped else []


def _mean_cells(report: ReportRecord, path: str) -> list[CellValue]:
    measure, summary = report.declarations[path], report.head["measures"][path]
    interval = shown_interval(measure, summary)
    name = measure_name(path, measure)
    return [name, rounded(summary["mean"], interval), format_interval(interval), measure.unit]


def glance_table(report: ReportRecord, most: int) -> DataTable:
    """Return the means of the first few default columns."""
    known = [path for path in case_paths(report) if path in report.head["measures"]]
    rows = [_mean_cells(report, path) for path in known[:most]]
    return DataTable(["Measure", "Mean", "95 % interval", "Unit"], rows)


def _measure_table(report: ReportRecord, paths: Sequence[str]) -> DataTable:
    """Return the run's summary of these measures."""
    measures = report.measures
    keys = ["min", "median", "max"]
    if any("pooled" in measures[path] for path in paths):
        keys.append("pooled")
    rows = [
        [
            *_mean_cells(report, path),
            *(rounded(_figure(measures[path], key), None) for key in keys),
            measures[path]["n"],
            measures[path]["missing"],
        ]
        for path in paths
    ]
    heads = ["Measure", "Mean", "95 % interval", "Unit", *map(str.title, keys), "n", "Missing"]
    return DataTable(heads, rows)


def measure_sections(
    report: ReportRecord, title: str, paths: Sequence[str], *, collapsed: bool = False
) -> list[Section]:
    """Return the summary of these measures over the run; nothing if it has no such summary."""
    known = [path for path in paths if path in report.head["measures"]]
    return [Section(title, [_measure_table(report, known)], collapsed)] if known else []


def short_names(paths: Sequence[str]) -> list[str]:
    """Return for each path its shortest ending that no other of them shares."""

    def endings(path: str) -> list[str]:
        parts = path.split(".")
        return [".".join(parts[start:]) for start in reversed(range(len(parts)))]

    counts = Counter(ending for path in paths for ending in endings(path))
    return [next((end for end in endings(path) if counts[end] == 1), path) for path in paths]


def distinct_titles(measures: Mapping[str, Measure]) -> dict[str, str]:
    """Return path → its measure's title if no other has that too, and else a short name."""
    counts = Counter(measure.title for measure in measures.values() if measure.title)
    return {
        path: measure.title if counts[measure.title] == 1 else short
        for (path, measure), short in zip(measures.items(), short_names([*measures]), strict=True)
    }


def column_titles(report: ReportRecord, paths: Sequence[str]) -> list[str]:
    """Return a heading for each measure. A title gains its unit, which a path already tells."""
    measures = {path: report.declarations[path] for path in paths}
    titles = distinct_titles(measures).values()
    return [
        f"{title} ({measure.unit})" if measure.unit and title == measure.title else title
        for title, measure in zip(titles, measures.values(), strict=True)
    ]


def _group_table(report: ReportRecord, dimension: str) -> DataTable:
    """Return one label's values with their counts and headline means."""
    members = report.columns.groups.get(dimension, {}).values()
    paths = (group_paths(report, members) or case_paths(report))[:_MOST_GROUP_MEASURES]
    rows = []
    for value, group in report.groups[dimension].items():
        summaries = [group["measures"].get(path) for path in paths]
        counts = [_figure(group, key) for key in ("total", "passed", "warnings", "failed")]
        means = [rounded(cell["mean"], cell["ci95"]) if cell else None for cell in summaries]
        rows.append([value, *counts, *means])
    passed = "Passed" if any(report.survey.judged) else UNJUDGED.capitalize()
    columns = [dimension, "Cases", passed, "Warnings", "Failed", *column_titles(report, paths)]
    labelled = {row for rows in members for row in rows}
    caption = "Measures are means."
    if unlabelled := len(report.columns) - len(labelled):
        caption += f" This leaves out {counted(unlabelled, report.case_noun)} with no {dimension}."
    return DataTable(columns, rows, caption)


def group_sections(report: ReportRecord) -> list[Section]:
    """Return a section for each label."""
    return [Section(f"By {name}", [_group_table(report, name)]) for name in report.groups]


def provenance_section(report: ReportRecord) -> Section:
    """Return the metrics' signatures, and the checkpoints, licences and packages behind them."""
    metrics = report.head["metrics"]
    signatures = [[entry["signature"]] for entry in metrics.values()]
    facts = [
        [name, key, str(value)]
        for name, entry in metrics.items()
        for key, value in entry["provenance"].items()
    ]
    tables = [DataTable(["Metric and settings"], signatures)]
    if facts:
        tables.append(DataTable(["Metric", "Fact", "Value"], facts))
    return Section("Signatures and provenance", tables, collapsed=True)
