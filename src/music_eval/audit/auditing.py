"""`audit_metrics`: which measures notice which damage."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from music_eval.audit import tables
from music_eval.audit.commands import AuditMetrics
from music_eval.audit.measuring import Measurements, measure_variants
from music_eval.audit.probes import choose_probes, full_name
from music_eval.audit.responses import BLIND_SOURCES, control_responses, probe_responses
from music_eval.audit.sections import audit_sections, audit_verdict
from music_eval.audit.shapes import AuditData, ProbeEntry
from music_eval.audit.variants import CLEAN
from music_eval.core.errors import UsageError, quoted, suggestion, warn
from music_eval.core.probe import Probe
from music_eval.core.project_keywords import takes
from music_eval.core.text import StrPath, listed_names
from music_eval.core.wording import counted
from music_eval.reports.document import Document
from music_eval.run.assembly import describe_skipped
from music_eval.run.catalog import Catalog
from music_eval.run.evaluation import plan_evaluation
from music_eval.run.execution import Execution
from music_eval.run.plan import Plan
from music_eval.run.sources import gather_cases
from music_eval.stats.bootstrap import MINIMUM_SOURCES, source_codes

SCHEMA_VERSION = 1


def _expectation(text: str) -> tuple[str, str]:
    probe, colon, path = (part.strip() for part in text.partition(":"))
    if not (probe and colon and path):
        raise UsageError(f"write an expectation as PROBE:PATH, found {quoted(text)}")
    return full_name(probe), path


def _check_expectations(
    expected: Sequence[tuple[str, str]], probes: Sequence[Probe], plan: Plan
) -> None:
    names = [probe.name for probe in probes if not probe.is_control]
    paths = [
        f"{name}.{m.path}"
        for name, metric in plan.metrics.items()
        for m in metric.measures
        if m.is_numeric
    ]
    for probe, path in expected:
        if probe not in names:
            raise UsageError(f"the audit has no probe {quoted(probe)}{suggestion(probe, names)}")
        metric = plan.metrics.get(path.partition(".")[0])
        measure = metric and metric.declaration(path.partition(".")[2])
        if not (measure and measure.is_numeric) and not (metric and metric.open_ended):
            raise UsageError(
                "the audit has no measure "
                f"{quoted(path)}{suggestion(path, paths) or '; name its metric in --metrics'}"
            )


def _too_few(sources: int) -> list[str]:
    have = "is only 1 source" if sources == 1 else f"are only {sources} sources"
    need = f"a response needs {MINIMUM_SOURCES}, and a blind spot {BLIND_SOURCES}"
    return [f"there {have}; {need}"] if sources < BLIND_SOURCES else []


def _cells(found: Measurements, probe: Probe, sources: Sequence[str]) -> Any:
    measures = found.declarations
    values = np.full((len(sources), 1 + len(probe.doses), len(measures)), np.nan)
    applied = np.zeros(values.shape[:2], bool)
    for (case, name, dose), row in zip(found.places, found.rows, strict=True):
        if name in (CLEAN, probe.name):
            values[case, dose], applied[case, dose] = (
                [row.get(path, np.nan) for path in measures],
                True,
            )
    lost = (applied[:, :, None] & np.isnan(values) & ~np.isnan(values[:, :1])).sum(axis=(0, 1))
    if probe.is_control:
        return control_responses(probe, values, lost, measures)
    return probe_responses(probe, values, lost, source_codes(sources), measures)


def _probe_entry(probe: Probe, found: Measurements) -> ProbeEntry:
    counts = dict(found.tally.counts.get(probe.name, {}))
    own = {name: counts.pop(name, 0) for name in ("applied", "no_ops")}
    remarks = {name: count for name, count in counts.items() if count}
    return {
        "meaning": probe.meaning,
        "doses": list(probe.doses),
        "control": probe.is_control,
        "applied": own["applied"],
        "no_ops": own["no_ops"],
        "remarks": remarks,
    }


@takes(AuditMetrics)
def audit_metrics(
    source: Any,
    *,
    reference: Any = None,
    metrics: str | Iterable[Any] | None = None,
    probes: str | Iterable[Any] | None = None,
    options: Mapping[str, Any] | None = None,
    expect: str | Iterable[str] = (),
    keep: StrPath | None = None,
    output: StrPath | None = None,
    **execution: Any,
) -> Document:
    """Damage each case at three doses, measure it, and report probe × measure.

    Parameters
    ----------
    source, reference, metrics, options, **execution : as for `evaluate`; gates are not judged
    probes : names or `Probe` objects; by default every built-in one that fits
    expect : ``"PROBE:PATH"`` pairs that must respond, or the result has not `passed`
    keep : a folder for the damaged files, their manifest and their provenance
    output, config : a folder for the reports, and a project file, as for `evaluate`

    Returns
    -------
    The audit. Its ``rows()`` hold a verdict for each probe and measure.

    Raises
    ------
    InputError : if the manifest cannot be read
    UsageError : if a probe, metric or expected measure is unknown
    """
    given = gather_cases(source, reference, Catalog(), keep)
    cases = [replace(case, expectations={}) for case in given.cases]
    chosen = choose_probes(
        listed_names(probes) if isinstance(probes, str) else probes and list(probes), cases
    )
    cases = [next((p.completed(case) for p in chosen if p.covers(case)), case) for case in cases]
    plan = plan_evaluation(cases, metrics=metrics, options=options)
    expected = list(map(_expectation, [expect] if isinstance(expect, str) else expect))
    _check_expectations(expected, chosen, plan)
    sources = [case.source for case in cases]
    too_few = _too_few(len(set(sources)))
    for message in too_few:  # before the work, which the user may then spare themselves
        warn(message)
    settings = Execution(**execution).writing_to(output)
    found = measure_variants(plan, chosen, settings, keep)
    matrix, controls = (
        {p.name: _cells(found, p, sources) for p in chosen if p.is_control == kind}
        for kind in (False, True)
    )
    rows = [row for row in found.rows if row["probe"] not in controls]
    cells = [
        {"probe": probe, "measure": path, **cell}
        for probe, own in matrix.items()
        for path, cell in own.items()
    ]
    verdicts = [
        matrix[probe].get(path, {"verdict": "not measured"})["verdict"] for probe, path in expected
    ]
    entries = {probe.name: _probe_entry(probe, found) for probe in chosen}
    warnings = [
        f"{name} changed nothing in any case"
        for name, entry in entries.items()
        if not entry["applied"]
    ]
    warnings += [finding.message for finding in given.all_findings()]
    warnings += too_few
    data: AuditData = {
        "schema_version": SCHEMA_VERSION,
        "kind": "audit",
        "cases": len(cases),
        "sources": len(set(sources)),
        "signatures": found.signatures,
        "probes": entries,
        "expectations": [
            {"expect": ":".join(pair), "verdict": v, "passed": v == "responds"}
            for pair, v in zip(expected, verdicts, strict=True)
        ],
        "errors": found.tally.errors,
        "warnings": warnings,
        "skipped": describe_skipped(given.skipped),
        "headline_measures": [
            path
            for path in dict.fromkeys([*(p for _, p in expected), *found.headlines])
            if path in found.declarations
        ],
        "matrix": matrix,
        "controls": controls,
        "duplicates": tables.duplicate_measures(rows) if rows else [],
        "tables": {
            "dose_response": tables.dose_response(rows),
            "coupling_matrix": tables.coupling_matrix(rows),
            "length_orthogonality": tables.length_orthogonality(rows),
            "baseline_reversal": tables.baseline_reversal(
                rows, [(c["probe"], c["measure"]) for c in cells if c["verdict"] == "reversed"]
            ),
            "separation_auc": tables.separation_table(rows),
        }
        if rows
        else {},
    }
    counts = ", ".join(
        f"{v} {sum(c['verdict'] == v for c in cells):,}"
        for v in ("responds", "reversed", "blind", "inconclusive")
    )
    lead = (
        f"audited {counted(len(found.declarations), 'measure')} with "
        f"{counted(len(matrix), 'probe')} on "
        f"{counted(len(cases), 'case')}; verdicts: {counts}"
    )
    verdict = audit_verdict(data)
    audit = Document(
        "music-eval audit",
        lead,
        data,
        audit_sections(data, found.declarations),
        cells,
        verdict.passed,
        verdict=verdict,
    )
    if output is not None:
        audit.write(output)
    return audit
