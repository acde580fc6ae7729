"""What each column of a table of prompts becomes in a manifest."""

from __future__ import annotations

import difflib
from collections.abc import Mapping

from music_eval.core.errors import InputError, quoted, suggestion
from music_eval.core.records import Record
from music_eval.io.tables import parse_number
from music_eval.manifests.request_columns import REQUEST_COLUMNS, request_value
from music_eval.run.catalog import Catalog

_TEXT_FIELDS = ("prompt", "source", "key", "lyrics", "transcript", "language")
_NUMBER_FIELDS = ("seed", "tempo_bpm")
_FIELDS = (*_TEXT_FIELDS, *_NUMBER_FIELDS, *REQUEST_COLUMNS, "negative_prompts")
_LIST_SEPARATOR = "|"
_BOUNDS = {"<=": "max", ">=": "min", "==": "equals", "=": "equals"}
_DIRECTION_BOUNDS = {"lower": "max", "higher": "min"}
_MEANT = {"bpm": "tempo_bpm", "tempo": "tempo_bpm", "duration": "duration_seconds"}
_NEAR = 0.8


def _number(cell: str, column: str) -> float:
    if cell.removeprefix("-").isdecimal() and len(cell) < 100:
        return int(cell)
    number = parse_number(cell)
    if number is None:
        raise InputError(f'"{column}" must be a number, found {quoted(cell)}')
    return int(number) if number.is_integer() else number


class Columns:
    """Reads cells by column. A column that is no field or gate becomes a label."""

    def __init__(self) -> None:
        self.catalog = Catalog()

    def is_path(self, heading: str) -> bool:
        """Return whether a heading starts like a measure's path."""
        metric, dot, _ = heading.partition(".")
        return bool(dot) and metric in self.catalog

    def _bound(self, path: str, cell: str) -> dict[str, object]:
        metric, _, own = path.partition(".")
        measure = self.catalog[metric].declaration(own)
        if measure is None:
            return {"max": 0}  # `expectation_faults` has the words for an unknown measure
        text = cell.lstrip("<>=")
        sign = cell.removesuffix(text)
        if measure.type in (bool, str) and _BOUNDS.get(sign, "equals") == "equals":
            word = text.strip()
            return {"equals": {"true": True, "false": False}.get(word.lower(), word)}
        bound = _BOUNDS.get(sign) if sign else _DIRECTION_BOUNDS.get(measure.direction)
        if bound is None:
            raise InputError(f'"{path}" needs <=, >= or == before its limit, found {quoted(cell)}')
        return {bound: _number(text.strip(), path)}

    def record(self, cells: Mapping[str, str]) -> Record:
        """Return manifest fields from named cells."""
        record: Record = {"labels": {}, "expectations": {}}
        for column, cell in cells.items():
            items = [item.strip() for item in cell.split(_LIST_SEPARATOR) if item.strip()]
            if not items:
                continue
            if column in _TEXT_FIELDS:
                record[column] = cell
            elif column in _NUMBER_FIELDS:
                record[column] = _number(cell, column)
            elif column in REQUEST_COLUMNS:
                record[column] = request_value(column, cell)
            elif column == "negative_prompts":
                record[column] = items
            elif column in self.catalog.short_gates:
                record["expectations"][column] = _number(cell, column)
            elif self.is_path(column):
                bounds = (self._bound(column, item) for item in items)
                record["expectations"][column] = {k: v for one in bounds for k, v in one.items()}
            else:
                record["labels"][column] = items if len(items) > 1 else items[0]
        if faults := self.catalog.expectation_faults(record["expectations"]):
            raise InputError(faults[0])
        return record

    def role(self, column: str) -> str:
        """Return what a column becomes: a field, a gate or a label."""
        is_gate = column in self.catalog.short_gates or self.is_path(column)
        return "field" if column in _FIELDS else "gate" if is_gate else "label"

    def doubt(self, column: str) -> str | None:
        """Return a warning if a column becomes a label although it looks like a field or gate."""
        if self.role(column) != "label":
            return None
        near = difflib.get_close_matches(column, (*_FIELDS, *self.catalog.short_gates), 1, _NEAR)
        meant = _MEANT.get(column) or next(iter(near), None)
        hint = f"; did you mean {quoted(meant)}?" if meant else ""
        if column.startswith(("max_", "min_")):
            hint = hint or suggestion(column, self.catalog.short_gates) or "; it is not a gate"
        if not hint:
            return None
        return f"column {quoted(column)} becomes a label, which checks nothing{hint}"
