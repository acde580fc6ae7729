"""Checking that a plan's files are there and can be decoded, without measuring them."""

from __future__ import annotations

from collections.abc import Iterator

from music_eval.core.errors import InputError, os_cause
from music_eval.core.fields import FILE_FIELDS
from music_eval.core.manifest import case_error
from music_eval.core.text import file_size
from music_eval.formats.audio import decoder_needed
from music_eval.run.catalog import BrokenMetric
from music_eval.run.inputs import fields_read
from music_eval.run.plan import Plan


def foreseeable_faults(plan: Plan) -> Iterator[InputError]:
    """Yield what would fail cases before any measurement: files, decoders and broken plugins."""
    for metric in plan.metrics.values():
        if isinstance(metric, BrokenMetric):
            yield InputError(metric.cause)
    for task in plan.tasks:
        case = task.case
        read = {name for metric in task.metrics for name in fields_read(plan.metrics[metric], case)}
        for name in FILE_FIELDS:
            path = case.path(name)
            if path is None or (case.is_context(name) and name not in read):
                continue
            try:
                fault = None if file_size(path) else "is empty (0 bytes)"
                if name in ("audio", "reference") and name in read:
                    fault = fault or decoder_needed(path)
            except InputError as error:
                fault = error.cause
            except OSError as error:
                fault = os_cause(error)
            if fault:
                yield case_error(case, f"{name} {case.written_path(name)}: {fault}")
