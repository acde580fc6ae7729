"""Turning whatever was given to `evaluate` into cases."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from music_eval.core.case import Case
from music_eval.core.declarations import Declarations, builtin_fields
from music_eval.core.errors import InputError, UsageError, quoted, suggestion
from music_eval.core.fields import Field
from music_eval.core.manifest import case_error, checked_case, read_manifest, with_declarations
from music_eval.core.packed import Damaged, Packed
from music_eval.core.records import Record
from music_eval.core.text import StrPath, is_path
from music_eval.io.datasets.columns import Rows, is_plain
from music_eval.io.datasets.shard import Row
from music_eval.run.catalog import Catalog
from music_eval.run.discovery import Gathered, cases_at
from music_eval.run.set_aside import Shelf


def load_manifest(path: StrPath) -> list[Case]:
    """Read and check a manifest.

    Parameters
    ----------
    path : a file with one JSON object a line

    Returns
    -------
    One `Case` a line, in order.

    Raises
    ------
    InputError : listing every fault with its line
    """
    catalog = Catalog()
    return read_manifest(path, catalog.declarations, catalog.expectation_faults)


def _data_records(item: Any, reference: Any, known: Declarations) -> tuple[str, Sequence[Any]]:
    """Return the kind of data such as an array, and its records or rows; none if it is no data."""
    for kind in known.kinds:
        if (records := kind.records_of(item, reference)) is not None:
            return kind.name, records
    return "", ()


class _Gatherer:
    """Makes cases of Python's objects, one at a time, so that none need outlive its turn."""

    def __init__(self, known: Declarations, reference: Any, shelf: Shelf | None) -> None:
        self._known, self._reference, self._shelf = known, reference, shelf
        self._rows = Rows()
        # None stands for the next of the rows, whose labels are known only at the end.
        self._cases: list[Case | None] = []

    def _plain(self, field: Field, value: Any) -> Any:
        """Let each kind convert what stands in for a file, such as a tensor."""
        if isinstance(value, str | os.PathLike | Packed | None):
            return value
        for kind in self._known.kinds:
            value = kind.plain_data(field, value)
        if self._shelf is None or isinstance(value, str | Packed):
            return value
        return self._shelf.keep(value, may_wait=field.playable and not is_plain(value))

    def _add_case(self, case: Case) -> None:
        changes: Record = {}
        for name in dict.fromkeys(map(str, case.files().values())):
            try:
                if (field := self._known.find(name)) is not None and field.files == "one":
                    changes[name] = self._plain(field, case[name])
                elif field is not None:
                    changes[name] = {key: self._plain(field, v) for key, v in case[name].items()}
            except InputError as error:
                raise case_error(case, f'"{name}": {error.cause}') from None
        is_same = all(value is case[name] for name, value in changes.items())
        self._cases.append(case if is_same else case.with_fields(**changes))

    def _add_row(self, row: Row, default_id: str, number: str) -> None:
        """A row with nothing but fields is a manifest line, unless WebDataset gave it its key."""
        columns = dict(row.columns)
        if (stated := columns.pop("id", row.key)) is not None:
            columns["id"] = f"{stated}{number}"
        fields = {name: self._known.find(name) for name in columns}
        if row.key is None and None not in fields.values():
            line = {"id": default_id, Row.FIELD: row.audio, **columns}
            self._add_case(checked_case(line, self._known))
            return
        for name, field in fields.items():
            if field is None and isinstance(columns[name], Mapping):
                if hint := suggestion(str(name), ("expectations", "labels")):
                    raise InputError(f"unknown field {quoted(name)}{hint}")
            elif field and field.files == "one" and not field.inline:
                columns[name] = self._plain(field, columns[name])
        audio = self._plain(self._known.fields[Row.FIELD], row.audio)
        of_plugins = [n for n, field in fields.items() if field and n not in builtin_fields()]
        self._rows.add(Row(audio, columns, default_id), of_plugins)
        self._cases.append(None)

    def add_records(self, kind: str, records: Sequence[Any], *, is_alone: bool) -> None:
        for position, record in enumerate(records):
            number = "" if is_alone and len(records) == 1 else f"-{len(self._cases)}"
            if isinstance(record, Row):
                self._add_row(record, kind + number, f"-{position}" * (len(records) > 1))
            else:
                line = {**record, "id": record.get("id", kind) + number}
                self._add_case(checked_case(line, self._known))

    def _is_emptied_row(self, item: Any) -> bool:
        """Return whether this is a data set's row whose audio is null, and no manifest line."""
        if not isinstance(item, Mapping) or item.get(Row.FIELD, "") is not None:
            return False
        columns = item.keys() - {"id", Row.FIELD}
        return not columns or any(self._known.find(name) is None for name in columns)

    def add(self, item: Any) -> None:
        if self._is_emptied_row(item):
            item = {**item, Row.FIELD: Damaged("has no audio")}
        kind, records = _data_records(item, self._reference, self._known)
        if kind:
            self.add_records(kind, records, is_alone=False)
        elif not isinstance(item, Case | Mapping):
            raise UsageError(
                f"cannot evaluate a value of type {type(item).__name__}; pass paths, cases, or "
                "(samples, rate) in that order"
            )
        elif self._reference is not None:
            raise UsageError('cases name their own references; give each a "reference" field')
        elif isinstance(item, Case):
            self._add_case(with_declarations(item, self._known))
        else:
            self._add_case(checked_case(item, self._known))

    def gathered(self) -> Gathered:
        lines = self._rows.lines()
        cases = [case or checked_case(next(lines), self._known) for case in self._cases]
        return Gathered(cases, findings=list(self._rows.findings()))


def gather_cases(
    source: Any, reference: Any, catalog: Catalog, output: StrPath | None = None
) -> Gathered:
    """Return the cases in a manifest, files, folders, data of some kind, dicts or cases.

    Nothing in the folder `output` is taken for an input.
    """
    if isinstance(source, Gathered):
        return replace(source, cases=gather_cases(source.cases, reference, catalog).cases)
    if hasattr(source, "iterrows"):  # a table of pandas, which would pass for samples
        source = source.to_dict("records")
    known = catalog.declarations
    kind, records = _data_records(source, reference, known)
    is_one = bool(kind) or isinstance(source, str | os.PathLike | Mapping | Case)
    is_lazy = isinstance(source, Iterable) and not (is_one or isinstance(source, list | tuple))
    gatherer = _Gatherer(known, reference, Shelf() if is_lazy else None)
    if kind:
        gatherer.add_records(kind, records, is_alone=True)
        return gatherer.gathered()
    paths = []
    items = source if isinstance(source, Iterable) and not is_one else [source]
    for count, item in enumerate(items, 1):
        if is_path(item):
            paths.append(item)
        else:
            gatherer.add(item)
        if 0 < len(paths) < count:
            gatherer.add(paths[0])  # it is refused: paths and data do not mix
    return cases_at(paths, reference, catalog, output) if paths else gatherer.gathered()
