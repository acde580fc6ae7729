"""report.html: a light record of every case, and heavy detail for those that need it most."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from music_eval.core.evidence import flatten
from music_eval.core.views import ViewData
from music_eval.core.wording import counted
from music_eval.reports import overview
from music_eval.reports.case_index import FIRST_COLUMNS, CaseIndex
from music_eval.reports.default_columns import case_paths, varies
from music_eval.reports.duration_plots import duration_sections
from music_eval.reports.excerpts import Excerpts, advice_for
from music_eval.reports.html import embedded_json, render
from music_eval.reports.moments import finding_moments, view_moments, with_listening_places
from music_eval.reports.ranking import failures_first, most_telling_first, worst_first
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import DataTable, meanings_section
from music_eval.reports.shapes import CaseResult
from music_eval.reports.sound_files import SoundFile, SoundFinder
from music_eval.reports.sound_links import SoundLinks
from music_eval.reports.survey import all_findings
from music_eval.reports.system_table import system_sections
from music_eval.reports.verdict import run_verdict

_DRAWING_BYTES = 10 << 20
_VALUE_BYTES = 6 << 20
_MOST_TABLE_ROWS = 40
_MOST_COLUMNS = 6
CASES_WITHOUT_SCRIPT = 200
_STATUSES = {
    "fail": ("fail", "bad"),
    "warning": ("warning", "warn"),
    "pass": ("pass", "good"),
    overview.UNJUDGED: (overview.UNJUDGED, "faint"),
}


def _yes_or_no_facets(report: ReportRecord) -> dict[str, dict[str, list[int]]]:
    columns = report.columns
    return {
        path: {
            word: np.flatnonzero(columns.values(path) == value).tolist()
            for word, value in (("yes", 1), ("no", 0))
        }
        for path in columns.booleans
        if varies(columns.values(path))
    }


def _first_columns(report: ReportRecord) -> list[str]:
    """Return the first default columns. A measure of one stem brings those of the others."""
    first: dict[str, None] = {}
    for path in case_paths(report):
        if len(first) < FIRST_COLUMNS:
            first.update(dict.fromkeys([path, *report.columns.instances(path)]))
    return list(first)[:_MOST_COLUMNS]


class _Page:
    """The data behind the page. `details` must be consumed before `index`, which it fills."""

    def __init__(self, report: ReportRecord, folder: Path, embed_audio: bool) -> None:
        self._report = report
        self._finder, self._links = SoundFinder(report, folder), SoundLinks(folder)
        self._excerpts = Excerpts() if embed_audio else None
        self._index = CaseIndex(len(report.results))
        self._size = self._drawn = 0
        self._has_views = False

    def _list(self, row: int, result: CaseResult, sounds: Sequence[SoundFile]) -> None:
        matters = result["status"] != "pass" or self._excerpts is not None
        places = {sound.address: self._links.place(sound, matters=matters) for sound in sounds}
        written = {address: file["path"] for address, file in result["inputs"].items()}
        files = [
            (address, written.get(address), *places.get(address, ()))
            for address in {**written, **places}
        ]
        status = overview.status_word(self._report, row)
        texts = self._report.survey.texts(result)
        self._index.add(row, result, status, all_findings(result), files, texts)

    def _detail(self, result: CaseResult, views: Sequence[ViewData]) -> dict[str, object]:
        values = {**flatten(result["metrics"]), **dict.fromkeys(result["missing"])}
        long = {p for p, v in values.items() if isinstance(v, list) and len(v) > _MOST_TABLE_ROWS}
        has_room = self._size <= _DRAWING_BYTES
        self._drawn += has_room
        self._has_views |= bool(views)
        return {
            "findings": with_listening_places(all_findings(result), views),
            "missing": result["missing"],
            "gaps": result.get("dropouts", [])[:_MOST_TABLE_ROWS],
            "values": {p: v[:_MOST_TABLE_ROWS] if p in long else v for p, v in values.items()},
            "cut": {path: len(values[path]) - _MOST_TABLE_ROWS for path in sorted(long)},
            "views": views if has_room else [],
            "views_left_out": bool(views) and not has_room,
        }

    def _cuts(
        self, result: CaseResult, views: Sequence[ViewData], sounds: Sequence[SoundFile]
    ) -> dict[str, object]:
        if (excerpts := self._excerpts) is None:
            return {}
        if not excerpts.has_room:
            excerpts.left_out += 1
            return {}
        findings = with_listening_places(all_findings(result), views)
        faults = len(result["findings"])
        moments = [
            *finding_moments(findings[:faults]),
            *view_moments(views),
            *finding_moments(findings[faults:]),
        ]
        cuts = excerpts.cut({sound: sound.open() for sound in sounds}, moments, views)
        return {sound.address: cut for sound, cut in cuts.items() if cut}

    def details(self) -> Iterator[tuple[str, str]]:
        """Yield named pieces of JSON, for the worst cases first, until the budgets are spent."""
        for sound in self._finder.in_data_sets():  # a step back in a .tar.gz unzips it anew
            self._links.place(sound, matters=True)
        for row in most_telling_first(self._report):
            result = self._report.results[row]
            has_room = self._size <= _DRAWING_BYTES + _VALUE_BYTES
            views = self._report.views[row] if has_room and self._report.views else []
            sounds = self._finder.of_case(row, result, views)
            self._list(row, result, sounds)
            if has_room:
                text = embedded_json(self._detail(result, views))
                self._size += len(text)
                yield f"case-{row}", text
            if sounds and (cuts := self._cuts(result, views, sounds)):
                yield f"excerpts-{row}", embedded_json(cuts)
        self._links.finish()

    def _notes(self) -> Iterator[str]:
        report = self._report
        if self._has_views and self._drawn < len(report.results):
            yield f"Drawings are for the worst {counted(self._drawn, report.case_noun)}."
        if self._excerpts:
            yield self._excerpts.note(report.case_noun)

    def index(self) -> dict[str, object]:
        """Return what the list, the filters and the distributions need."""
        report, columns = self._report, self._report.columns
        first = _first_columns(report)
        data = self._index.data(
            groups=columns.groups,
            facets={**report.survey.facets, **_yes_or_no_facets(report)},
            paths=list(dict.fromkeys([*first, *report.headline_paths, *report.measured_paths])),
            values=columns.values,
            declarations=report.declarations,
            notes=self._notes(),
            shown=max(FIRST_COLUMNS, len(first)),
        )
        return {
            **data,
            "noun": report.case_noun,
            "statuses": _STATUSES,
            "ranks": np.argsort(worst_first(report)).tolist(),
            "folders": self._links.folders,
            "advice": advice_for(self._excerpts),
            "has_views": self._has_views,
            "opens_first": report.summary["passed"] < report.summary["total"],
        }


def report_html(report: ReportRecord, folder: Path, *, embed_audio: bool = False) -> Iterator[str]:
    """Yield the page of an `evaluate` report that will be saved in `folder`."""
    columns = report.columns
    first_cases = [
        [columns.ids[row], overview.status_word(report, row), ", ".join(columns.finding_codes[row])]
        for row in failures_first(report)[:CASES_WITHOUT_SCRIPT]
    ]
    described = [*report.measured_paths, *(path for path, _, _ in overview.set_entries(report))]
    last_sections = [
        *overview.gate_sections(report.gates),
        *overview.measure_sections(report, "Headline measures", report.headline_paths),
        *duration_sections(report),
        *overview.group_sections(report),
        *overview.measure_sections(report, "All measures", report.measured_paths, collapsed=True),
        meanings_section({path: report.declarations[path] for path in described}),
        *overview.skipped_sections(report.head["skipped"]),
        overview.provenance_section(report),
    ]
    return render(
        "report.html",
        title=report.title,
        lead="",
        verdict=run_verdict(report),
        first_sections=[*system_sections(report), *report.sections, *overview.set_sections(report)],
        last_sections=last_sections,
        cases_title=counted(len(columns), report.case_noun),
        first_cases=DataTable(["Case", "Status", "Findings"], first_cases),
        page=_Page(report, folder, embed_audio),
    )
