"""Turning whatever was given to `evaluate` into cases."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from music_eval.core.case import Case
from music_eval.core.declarations import Declarations
from music_eval.core.errors import InputError, UsageError
from music_eval.core.fields import Field
from music_eval.core.manifest import case_error, checked_case, read_manifest, with_declarations
from music_eval.core.records import Record
from music_eval.core.text import StrPath
from music_eval.run.catalog import Catalog
from music_eval.run.discovery import Gathered, cases_at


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


def _data_records(item: Any, reference: Any, catalog: Catalog) -> list[Record] | None:
    """Return the records of data such as an array, each named after its kind."""
    for kind in catalog.declarations.kinds:
        if (records := kind.records_of(item, reference)) is not None:
            return [{"id": kind.name, **record} for record in records]
    return None


def _with_plain_data(case: Case, known: Declarations) -> Case:
    """Let each kind convert what stands in for files, such as tensors."""

    def plain(field: Field, value: Any) -> Any:
        for kind in () if isinstance(value, str | os.PathLike) else known.kinds:
            try:
                value = kind.plain_data(field, value)
            except InputError as error:
                raise case_error(case, f'"{field}": {error.cause}') from None
        return value

    changes: Record = {}
    for name in dict.fromkeys(map(str, case.files().values())):
        if (field := known.find(name)) is not None and field.files == "one":
            changes[name] = plain(field, case[name])
        elif field is not None:
            changes[name] = {key: plain(field, value) for key, value in case[name].items()}
    return case.with_fields(**changes) if changes else case


def gather_cases(
    source: Any, reference: Any, catalog: Catalog, output: StrPath | None = None
) -> Gathered:
    """Return the cases in a manifest, files, folders, data of some kind, dicts or cases.

    Nothing in the folder `output` is taken for an input.
    """
    if isinstance(source, Gathered):
        return replace(source, cases=gather_cases(source.cases, reference, catalog).cases)
    known = catalog.declarations
    data = _data_records(source, reference, catalog)
    single = data is not None or isinstance(source, str | os.PathLike | Mapping | Case)
    items = list(source) if isinstance(source, Iterable) and not single else [source]
    if items and all(isinstance(item, str | os.PathLike) for item in items):
        return cases_at(items, reference, catalog, output)
    cases: list[Case] = []
    for item in items:
        if (records := data if single else _data_records(item, reference, catalog)) is not None:
            for record in records:
                number = "" if single and len(records) == 1 else f"-{len(cases)}"
                cases.append(checked_case({**record, "id": record["id"] + number}, known))
        elif not isinstance(item, Case | Mapping):
            raise UsageError(
                f"cannot evaluate a value of type {type(item).__name__}; pass paths, cases, or "
                "(samples, rate) in that order"
            )
        elif reference is not None:
            raise UsageError('cases name their own references; give each a "reference" field')
        elif isinstance(item, Case):
            cases.append(_with_plain_data(with_declarations(item, known), known))
        else:
            cases.append(_with_plain_data(checked_case(item, known), known))
    return Gathered(cases)
