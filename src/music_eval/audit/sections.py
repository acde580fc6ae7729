"""An audit as a heat map that opens to dose curves, and as tables."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from music_eval.audit.shapes import AuditData, Response
from music_eval.core.measure import Measure
from music_eval.core.views import Cell, Curve, HeatMap, Series, Tone
from music_eval.core.wording import counted
from music_eval.reports.overview import skipped_sections
from music_eval.reports.sections import (
    CellValue,
    DataTable,
    Notice,
    Point,
    Section,
    Verdict,
    format_interval,
    format_number,
    meanings_section,
    measure_name,
)

_TONES: dict[str, Tone] = {
    "responds": "good",
    "reversed": "bad",
    "blind": "warn",
    "inconclusive": "muted",
}
_MOST_ERRORS = 10
_LEGEND = (
    "Cells hold the rank correlation with dose, within each source. Green responds; red (!) is "
    "reversed, as the measure improves with damage; a dot is blind; grey (?) is inconclusive. "
    "One cell in twenty responds by chance."
)


def _cell_text(cell: Response) -> str:
    if cell["verdict"] == "blind" or cell["spearman"] is None:
        return "·" if cell["verdict"] == "blind" else "lost"
    return f"{cell['spearman']:+.2f}" + {"reversed": " !", "inconclusive": " ?"}.get(
        cell["verdict"], ""
    )


def dose_names(data: AuditData, probe: str) -> list[str]:
    """Return the labels of a dose curve's steps."""
    return ["clean", *map(format_number, data["probes"][probe]["doses"])]


def heat_map(title: str, data: AuditData, paths: Sequence[str]) -> HeatMap:
    probes = [name for name, cells in data["matrix"].items() if cells.keys() & set(paths)]
    cells = []
    for column, probe in enumerate(probes):
        doses = dose_names(data, probe)
        for row, path in enumerate(paths):
            if cell := data["matrix"][probe].get(path):
                means = Series(
                    "mean", range(4), np.array(cell["dose_means"], float), style="line+points"
                )
                heading = (
                    f"{path} under {probe}: {cell['verdict']} "
                    f"({format_interval(cell['ci95']) or 'no interval'})"
                )
                x_label = f"dose: {data['probes'][probe]['meaning']}"
                curve = Curve(heading, [means], x_label, y_label="mean", x_names=doses)
                cells.append(
                    Cell(
                        row,
                        column,
                        cell["spearman"],
                        _cell_text(cell),
                        _TONES[cell["verdict"]],
                        curve,
                    )
                )
    return HeatMap(title, paths, probes, cells)


def _headline_table(
    data: AuditData, paths: Sequence[str], declared: Mapping[str, Measure]
) -> DataTable:
    verdicts = ("responds", "reversed", "blind")
    rows = [
        [
            measure_name(path, declared[path]),
            *(
                ", ".join(
                    p
                    for p, cells in data["matrix"].items()
                    if path in cells and cells[path]["verdict"] == v
                )
                for v in verdicts
            ),
        ]
        for path in paths
    ]
    return DataTable(["Measure", "Responds to", "Reversed by", "Blind to"], rows)


def _listed(title: str, rows: Sequence[Mapping[str, Any]]) -> Iterator[Section]:
    if rows:
        yield Section(
            title, [DataTable(list(rows[0]), [list(row.values()) for row in rows])], collapsed=True
        )


def _failures(data: AuditData) -> list[str]:
    unmet = [
        f"expected {e['expect']} to respond; it is {e['verdict']}"
        for e in data["expectations"]
        if not e["passed"]
    ]
    errors = [f"{name}: {error}" for name, error in data["errors"].items()]
    if len(errors) > _MOST_ERRORS:
        errors[_MOST_ERRORS:] = [
            f"report.json lists {counted(len(errors) - _MOST_ERRORS, 'more error')}"
        ]
    return [*unmet, *errors]


def audit_verdict(data: AuditData) -> Verdict:
    """Return passed or failed. Only what was expected, and a metric's crash, can fail."""
    expected, failures = data["expectations"], _failures(data)
    reason = "no response was expected, so no measure was judged."
    if expected:
        held = sum(own["passed"] for own in expected)
        reason = f"the audit found {held} of {counted(len(expected), 'expected response')}."
    if data["errors"]:
        reason = "a metric or a probe failed on some of the cases."
    points = [Point("FAIL", text) for text in failures]
    return Verdict(not failures, bool(expected), reason, points)


def audit_sections(data: AuditData, declared: Mapping[str, Measure]) -> list[Section]:
    paths = list(dict.fromkeys(path for cells in data["matrix"].values() for path in cells))
    leading = [path for path in data["headline_measures"] if path in paths]
    notices = [
        *(Notice(text, "failure") for text in _failures(data)),
        *map(Notice, data["warnings"]),
    ]
    sections = [
        Section(
            "Headline measures",
            [
                *notices,
                _LEGEND,
                heat_map("Probe by measure", data, leading),
                _headline_table(data, leading, declared),
            ],
        )
    ]
    moved: list[list[CellValue]] = [
        [probe, path, cell["changed"], cell["cases"], cell["largest_change"]]
        for probe, cells in data["controls"].items()
        for path, cell in cells.items()
        if cell["verdict"] == "changed"
    ]
    if data["controls"]:
        table = DataTable(["Control", "Measure", "Changed", "Of cases", "Largest change"], moved)
        sections.append(
            Section(
                "Controls",
                [table if moved else "No control changed a measure that it should leave alone."],
            )
        )
    for metric in dict.fromkeys(path.partition(".")[0] for path in paths):
        own = [path for path in paths if path.startswith(f"{metric}.")]
        sections.append(
            Section(
                f"Every measure of {metric}",
                [heat_map(metric, data, own), _headline_table(data, own, declared)],
                True,
            )
        )
    if data["duplicates"]:
        sections.append(
            Section(
                "Measures that duplicate one another",
                [DataTable(["Group"], [[", ".join(g)] for g in data["duplicates"]])],
            )
        )
    probes: list[list[CellValue]] = [
        [
            name,
            own["meaning"],
            ", ".join(map(format_number, own["doses"])),
            own["applied"],
            own["no_ops"],
            "; ".join(f"{n} {k}" for k, n in own["remarks"].items()),
        ]
        for name, own in data["probes"].items()
    ]
    sections.append(
        Section(
            "Probes",
            [
                DataTable(
                    ["Probe", "Dose", "Doses", "Applied", "Changed nothing", "Side effects"], probes
                )
            ],
        )
    )
    for name, rows in data["tables"].items():
        shown = (
            rows
            if name == "baseline_reversal"
            else [row for row in rows if row["metric"] in leading]
        )
        sections += _listed(name.replace("_", " ").capitalize().replace(" auc", " AUC"), shown)
    sections.append(meanings_section({path: declared[path] for path in paths}))
    return sections + skipped_sections(data["skipped"])
