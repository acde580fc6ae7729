"""A piece's tempo: one, or two with the weight of the first."""

from __future__ import annotations

import math
import re

import numpy as np

from music_eval.core.errors import InputError, quoted
from music_eval.core.wording import counted
from music_eval.io import headings
from music_eval.io.rows import NO_VALUE, Column, Rows
from music_eval.io.tables import parse_number

TEMPO = headings.Schema(
    {
        "tempo": headings.TEMPO,
        "second": headings.SECOND_TEMPO,
        "weight": headings.WEIGHT,
        "duration": headings.DURATION,
    },
    order=("tempo", "second", "weight"),
    numbers=1,
    description="one tempo, or a slow and a fast one and the slow one's weight",
)
_PLAUSIBLE_BPM = (10, 1000)


def _weighted_rows(rows: Rows) -> list[float]:
    """Return the numbers of a file that has a row, and perhaps a confidence, for each tempo."""
    tempi = rows.numbers("tempo")
    weights = np.nan_to_num(rows.numbers("weight", optional=True), nan=1.0)
    lengths = np.nan_to_num(rows.numbers("duration", optional=True))
    if len(set(lengths)) > 1 and (lengths > 0).all():  # the tempo changes during the piece
        tempi, owners = np.unique(tempi, return_inverse=True)
        weights = np.bincount(owners, weights * lengths).astype(np.float64)
        rows.remark("tempi", "its tempi are weighted by how long they last")
    if len(tempi) > 2:
        rows.remark("tempi", f"has {len(tempi)} tempi; the two of most weight are read")
    kept = np.sort(np.argsort(-weights, kind="stable")[:2])
    if len(kept) < 2 or not weights[kept].sum() > 0:
        return list(tempi[kept])
    return [*tempi[kept], weights[kept[0]] / weights[kept].sum()]


def _listed_numbers(rows: Rows) -> list[float]:
    found = []
    for row, cells in enumerate(rows.cells):
        if len(rows.headings) > 1:
            cells = [rows.texts(role)[row] for role in TEMPO.order] if row < 3 else cells
        for cell in (cell for cell in cells if cell.casefold() not in ("", "bpm")):
            value = math.nan if cell.casefold() in (*NO_VALUE, "-") else parse_number(cell)
            if value is None:
                raise rows.fault(row)
            found.append(value)
    return found


def _is_tempo_and_strength(cells: list[str]) -> bool:
    strength = parse_number(cells[1]) if len(cells) == 2 else None
    return strength is not None and 0 <= strength <= 1


def read_tempo(rows: Rows) -> tuple[Column, float]:
    has_row_each = rows.heading("weight").word and "second" not in rows.columns
    if len(rows) > 1 and not rows.headings and all(map(_is_tempo_and_strength, rows.cells)):
        rows.columns["weight"], has_row_each = 1, True
    found = _weighted_rows(rows) if has_row_each else _listed_numbers(rows)
    if len(found) == 3 and math.isnan(found[2]):
        found.pop()
    if len(found) in (2, 3) and math.isnan(found[0]) != math.isnan(found[1]):
        found = [found[math.isnan(found[0])]]  # annotators heard one tempo, which has all weight
    if not 1 <= len(found) <= 3 or not all(map(math.isfinite, found)):
        count = sum(map(math.isfinite, found))
        raise InputError(f"expected {TEMPO.description}, found {counted(count, 'number')}")
    if len(found) == 2 and 0 < found[1] <= 1:
        rows.remark(
            "tempi", f"{found.pop():g} is too slow for a tempo, and is read as a confidence"
        )
    pair = re.fullmatch(r"(\d{2,3}),(\d{2,3})", rows.texts("tempo")[0])
    if len(found) == 1 and pair and 1.5 <= int(pair[2]) / max(1, int(pair[1])) <= 4:
        message = f"{quoted(pair[0])} is read as one tempo; put a space between two"
        rows.remark("tempi", message, "warning")
    low, high = _PLAUSIBLE_BPM
    if odd := [tempo for tempo in found[:2] if tempo and not low <= tempo <= high]:
        message = f"{odd[0]:g} is no likely tempo in beats per minute; check the unit and columns"
        rows.remark("tempi", message, "warning")
    if len(found) == 1:
        return np.array(found * 2), 1.0
    return np.array(found[:2]), float(found[2]) if len(found) == 3 else 0.5
