"""An audit's heat map and dose curves as vector figures for a paper."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np

from music_eval.audit.sections import dose_names, heat_map
from music_eval.audit.shapes import AuditData
from music_eval.core.extras import require
from music_eval.core.files import atomic_open
from music_eval.core.text import StrPath, printable
from music_eval.reports.overview import short_names

_STYLE = {
    "font.size": 8,
    "text.parse_math": False,
    "svg.hashsalt": "music-eval",
    "pdf.fonttype": 42,
}
_COLUMNS = 4


def _heat_map(figure: Any, data: AuditData, paths: list[str]) -> None:
    view = heat_map("", data, paths)
    values = np.full((len(view.rows), len(view.columns)), np.nan)
    figure.set_size_inches(3.5 + 0.55 * len(view.columns), 1.5 + 0.25 * len(view.rows))
    axes = figure.subplots()
    for cell in view.cells:
        values[cell.row, cell.column] = np.nan if cell.value is None else cell.value
        colour = "white" if abs(cell.value or 0) > 0.65 else "black"
        axes.text(
            cell.column, cell.row, cell.text, ha="center", va="center", color=colour, size=6.5
        )
    picture = axes.pcolormesh(
        np.arange(len(view.columns) + 1) - 0.5,
        np.arange(len(paths) + 1) - 0.5,
        values,
        cmap="RdBu_r",
        vmin=-1,
        vmax=1,
    )
    axes.set_xticks(
        range(len(view.columns)), list(map(printable, view.columns)), rotation=45, ha="right"
    )
    axes.set_yticks(range(len(paths)), list(map(printable, short_names(paths))))
    axes.invert_yaxis()
    figure.colorbar(
        picture, label="rank correlation with dose\n(! reversed, ? inconclusive, · blind)"
    )


def _dose_curves(figure: Any, data: AuditData, probe: str, paths: list[str]) -> None:
    cells, doses = data["matrix"][probe], dose_names(data, probe)
    shown = [path for path in paths if path in cells]
    rows = max(1, -(-len(shown) // _COLUMNS))
    figure.set_size_inches(2.1 * _COLUMNS, 1.6 * rows)
    for at, (path, name) in enumerate(zip(shown, short_names(shown), strict=True), 1):
        axes = figure.add_subplot(rows, _COLUMNS, at, xlabel="dose")
        axes.set_xticks(range(len(doses)), doses)
        axes.plot(np.array(cells[path]["dose_means"], np.float64), "o-")
        axes.set_title(f"{printable(name)}\n{cells[path]['verdict']}", size=7)


def write_figures(data: AuditData, folder: StrPath, kind: str = "svg") -> list[Path]:
    """Write ``heatmap`` and a sheet of dose curves per probe, for the headline measures."""
    matplotlib, figures = (
        require(name, "plots", "--figures") for name in ("matplotlib", "matplotlib.figure")
    )
    paths, written = list(data["headline_measures"]), []
    with matplotlib.rc_context(_STYLE):
        for probe in (None, *data["matrix"]) if paths else ():
            figure = figures.Figure(layout="constrained")
            if probe is None:
                _heat_map(figure, data, paths)
            else:
                _dose_curves(figure, data, probe, paths)
            name = "heatmap" if probe is None else "dose-" + re.sub(r"\W", "-", probe)
            written.append(Path(folder, f"{name}.{kind}"))
            with atomic_open(written[-1], binary=True) as file:
                figure.savefig(
                    file, format=kind, metadata={"Date" if kind == "svg" else "CreationDate": None}
                )
    return written
