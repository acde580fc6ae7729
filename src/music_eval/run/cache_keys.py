"""The keys of the cache: all that a metric's outcome on a case can depend on."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from music_eval.core.case import Case
from music_eval.core.metric import Metric
from music_eval.core.version import VERSION
from music_eval.core.watching import NAME
from music_eval.run.inputs import Inputs, data_sha256, fields_read, stamped_sha256
from music_eval.run.plugin_source import source_hashes

_UNKNOWN = object()  # `data_sha256` has no hash for it


@dataclass(frozen=True)
class Keys:
    """`content` holds wherever the files lie. `place` is for a metric that saw their paths."""

    content: bytes
    place: bytes


def _metric_parts(metric: Metric) -> Iterator[object]:
    yield VERSION, metric.signature, metric.revision_of_findings, metric.declared_reads
    yield type(metric).__qualname__  # a subclass may inherit the name and the version
    yield source_hashes([metric, getattr(metric, "plugin", None)])  # an adapter holds its plugin
    yield " ".join(metric.measures_by_path)
    for name, option in metric.declared_options().items():
        value = getattr(metric, name)
        if option.in_signature and isinstance(value, str) and os.path.isfile(value):
            yield name, stamped_sha256(value)[0] if os.access(value, os.R_OK) else _UNKNOWN


def _case_parts(metric: Metric, case: Case, inputs: Inputs) -> Iterator[object]:
    declared = metric.declared_reads
    read = sorted(fields_read(metric, case))
    for name in read:
        own = case.declaration(name)
        if own is None or own.files == "none" or own.is_written_out(case[name]):
            yield name, case[name]
    for address, file in inputs.files.items():
        if (name := address.partition(".")[0]) in read:
            # Some readers go by the extension, so it is part of the content.
            suffix = os.path.splitext(file["path"] or "")[1]
            yield address, file["sha256"] or _UNKNOWN, suffix, inputs.decoders.get(address)
            if declared is None or name + NAME in declared:
                yield file["path"], str(case.path(address))
    whole = {"id": case.id, "labels": case.labels, "expectations": case.expectations}
    if declared is None:
        yield whole, str(case.folder), case.manifest
    for name in declared or ():
        if name.startswith("expectations."):
            yield name, case.expectations.get(name.partition(".")[2])
        elif name in whole or name == "source":
            yield name, getattr(case, name)


def cache_keys(metric: Metric, case: Case, inputs: Inputs) -> Keys | None:
    """Return the keys of one metric's outcome on one case; None if it must not be cached."""
    if metric.version is None:
        return None
    digest = data_sha256([*_metric_parts(metric), *_case_parts(metric, case, inputs)])
    if digest is None:
        return None
    place = ascii([digest, *(Path(path).absolute() for path in inputs.stamps)])
    return Keys(bytes.fromhex(digest), hashlib.sha256(place.encode()).digest())
