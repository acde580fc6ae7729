"""The tables of multi-instrument and drum scores, with a column for each system."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from music_eval.kinds.notes.instruments import DRUM_CLASSES, FAMILIES, GRANULARITIES
from music_eval.kinds.notes.stage_tables import AGGREGATIONS, Stages
from music_eval.reports.sections import CellValue, DataTable, Section

_TOTALS = {
    "instruments.flat": "Multi-instrument, flat",
    "instruments.midi_class": "Multi-instrument, MIDI class",
    "instruments.full": "Multi-instrument, full",
    "instruments.frame": "Frame, as in MT3",
    "drums.three_classes": "Drums, 3 classes",
    "drums.five_classes": "Drums, 5 classes",
}


def _classes(group: str, names: Iterable[str]) -> dict[str, str]:
    return {f"{group}.{name}": name.replace("_", " ") for name in names}


def instrument_sections(stages: Stages, aggregation: str) -> Iterator[Section]:
    """Yield the tables that have a figure; none where no reference names instruments."""
    caption = f"Each figure is an F1: {AGGREGATIONS[aggregation]} ({aggregation})."

    def tables(heading: str, names: dict[str, str], note: str = "") -> list[DataTable]:
        rows: list[list[CellValue]] = []
        for path, name in names.items():
            if f"transcription.{path}.f1" in stages.report.columns.paths:
                scores = [stages.f1(f"{path}.f1", own, aggregation) for own in stages.rows.values()]
                rows.append([name, *scores])
        return [DataTable([heading, *stages.rows], rows, caption + note)] if rows else []

    if not (totals := tables("Score", _TOTALS)):
        return
    yield Section("Instruments and drums", totals, printed=True)
    note = " A class counts in the pieces where either side plays it."
    families = tables("Family", _classes("instruments.midi_class", (*FAMILIES, "drums")), note)
    drums = tables("Drum", _classes("drums.five_classes", DRUM_CLASSES["five_classes"]), note)
    yield Section("F1 by class", [*families, *drums])
    if programs := tables("Program", _classes("instruments.full", GRANULARITIES["full"]), note):
        yield Section("F1 by MIDI program", programs, collapsed=True)
