"""The tables and sentences of an `evaluate` report that all its writers share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import DataTable, Notice, Section, format_interval
from music_eval.reports.shapes import GateVerdict, SkippedFile

_STATUS_ORDER = {"fail": 0, "warning": 1, "pass": 2}
_MOST_GROUP_MEASURES = 8


def _figure(summary: Mapping[str, object], key: str) -> float | None:
    value = summary.get(key)
    return value if isinstance(value, int | float) else None


def summary_line(report: ReportRecord) -> str:
    """Return the run in one line."""
    counts = report.summary
    return (
        f"evaluated {counts['total']} file(s): {counts['passed']} passed, "
        f"{counts['warnings']} warnings, {counts['failed']} failed"
    )


def rows_failures_first(report: ReportRecord) -> list[int]:
    """Return the positions of failing cases, then warning ones, then the rest."""
    statuses = report.columns.statuses
    return sorted(range(len(statuses)), key=lambda row: _STATUS_ORDER[statuses[row]])


def gate_name(entry: GateVerdict) -> str:
    """Return a run gate with the label value that it was judged for."""
    group = entry.get("group")
    return f"{entry['gate']} for {group['label']}={group['value']}" if group else str(entry["gate"])


def gate_table(gates: Sequence[GateVerdict]) -> DataTable:
    """Return run gates, failures first."""
    ordered = sorted(gates, key=lambda entry: bool(entry["passed"]))
    rows = [[gate_name(g), "pass" if g["passed"] else "FAIL", g["message"]] for g in ordered]
    return DataTable(["Gate", "Outcome", "Detail"], rows)


def run_sections(report: ReportRecord) -> list[Section]:
    """Return skipped files, and findings about the whole run that no other section tells."""
    told = {b.text for section in report.sections for b in section.blocks if isinstance(b, Notice)}
    found = [
        Notice(f["message"], f["severity"]) for f in report.findings if f["message"] not in told
    ]
    sections = [Section("About the whole run", found)] if found else []
    return sections + skipped_sections(report.head["skipped"])


def skipped_sections(skipped: Sequence[SkippedFile]) -> list[Section]:
    """Return the section that lists skipped files, if there are any."""
    table = DataTable(["File", "Why it was skipped"], [[f["path"], f["reason"]] for f in skipped])
    return [Section(f"Skipped files ({len(skipped)})", [table], collapsed=True)] if skipped else []


def _measure_table(report: ReportRecord, paths: Sequence[str]) -> DataTable:
    """Return the run's summary of these measures."""
    measures = report.measures
    keys = [
        "min",
        "median",
        "max",
        *(["pooled"] if any("pooled" in measures[p] for p in paths) else []),
    ]
    rows = [
        [
            path,
            report.declarations[path].unit,
            *(_figure(measures[path], key) for key in ("n", "missing", "mean")),
            format_interval(measures[path]["ci95"]),
            *(_figure(measures[path], key) for key in keys),
        ]
        for path in paths
    ]
    return DataTable(
        ["Measure", "Unit", "n", "Missing", "Mean", "95 % interval", *map(str.title, keys)], rows
    )


def measure_sections(
    report: ReportRecord, title: str, paths: Sequence[str], *, collapsed: bool = False
) -> list[Section]:
    """Return the summary of these measures over the run; nothing if it has no such summary."""
    known = [path for path in paths if path in report.head["measures"]]
    return [Section(title, [_measure_table(report, known)], collapsed)] if known else []


def short_names(paths: Sequence[str]) -> list[str]:
    """Return for each path its shortest ending that no other of them shares."""
    names = []
    for path in paths:
        parts = path.split(".")
        endings = (".".join(parts[start:]) for start in reversed(range(len(parts))))
        names.append(
            next((e for e in endings if sum(f".{p}".endswith(f".{e}") for p in paths) == 1), path)
        )
    return names


def group_table(report: ReportRecord, dimension: str) -> DataTable:
    """Return one label's values with their counts and headline means."""
    paths = report.headline_paths[:_MOST_GROUP_MEASURES]
    rows = [
        [
            value,
            *(_figure(group, key) for key in ("total", "passed", "warnings", "failed")),
            *(_figure(group["measures"].get(path, {}), "mean") for path in paths),
        ]
        for value, group in report.groups[dimension].items()
    ]
    columns = [dimension, "Cases", "Passed", "Warnings", "Failed", *short_names(paths)]
    return DataTable(columns, rows, "Measures are means.")


def provenance_tables(report: ReportRecord) -> list[DataTable]:
    """Return the checkpoints, licences and packages behind the metrics, if any are stated."""
    rows = [
        [name, key, str(value)]
        for name, entry in report.head["metrics"].items()
        for key, value in entry["provenance"].items()
    ]
    return [DataTable(["Metric", "Fact", "Value"], rows)] if rows else []
