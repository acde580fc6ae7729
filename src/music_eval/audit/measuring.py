"""Running the metrics on every variant, with a bounded amount of damaged files on disk."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from music_eval.audit.kept import describe_kept
from music_eval.audit.variants import CLEAN, Tally, Variant, variants_of
from music_eval.core.case import Case
from music_eval.core.files import make_folder
from music_eval.core.measure import Measure
from music_eval.core.probe import Probe
from music_eval.core.text import StrPath
from music_eval.reports.checks import CRASH_CODES
from music_eval.reports.report import Report
from music_eval.run.evaluation import run_plan
from music_eval.run.execution import Execution
from music_eval.run.plan import Plan

_BATCH_BYTES = 2 << 30
_BATCH_VARIANTS = 5000


@dataclass
class Measurements:
    """A row per variant, with its finite values by path; and what the reports declared."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    places: list[tuple[int, str, int]] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    signatures: dict[str, str] = field(default_factory=dict)
    declarations: dict[str, Measure] = field(default_factory=dict)
    headlines: dict[str, None] = field(default_factory=dict)

    def add(self, batch: Sequence[Variant], report: Report, cases: Sequence[Case]) -> None:
        paths = report.measured_paths
        table = np.array([report.columns.values(path) for path in paths]).reshape(
            len(paths), len(batch)
        )
        self.signatures.update(
            {name: entry["signature"] for name, entry in report.head["metrics"].items()}
        )
        self.declarations.update({path: report.declarations[path] for path in paths})
        self.headlines.update(dict.fromkeys(report.headline_paths))
        for at, (variant, values) in enumerate(zip(batch, table.T.tolist(), strict=True)):
            head = {
                "sid": cases[variant.original].id,
                "probe": variant.probe,
                "dose_index": variant.dose_index,
                "length": variant.length,
            }
            self.rows.append(
                {**head, **{path: v for path, v in zip(paths, values, strict=True) if v == v}}
            )
            self.places.append((variant.original, variant.probe, variant.dose_index))
            if report.columns.statuses[at] == "fail":
                failures = [
                    found
                    for found in report.results[at]["findings"]
                    if found["severity"] == "failure"
                ]
                # Damage may well make a case unmeasurable; a crash or a bad original is a fault.
                for found in (
                    f for f in failures if variant.probe == CLEAN or f["code"] in CRASH_CODES
                ):
                    self.tally.errors.setdefault(
                        variant.case.id, f"{found['source']}: {found['message']}"
                    )


def _batches(variants: Iterator[Variant]) -> Iterator[list[Variant]]:
    batch: list[Variant] = []
    size = 0
    for variant in variants:
        batch.append(variant)
        size += sum(map(os.path.getsize, variant.files.values()))
        if size > _BATCH_BYTES or len(batch) >= _BATCH_VARIANTS:
            yield batch
            batch, size = [], 0
    yield from filter(None, [batch])


def measure_variants(
    plan: Plan, probes: Sequence[Probe], execution: Execution, keep: StrPath | None
) -> Measurements:
    """Damage the cases of a plan, and measure the results with the ordinary runner."""
    found, cases = Measurements(), [task.case for task in plan.tasks]
    options = {k: v for metric in plan.metrics.values() for k, v in metric.option_values.items()}
    with contextlib.ExitStack() as cleanup:
        folder = make_folder(
            keep or cleanup.enter_context(tempfile.TemporaryDirectory(prefix="music-eval-"))
        )
        made = (
            v
            for number, case in enumerate(cases)
            for v in variants_of(number, case, probes, options, folder, found.tally)
        )
        kept: list[Variant] = []
        for batch in _batches(made):
            tasks = [replace(plan.tasks[variant.original], case=variant.case) for variant in batch]
            found.add(batch, run_plan(replace(plan, tasks=tasks), execution), cases)
            kept += batch
            if not keep:
                # The last case may go on in the next batch, where its clean copy is still needed.
                needed = [v for v in kept if v.probe == CLEAN and v.original == batch[-1].original]
                for variant in (v for v in kept if not any(v is own for own in needed)):
                    for file in variant.files.values():
                        file.unlink()
                kept = needed
        if keep:
            describe_kept(kept, cases, probes, folder)
    return found
