"""report.md: an `evaluate` report for a pull request, failures first."""

from __future__ import annotations

from collections import Counter

from music_eval.core.evidence import flatten
from music_eval.reports import overview
from music_eval.reports.duration_plots import duration_sections
from music_eval.reports.markdown import COMMENT_BYTES, MarkdownPage, escape, table_head, table_row
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import CellValue, DataTable, Section
from music_eval.reports.shapes import CaseResult

_MOST_CASE_MEASURES = 6
_MOST_FINDINGS_PER_CASE = 20


def _findings(result: CaseResult) -> str:
    findings = sorted(result["findings"], key=lambda found: found["severity"] != "failure")
    lines = [
        f"- **{found['severity']} · {escape(found['source'])}:{escape(found['code'])}:** "
        + escape(found["message"])
        for found in findings[:_MOST_FINDINGS_PER_CASE]
    ]
    if len(findings) > len(lines):
        lines.append(f"- and {len(findings) - len(lines)} more")
    return "\n".join([f"### {escape(result['id'])}", "", *lines, "", ""])


def notice_sections(report: ReportRecord) -> list[Section]:
    """Return the notices by kind, each with its first case."""
    counts: Counter[str] = Counter()
    examples: dict[str, str] = {}
    for result in report.results:
        for found in result.get("notices", ()):
            counts[kind := f"{found['source']}:{found['code']}"] += 1
            examples.setdefault(kind, f"{result['id']}: {found['message']}")
    rows: list[list[CellValue]] = [[k, count, examples[k]] for k, count in counts.most_common()]
    table = DataTable(["Notice", "Count", "Example"], rows)
    return [Section("Notices", [table], collapsed=True)] if rows else []


def _add_cases(page: MarkdownPage, report: ReportRecord, order: list[int]) -> None:
    paths = report.headline_paths[:_MOST_CASE_MEASURES]

    def cells(row: int) -> list[CellValue]:
        result = report.results[row]
        values = flatten(result["metrics"])
        return [result["id"], result["status"], *(values.get(path) for path in paths)]

    page.add("## Cases")
    head = table_head(
        ["Case", "Status", *overview.short_names(paths)], [["", "", *[0] * len(paths)]]
    )
    page.add_items(
        (table_row(cells(row)) for row in order), len(order), "case(s)", head=head, share=0.8
    )


def report_markdown(report: ReportRecord, budget_bytes: int = COMMENT_BYTES) -> str:
    """Return the report within `budget_bytes`, counting whatever was left out."""
    page = MarkdownPage(budget_bytes)
    page.add(f"# {escape(report.title)}")
    page.add(f"**{'Passed' if report.passed else 'Failed'}:** {overview.summary_line(report)}.")
    if report.gates:
        page.add("## Gates")
        page.add_table(overview.gate_table(report.gates), share=0.25)
    order = overview.rows_failures_first(report)
    for title, status, share in (("Failures", "fail", 0.6), ("Warnings", "warning", 0.3)):
        rows = [row for row in order if report.columns.statuses[row] == status]
        if rows:
            page.add(f"## {title}")
            page.add_items(
                (_findings(report.results[row]) for row in rows), len(rows), "case(s)", share=share
            )
    for section in (
        *overview.run_sections(report),
        *notice_sections(report),
        *report.sections,
        *duration_sections(report)[:1],
    ):
        page.add_section(section)
    for section in overview.measure_sections(report, "Measures", report.headline_paths):
        page.add_section(section)
    for dimension in report.groups:
        page.add_section(Section(f"By {dimension}", [overview.group_table(report, dimension)]))
    _add_cases(page, report, order)
    signatures = [[entry["signature"]] for entry in report.head["metrics"].values()]
    tables = [DataTable(["Metric and settings"], signatures), *overview.provenance_tables(report)]
    page.add_section(Section("Signatures and provenance", tables, collapsed=True))
    return page.text()
