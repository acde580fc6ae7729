"""``--keep``: a manifest of the damaged files, and where each of them came from."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from music_eval.audit.variants import Variant
from music_eval.core.case import Case
from music_eval.core.files import file_sha256, relative_path, write_json, write_records
from music_eval.core.probe import Probe
from music_eval.core.records import Record

_PROVENANCE_VERSION = 1


def _holds_files(case: Case, name: str) -> bool:
    own = case.declaration(name)
    return own is not None and own.files != "none" and not own.is_written_out(case.get(name))


def _manifest_line(variant: Variant, folder: Path) -> Record:
    case = variant.case
    files: Record = {}
    for address in case.files():
        field, _, entry = address.partition(".")
        if path := case.path(address):
            place = files.setdefault(field, {}) if entry else files
            place[entry or field] = relative_path(path, folder)
    plain = {
        name: value
        for name, value in case.fields.items()
        if isinstance(value, str | int | float | tuple | dict) and not _holds_files(case, name)
    }
    labels = {**case.labels, "probe": variant.probe, "dose_index": str(variant.dose_index)}
    return {"id": case.id, **plain, **files, "labels": labels}


def _provenance(variant: Variant, original: Case, probe: Probe | None) -> Iterator[Record]:
    dose = seed_key = None
    if probe:
        dose = probe.doses[variant.dose_index - 1]
        names = probe.seed_names(replace(original))  # what it reads is freed with this copy
        seed_key = "|".join(map(str, (*names, probe.name, variant.dose_index)))
    for address, file in variant.files.items():
        source = original.path(address)
        yield {
            "file": file.name,
            "sha256": file_sha256(file),
            "case": original.id,
            "original": original.written_path(address),
            "original_sha256": source and file_sha256(source),
            "probe": variant.probe,
            "dose_index": variant.dose_index,
            "dose": dose,
            "seed_key": seed_key,
        }


def describe_kept(
    variants: Sequence[Variant], cases: Sequence[Case], probes: Sequence[Probe], folder: Path
) -> None:
    """Write manifest.jsonl and provenance.json beside the damaged files."""
    by_name = {probe.name: probe for probe in probes}
    files = [
        entry
        for variant in variants
        for entry in _provenance(variant, cases[variant.original], by_name.get(variant.probe))
    ]
    write_records(folder / "manifest.jsonl", (_manifest_line(own, folder) for own in variants))
    provenance = {"schema_version": _PROVENANCE_VERSION, "numpy": np.__version__, "files": files}
    write_json(folder / "provenance.json", provenance)
