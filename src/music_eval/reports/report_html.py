"""report.html: a light record of every case, and heavy detail for those that need it most."""

from __future__ import annotations

import base64
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from music_eval.core.evidence import flatten
from music_eval.core.files import relative_path
from music_eval.reports import overview
from music_eval.reports.duration_plots import duration_sections
from music_eval.reports.excerpts import Excerpts, playable_files
from music_eval.reports.html import embedded_json, render
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import DataTable, Section

_DRAWING_BYTES = 10 << 20
_VALUE_BYTES = 6 << 20
_MOST_COLUMN_VALUES = 1_500_000
_MOST_TABLE_ROWS = 40
_PROMPT_CHARACTERS = 200
_CASES_WITHOUT_SCRIPT = 200


class _Page:
    """The data behind the page. `details` must be consumed before `index`, which counts them."""

    def __init__(self, report: ReportRecord, folder: Path, embed_audio: bool) -> None:
        self.report, self.folder = report, folder
        self.excerpts = Excerpts() if embed_audio else None
        self.drawn = self.detailed = 0
        self._folder_links: dict[str, str] = {}

    def _links(self, row: int) -> dict[str, str]:
        case = self.report.cases[row] if self.report.cases else None
        links = {}
        for name in playable_files(case) if case else ():
            if case and (path := case.path(name)):
                folder, file = os.path.split(path)
                links[name] = self._folder_link(folder) + quote(os.fsencode(file))
        return links

    def _folder_link(self, folder: str) -> str:
        if folder not in self._folder_links:
            way = relative_path(os.path.join(folder, "_"), self.folder).removesuffix("_")
            self._folder_links[folder] = "./" + quote(os.fsencode(way))
        return self._folder_links[folder]

    def _detail(self, row: int) -> dict[str, Any]:
        result = self.report.results[row]
        values = {**flatten(result["metrics"]), **dict.fromkeys(result["missing"])}
        long = {p for p, v in values.items() if isinstance(v, list) and len(v) > _MOST_TABLE_ROWS}
        return {
            "prompt": result["prompt"],
            "findings": [*result["findings"], *result.get("notices", ())],
            "missing": result["missing"],
            "dropouts": result.get("dropouts", [])[:_MOST_TABLE_ROWS],
            "values": {p: v[:_MOST_TABLE_ROWS] if p in long else v for p, v in values.items()},
            "cut": {path: len(values[path]) - _MOST_TABLE_ROWS for path in sorted(long)},
            "links": self._links(row),
            "views": [],
        }

    def details(self) -> Iterator[tuple[int, str]]:
        """Yield each case's detail as JSON, failures first, until the budgets are spent."""
        report, size = self.report, 0
        for row in overview.rows_failures_first(report):
            if size > _DRAWING_BYTES + _VALUE_BYTES:
                return
            detail = self._detail(row)
            if report.views is not None and size <= _DRAWING_BYTES:
                detail["views"] = report.views[row]
                self.drawn += 1
            elif report.views is not None:
                detail["views_left_out"] = True
            text = embedded_json(detail)
            size += len(text)
            if self.excerpts and report.cases:
                found = self.excerpts.around(report.cases[row], detail["findings"])
                text = embedded_json({**detail, "excerpts": found}) if found else text
            self.detailed += 1
            yield row, text

    def _note(self, columns_left_out: int) -> str:
        total = len(self.report.results)
        notes = []
        if self.detailed < total or (self.report.views is not None and self.drawn < total):
            notes.append(
                f"To stay light, this page has drawings for {self.drawn} and values for "
                f"{self.detailed} case(s), failures first; report.json has every value."
            )
        if columns_left_out:
            notes.append(f"{columns_left_out} measure(s) cannot be sorted or plotted here.")
        if self.excerpts and self.excerpts.left_out:
            notes.append(f"{self.excerpts.left_out} excerpt(s) did not fit the size budget.")
        return " ".join(notes)

    def index(self) -> dict[str, Any]:
        """Return what the list, the filters and the distributions need."""
        report, columns = self.report, self.report.columns
        paths = list(dict.fromkeys([*report.headline_paths, *report.measured_paths]))
        kept = paths[: max(1, _MOST_COLUMN_VALUES // max(1, len(columns)))]
        prompts = (prompt[:_PROMPT_CHARACTERS] for prompt in columns.prompts)
        return {
            "cases": list(
                zip(columns.ids, columns.statuses, prompts, columns.finding_codes, strict=True)
            ),
            "groups": [
                (name, sorted(rows.items())) for name, rows in sorted(columns.groups.items())
            ],
            "columns": {
                path: base64.b64encode(
                    columns.values(path).clip(-3e38, 3e38).astype("<f4").tobytes()
                ).decode()
                for path in kept
            },
            "declarations": {path: item.to_data() for path, item in report.declarations.items()},
            "note": self._note(len(paths) - len(kept)),
        }


def report_html(report: ReportRecord, folder: Path, *, embed_audio: bool = False) -> Iterator[str]:
    """Yield the page of an `evaluate` report that will be saved in `folder`."""
    columns = report.columns
    first_cases = [
        [columns.ids[row], columns.statuses[row], ", ".join(columns.finding_codes[row])]
        for row in overview.rows_failures_first(report)[:_CASES_WITHOUT_SCRIPT]
    ]
    gates = [Section("Gates", [overview.gate_table(report.gates)])] if report.gates else []
    signatures = [[entry["signature"]] for entry in report.head["metrics"].values()]
    last_sections = [
        *overview.measure_sections(report, "Headline measures", report.headline_paths),
        *duration_sections(report),
        *(Section(f"By {name}", [overview.group_table(report, name)]) for name in report.groups),
        *overview.measure_sections(report, "All measures", report.measured_paths, collapsed=True),
        Section(
            "Signatures and provenance",
            [DataTable(["Metric and settings"], signatures), *overview.provenance_tables(report)],
            collapsed=True,
        ),
    ]
    return render(
        "report.html",
        title=report.title,
        lead=overview.summary_line(report),
        passed=report.passed,
        first_sections=[*gates, *overview.run_sections(report), *report.sections],
        last_sections=last_sections,
        first_cases=DataTable(["Case", "Status", "Findings"], first_cases),
        page=_Page(report, folder, embed_audio),
    )
