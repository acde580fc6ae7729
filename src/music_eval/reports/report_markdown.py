"""report.md: an `evaluate` report for a pull request. The verdict shows, and the rest is folded."""

from __future__ import annotations

import math
from dataclasses import replace

from music_eval.core.wording import counted
from music_eval.reports import overview
from music_eval.reports.default_columns import case_paths
from music_eval.reports.duration_plots import duration_sections
from music_eval.reports.markdown import COMMENT_BYTES, MarkdownPage, escape, table_head, table_row
from music_eval.reports.ranking import failures_first
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import CellValue, DataTable, Section
from music_eval.reports.shapes import CaseResult
from music_eval.reports.survey import all_findings
from music_eval.reports.system_table import system_sections
from music_eval.reports.verdict import run_verdict

_MOST_CASE_MEASURES = 6
_MOST_UNFOLDED_MEASURES = 6
_MOST_FINDINGS_PER_CASE = 20


def _findings(result: CaseResult) -> str:
    findings = [found for found in all_findings(result) if found["severity"] != "notice"]
    lines = [
        f"- **{found['severity']} · {escape(found['source'])}:{escape(found['code'])}:** "
        + escape(found["message"])
        for found in findings[:_MOST_FINDINGS_PER_CASE]
    ]
    if len(findings) > len(lines):
        lines.append(f"- and {len(findings) - len(lines)} more")
    return "\n".join([f"### {escape(result['id'])}", "", *lines, "", ""])


def _add_findings(page: MarkdownPage, report: ReportRecord, order: list[int]) -> None:
    for title, status, share in (("Failures", "fail", 0.6), ("Warnings", "warning", 0.3)):
        rows = [row for row in order if report.columns.statuses[row] == status]
        if rows:
            with page.fold(f"{title} ({counted(len(rows), report.case_noun)})"):
                texts = (_findings(report.results[row]) for row in rows)
                page.add_items(texts, len(rows), report.case_noun, share=share)


def _notice_sections(report: ReportRecord) -> list[Section]:
    """Return the notices by kind, each with its first case."""
    rows: list[list[CellValue]] = [
        [kind.name, kind.cases, ": ".join(kind.examples[0])]
        for kind in report.survey.kinds
        if kind.severity == "notice"
    ]
    return [Section("Notices", [DataTable(["Notice", "Cases", "Example"], rows)])] if rows else []


def _add_cases(page: MarkdownPage, report: ReportRecord, order: list[int]) -> None:
    paths = case_paths(report)[:_MOST_CASE_MEASURES]
    columns = report.columns
    shown = [(columns.values(path), bool if path in columns.booleans else float) for path in paths]

    def cells(row: int) -> list[CellValue]:
        figures = (None if math.isnan(values[row]) else kind(values[row]) for values, kind in shown)
        return [columns.ids[row], overview.status_word(report, row), *figures]

    names = overview.column_titles(report, paths)
    head = table_head(["Case", "Status", *names], [["", "", *[0] * len(paths)]])
    with page.fold(f"Cases ({len(order):,})"):
        rows = (table_row(cells(row)) for row in order)
        page.add_items(rows, len(order), report.case_noun, head=head, share=0.8)


def report_markdown(report: ReportRecord, budget_bytes: int = COMMENT_BYTES) -> str:
    """Return the report within `budget_bytes`, counting whatever was left out."""
    page = MarkdownPage(budget_bytes)
    page.add(f"# {escape(report.title)}")
    page.add_verdict(run_verdict(report))
    # A workflow's first section is its result; a plain run shows its first measures instead.
    opening = [*system_sections(report), *report.sections[:1]]
    for section in opening:
        page.add_section(section)
    if not opening and (glance := overview.glance_table(report, _MOST_UNFOLDED_MEASURES)).rows:
        page.add_table(glance)
    order = failures_first(report)
    for section in overview.gate_sections(report.gates):
        page.add_section(replace(section, collapsed=True), share=0.25)
    _add_findings(page, report, order)
    by_label = [block for section in overview.group_sections(report) for block in section.blocks]
    for section in (
        *_notice_sections(report),
        *overview.skipped_sections(report.head["skipped"]),
        *report.sections[1:],
        *overview.set_sections(report),
        *duration_sections(report)[:1],
        *overview.measure_sections(report, "Measures", report.headline_paths),
        Section(f"By {', '.join(report.groups)}", by_label),
    ):
        page.add_section(replace(section, collapsed=True))
    _add_cases(page, report, order)
    page.add_section(overview.provenance_section(report))
    return page.text()
