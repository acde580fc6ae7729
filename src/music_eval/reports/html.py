"""Standalone HTML pages from the templates beside this file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from music_eval.core.extras import is_installed
from music_eval.reports import overview
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import DataTable, Section, format_cell


def can_write_html() -> bool:
    """Return whether jinja2, which the base install brings, is there."""
    return is_installed("jinja2")


def _render(template: str, **context: Any) -> Iterator[str]:
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["cell"] = format_cell
    return environment.get_template(template).generate(**context)


def document_html(title: str, lead: str, sections: Sequence[Section]) -> Iterator[str]:
    """Yield the page of a workflow's report."""
    return _render("document.html", title=title, lead=lead, sections=sections)


def report_html(
    report: ReportRecord, folder: Path | None, *, embed_audio: bool = False
) -> Iterator[str]:
    """Yield the page of an `evaluate` report that will be saved in `folder`."""
    results = (report.results[row] for row in overview.rows_failures_first(report))
    cases = [
        [
            r["id"],
            r["status"],
            "; ".join(f"{f['source']}:{f['code']}: {f['message']}" for f in r["findings"]),
        ]
        for r in results
    ]
    sections = [
        *([Section("Gates", [overview.gate_table(report.gates)])] if report.gates else []),
        Section("Cases", [DataTable(["Case", "Status", "Findings"], cases)]),
        *report.sections,
        Section("Measures", [overview.measure_table(report, list(report.measures))]),
        *(Section(f"By {name}", [overview.group_table(report, name)]) for name in report.groups),
    ]
    return document_html(report.title, overview.summary_line(report), sections)


def notebook_html(title: str, lead: str, sections: Sequence[Section]) -> str | None:
    """Return sections as HTML to show inline in a notebook; None without jinja2."""
    return "".join(document_html(title, lead, sections)) if can_write_html() else None
