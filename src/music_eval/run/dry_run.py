"""Checking that a plan's files are there and can be decoded, without measuring them."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from music_eval.core.command import Keywords
from music_eval.core.errors import InputError, InputErrors, os_cause
from music_eval.core.fields import Field
from music_eval.core.manifest import case_error
from music_eval.core.packed import Damaged
from music_eval.core.text import file_size
from music_eval.core.wording import counted
from music_eval.run.catalog import BrokenMetric
from music_eval.run.evaluation import plan_evaluation
from music_eval.run.execution import Execution
from music_eval.run.inputs import fields_read
from music_eval.run.plan import Plan, refuse_own_references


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
            if isinstance(packed := case.file_value(address), Damaged):
                yield case_error(case, f"{address} {packed.error}")
            if path is None or (case.is_context(field) and field not in read):
                continue
            if fault := _fault(path, field, field in read, plan):
                yield case_error(case, f"{address} {case.written_path(address)}: {fault}")


def dry_run(given: Keywords) -> str:
    """Check what `evaluate` would be given, measure nothing, and return a line that says so."""
    planned = inspect.signature(plan_evaluation).parameters
    Execution(**{own.name: given[own.name] for own in fields(Execution) if own.name in given})
    plan = plan_evaluation(**{name: given[name] for name in planned if name in given})
    refuse_own_references(plan)
    if faults := list(foreseeable_faults(plan)):
        raise InputErrors(faults)
    names = dict.fromkeys(name for task in plan.tasks for name in task.metrics)
    return (
        f"ready: {counted(len(plan.tasks), 'case')} with {', '.join(names)}; nothing was measured"
    )
