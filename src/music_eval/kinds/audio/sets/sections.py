"""A distribution report's tables, and the part of it that `tabulate_runs` reads."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from music_eval.core.evidence import flatten
from music_eval.core.measure import Measure
from music_eval.core.views import Estimate, Estimates
from music_eval.core.wording import agreeing, counted
from music_eval.kinds.audio.sets import distributions
from music_eval.kinds.audio.sets.shapes import Distances, DistributionData
from music_eval.reports.document import Document
from music_eval.reports.sections import (
    CellValue,
    DataTable,
    Notice,
    Point,
    Section,
    Verdict,
    format_interval,
)
from music_eval.reports.verdict import failed_gate_points

MEASURES = (
    *distributions.MEASURES,
    Measure(
        "candidate_diversity_mean_cosine_distance",
        "mean cosine distance between two of the system's vectors",
        title="Diversity",
    ),
    *(
        Measure(
            measure.path.replace("prdc", "manifold"),
            f"{measure.meaning}, by cosine distance",
            direction="higher",
            title=f"Cosine {measure.title.lower()}",
        )
        for measure in distributions.MEASURES
        if measure.path.startswith("prdc.")
    ),
)
_SHOWN = [m for m in MEASURES if not m.path.startswith(("manifold.", "fad_infinity_"))]


def _summaries(block: Distances, count: int = 0) -> dict[str, dict[str, Any]]:
    flat = flatten(block)
    return {
        m.path: {"n": count, "mean": flat[m.path], "ci95": distributions.interval_of(flat, m.path)}
        for m in MEASURES
        if flat.get(m.path) is not None
    }


def _table(first: list[str], blocks: list[tuple[list[str], Distances]]) -> DataTable:
    shown = [m for m in _SHOWN if any(m.path in flatten(block) for _, block in blocks)]
    rows = [
        [
            *names,
            block["candidate_samples"],
            block["reference_samples"],
            *(flatten(block).get(m.path) for m in shown),
        ]
        for names, block in blocks
    ]
    return DataTable([*first, "n", "Reference n", *(measure.title for measure in shown)], rows)


def _interval_section(comparisons: Mapping[str, Distances]) -> Section:
    summaries = {name: _summaries(block) for name, block in comparisons.items()}
    plots: list[Estimates] = []
    rows: list[list[CellValue]] = []
    for measure in (measure for measure in MEASURES if measure.headline):
        estimates = []
        for name, by_path in summaries.items():
            if summary := by_path.get(measure.path):
                value, interval = summary["mean"], summary["ci95"]
                rows.append([measure.title, name, value, format_interval(interval)])
                estimates.append(Estimate(name, value, *(interval or (None, None))))
        if estimates and not measure.path.startswith("prdc."):
            plots.append(Estimates(measure.title, estimates, reference=0))
    table = DataTable(["Measure", "System", "Value", "95 % interval"], rows)
    return Section("Intervals", [*plots, table])


def _floor_section(comparisons: Mapping[str, Distances]) -> Iterator[Section]:
    rows: list[list[CellValue]] = [
        [name, *floor.values()]
        for name, block in comparisons.items()
        if (floor := block.get("reference_floor"))
    ]
    if rows:
        heads = ["System", "n", "Against n", "Reference's Fréchet", "Reference's KAD"]
        heads += ["System's Fréchet", "System's KAD"]
        caption = (
            "Part of the reference against the rest of it: what a perfect system scores at this n."
        )
        yield Section("The reference against itself", [DataTable(heads, rows, caption)])


def _clip_section(comparisons: Mapping[str, Distances], key: str, title: str) -> Iterator[Section]:
    rows = [
        [name, *clip.values()]
        for name, block in comparisons.items()
        for clip in flatten(block).get(key, ())
    ]
    if rows:
        heads = ["System", "Clip", "Nearest reference", "Cosine distance"]
        yield Section(title, [DataTable(heads, rows)])


def _sections(data: DistributionData, signature: str) -> Iterator[Section]:
    comparisons = data["comparisons"]
    if data["failures"]:
        yield Section("Failures", [Notice(text, "failure") for text in data["failures"]])
    gates: list[list[CellValue]] = [
        [gate["gate"], gate["group"]["value"], gate["passed"], gate["message"]]
        for gate in data["gates"]
        if gate["group"]
    ]
    if gates:
        yield Section("Gates", [DataTable(["Gate", "System", "Passed", "Detail"], gates)])
    overall = _table(["System"], [([name], block) for name, block in comparisons.items()])
    yield Section("Distances", [*map(Notice, data["warnings"]), overall])
    yield _interval_section(comparisons)
    yield from _floor_section(comparisons)
    for label, values in data["strata"].items():
        blocks = [
            ([value, name], block)
            for value, systems in values.items()
            for name, block in systems.items()
        ]
        caution = "Fréchet distances compare only at equal n."
        yield Section(f"By {label}", [_table([label, "System"], blocks), caution])
    yield from _clip_section(comparisons, "suspected_copies", "Suspected copies")
    yield from _clip_section(comparisons, "outliers", "Farthest from any reference")
    if skipped := list(data["skipped"].items()):
        yield Section("Not compared", [DataTable(["What", "Why"], skipped)], collapsed=True)
    yield Section("Method", [*data["notes"].values(), signature], collapsed=True)


def _verdict(data: DistributionData) -> Verdict:
    gates, failures = data["gates"], data["failures"]
    failed = [gate for gate in gates if not gate["passed"]]
    held = len(gates) - len(failed)
    reason = f"{held} of {counted(len(gates), 'gate')} {agreeing(held, 'holds', 'hold')}."
    points = [*failed_gate_points(failed), *(Point("FAIL", text) for text in failures)]
    return Verdict(not (failed or failures), True, reason, points)


def distribution_document(
    data: DistributionData, signature: str, cases: Mapping[str, int]
) -> Document:
    """Return the report of `compare_distributions`, given how many clips each system has."""
    comparisons = data["comparisons"]
    systems = {
        name: {
            f"distributions.{path}": summary
            for path, summary in _summaries(block, cases[name]).items()
        }
        for name, block in comparisons.items()
    }
    declared = {f"distributions.{measure.path}": measure.to_data() for measure in MEASURES}
    data["tabulation"] = {"signature": signature, "measures": declared, "systems": systems}
    records = [
        {"system": name, **{k: v for k, v in flatten(block).items() if not isinstance(v, list)}}
        for name, block in comparisons.items()
    ]
    verdict = _verdict(data)
    return Document(
        "music-eval distribution report",
        f"compared {counted(len(comparisons), 'system')} against {data['reference_system']}",
        data,
        list(_sections(data, signature)),
        records,
        verdict.passed,
        verdict=verdict if data["gates"] else None,
    )
