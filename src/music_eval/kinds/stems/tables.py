"""Each system's figures over all songs, as data, CSV, LaTeX and report sections."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from music_eval.core.errors import quoted
from music_eval.core.evidence import Finding
from music_eval.kinds.stems.cases import REFERENCE_STEMS, STEMS
from music_eval.kinds.stems.museval_json import museval_files
from music_eval.kinds.stems.names import USUAL_STEMS, in_usual_order, left_out_of, stem_name
from music_eval.reports.csv_table import csv_text
from music_eval.reports.latex import latex_table
from music_eval.reports.record import ReportRecord
from music_eval.reports.sections import (
    Attachment,
    CellValue,
    DataTable,
    Heading,
    ReportKey,
    Section,
)


class Aggregate(TypedDict):
    """One measure of one stem over the songs of a system. `missing` songs have no value."""

    median: float | None
    mean: float | None
    songs: int
    missing: int


@dataclass(frozen=True)
class _Figure:
    """What a table shows: a measure, and how it is taken over songs."""

    measure: str
    over_songs: str
    caption: str


_MEDIANS = "in dB: the median over songs of the median over windows"
_HEADLINES = (
    _Figure("sdr_db", "median", f"SDR {_MEDIANS}, as in museval."),
    _Figure(
        "global_sdr_db",
        "mean",
        "Whole-song SDR in dB: the mean over songs, as in the Music Demixing challenges.",
    ),
)
_DETAILS = (
    *(_Figure(f"{n.lower()}_db", "median", f"{n} {_MEDIANS}.") for n in ("SIR", "SAR", "ISR")),
    _Figure("si_sdr_db", "mean", "SI-SDR in dB: the mean over songs."),
    _Figure("si_sdr_improvement_db", "mean", "SI-SDR improvement in dB: the mean over songs."),
)
_INCOMPLETE = " † leaves out songs that could not be scored."


class Systems:
    """A report's cases by system.

    Attributes
    ----------
    aggregates : system → stem → measure → its `Aggregate`
    """

    def __init__(self, report: ReportRecord, rows: Mapping[str, Sequence[int]]) -> None:
        found = [path.split(".")[1:] for path in report.measured_paths]
        paths = [(stem, name) for stem, name in found if name != "windows_left_out"]
        self.stems = in_usual_order(stem for stem, _ in paths)
        self.aggregates: dict[str, dict[str, dict[str, Aggregate]]] = {}
        for system, own in rows.items():
            self.aggregates[system] = {stem: {} for stem in self.stems}
            for stem, name in paths:
                values = report.columns.values(f"separation.{stem}.{name}")[list(own)]
                missing = report.columns.missing(f"separation.{stem}.{name}")[list(own)]
                known = values[~np.isnan(values)]
                if len(known) or missing.any():
                    self.aggregates[system][stem][name] = {
                        "median": float(np.median(known)) if len(known) else None,
                        "mean": float(known.mean()) if len(known) else None,
                        "songs": len(known),
                        "missing": int(missing.sum()),
                    }

    def _row(self, system: str, figure: _Figure, averaged: Sequence[str]) -> list[CellValue]:
        def cell(stems: Sequence[str]) -> str | None:
            found = [self.aggregates[system][stem].get(figure.measure) for stem in stems]
            values = [own and own.get(figure.over_songs) for own in found]
            numbers = [value for value in values if isinstance(value, float)]
            if len(numbers) < len(stems):
                return None
            text = f"{np.mean(numbers):.2f}".replace("-", "−")
            return text + "†" if any(own and own["missing"] for own in found) else text

        average = [cell(averaged)] if len(averaged) > 1 else []
        return [system, *(cell([stem]) for stem in self.stems), *average]

    def tables(self, figures: Sequence[_Figure]) -> list[DataTable]:
        # Published averages leave out a sum of other stems, such as the accompaniment.
        averaged = [stem for stem in self.stems if not left_out_of(stem)]
        average = [f"mean of {len(averaged)} stems"] if len(averaged) > 1 else []
        tables = []
        for figure in figures:
            rows = [self._row(system, figure, averaged) for system in self.aggregates]
            cells = "".join(str(cell) for row in rows for cell in row[1:] if cell)
            if cells:
                caption = figure.caption + (_INCOMPLETE if "†" in cells else "")
                tables.append(DataTable(["System", *self.stems, *average], rows, caption))
        return tables

    def latex(self) -> str:
        return "\n".join(
            latex_table(table, alignment="l" + "r" * (len(table.columns) - 1))
            for table in self.tables(_HEADLINES)
        )

    def csv(self) -> str:
        columns = ["system", "stem", "measure", "median", "mean", "songs", "missing"]
        rows: list[list[CellValue]] = [
            [system, stem, name, own["median"], own["mean"], own["songs"], own["missing"]]
            for system, stems in self.aggregates.items()
            for stem, measures in stems.items()
            for name, own in measures.items()
        ]
        return csv_text(DataTable(columns, rows))


@dataclass(frozen=True)
class Wanted:
    """What `score_separation` asks of the tables: its systems in order, and museval's files."""

    systems: Sequence[str]
    museval_json: bool


def _absent_stems(report: ReportRecord) -> Iterator[Finding]:
    """Warn of songs that lack a stem on both sides, which no gate on that stem then judges.

    Data sets such as MoisesDB give each song its own instruments, so a rarer stem may be absent.
    """
    songs: dict[str, set[str]] = {}
    for result in report.results:
        for field, _, name in (address.partition(".") for address in result["inputs"]):
            if field in (STEMS, REFERENCE_STEMS):
                songs.setdefault(result["source"], set()).add(stem_name(name))
    for stem in in_usual_order(
        {name for own in songs.values() for name in own if not left_out_of(name)}
    ):
        lacking = [song for song, own in songs.items() if stem not in own]
        most = len(songs) // 2 if stem in USUAL_STEMS else min(1, len(songs) // 3)
        if 0 < len(lacking) <= most:
            message = (
                f"{quoted(stem)} has neither a reference nor an estimate in {len(lacking)} of "
                f"{len(songs)} songs, such as {quoted(lacking[0])}, so it is not judged there"
            )
            yield Finding("stem_absent", "warning", message)


def tables(report: ReportRecord, given: Wanted | None) -> Iterator[object]:
    """Yield the tables of `score_separation`, whose cases take the systems in turn."""
    yield from _absent_stems(report)
    if given is None:
        return
    count, step = len(report.results), len(given.systems)
    rows = {system: range(at, count, step) for at, system in enumerate(given.systems)}
    systems = Systems(report, rows)
    yield Heading("music-eval separation report")
    yield ReportKey("separation", {"aggregates": systems.aggregates})
    yield Section("Systems", systems.tables(_HEADLINES), printed=True)
    yield Section("Other ratios", systems.tables(_DETAILS), collapsed=True)
    yield Attachment("table.csv", systems.csv())
    yield Attachment("table.tex", systems.latex())
    if given.museval_json:
        yield from (Attachment(*file) for file in museval_files(report, rows).items())
