"""Checking that a plan's files are there and can be decoded, without measuring them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from music_eval.core.errors import InputError, os_cause
from music_eval.core.fields import Field
from music_eval.core.manifest import case_error
from music_eval.core.text import file_size
from music_eval.run.catalog import BrokenMetric
from music_eval.run.inputs import fields_read
from music_eval.run.plan import Plan


def _fault(path: Path, field: Field, is_read: bool, plan: Plan) -> str | None:
    try:
        if not file_size(path):
            return "is empty (0 bytes)"
        lacking = (kind.missing_decoder(field, path) for kind in plan.kinds if is_read)
        return next(filter(None, lacking), None)
    except InputError as error:
        return error.cause
    except OSError as error:
        return os_cause(error)


def foreseeable_faults(plan: Plan) -> Iterator[InputError]:
    """Yield what would fail cases before any measurement: files, decoders and broken plugins."""
    for metric in plan.metrics.values():
        if isinstance(metric, BrokenMetric):
            yield InputError(metric.cause)
    for task in plan.tasks:
        case = task.case
        read = {name for metric in task.metrics for name in fields_read(plan.metrics[metric], case)}
        for address, field in case.files().items():
            path = case.path(address)
            if path is None or (case.is_context(field) and field not in read):
                continue
            if fault := _fault(path, field, field in read, plan):
                yield case_error(case, f"{address} {case.written_path(address)}: {fault}")
