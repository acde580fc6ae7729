"""A distribution report's tables, and the part of it that `tabulate_runs` reads."""

from __future__ import annotations

from collections.abc import Mapping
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
    plots, rows = [], []
    for measure in (measure for measure in MEASURES if measure.headline):
        found = [
            (name, own)
            for name, block in comparisons.items()
            if (own := _summaries(block).get(measure.path))
        ]
        rows += [
            [measure.title, name, own["mean"], format_interval(own["ci95"])] for name, own in found
        ]
        if found and "." not in measure.path:
            estimates = [
                Estimate(name, own["mean"], *(own["ci95"] or (None, None))) for name, own in found
            ]
            plots.append(Estimates(measure.title, estimates, reference=0))
    return Section(
        "Intervals", [*plots, DataTable(["Measure", "System", "Value", "95 % interval"], rows)]
    )


def distribution_document(
    data: DistributionData, signature: str, cases: Mapping[str, int]
) -> Document:
    """Return the report of `compare_distributions`, given how many clips each system has."""
    comparisons = data["comparisons"]
    systems = {
        name: {f"distributions.{path}": own for path, own in _summaries(block, cases[name]).items()}
        for name, block in comparisons.items()
    }
    declared = {f"distributions.{measure.path}": measure.to_data() for measure in MEASURES}
    data["tabulation"] = {"signature": signature, "measures": declared, "systems": systems}
    overall = _table(["System"], [([name], block) for name, block in comparisons.items()])
    sections = [
        Section("Distances", [*map(Notice, data["warnings"]), overall]),
        _interval_section(comparisons),
    ]

    floors: list[list[CellValue]] = [
        [name, *floor.values()]
        for name, block in comparisons.items()
        if (floor := block.get("reference_floor"))
    ]
    if floors:
        heads = [
            "System",
            "n",
            "Against n",
            "Reference's Fréchet",
            "Reference's KAD",
            "System's Fréchet",
            "System's KAD",
        ]
        caption = (
            "Part of the reference against the rest of it: what a perfect system scores at this n."
        )
        sections.append(
            Section("The reference against itself", [DataTable(heads, floors, caption)])
        )
    for dimension, values in data["strata"].items():
        blocks = [
            ([value, name], block) for value, own in values.items() for name, block in own.items()
        ]
        sections.append(
            Section(
                f"By {dimension}",
                [
                    _table([dimension, "System"], blocks),
                    "Fréchet distances compare only at equal n.",
                ],
            )
        )
    for key, title in (
        ("suspected_copies", "Suspected copies"),
        ("outliers", "Farthest from any reference"),
    ):
        if rows := [
            [name, *item.values()]
            for name, block in comparisons.items()
            for item in flatten(block).get(key, ())
        ]:
            sections.append(
                Section(
                    title,
                    [DataTable(["System", "Clip", "Nearest reference", "Cosine distance"], rows)],
                )
            )
    if data["skipped"]:
        sections.append(
            Section(
                "Not compared", [DataTable(["What", "Why"], list(data["skipped"].items()))], True
            )
        )
    sections.append(Section("Method", [*data["notes"].values(), signature], collapsed=True))
    records = [
        {"system": name, **{k: v for k, v in flatten(block).items() if not isinstance(v, list)}}
        for name, block in comparisons.items()
    ]
    lead = f"compared {counted(len(comparisons), 'system')} against {data['reference_system']}"
    gates: list[list[CellValue]] = [
        [gate["gate"], gate["group"]["value"], gate["passed"], gate["message"]]
        for gate in data["gates"]
        if gate["group"]
    ]
    if gates:
        sections.insert(
            0, Section("Gates", [DataTable(["Gate", "System", "Passed", "Detail"], gates)])
        )
    if data["failures"]:
        failures = [Notice(text, "failure") for text in data["failures"]]
        sections.insert(0, Section("Failures", failures))
    failed = [gate for gate in data["gates"] if not gate["passed"]]
    passed = not (failed or data["failures"])
    reason = (
        f"{len(gates) - len(failed)} of {counted(len(gates), 'gate')} "
        f"{agreeing(len(gates) - len(failed), 'holds', 'hold')}."
    )
    points = [*failed_gate_points(failed), *(Point("FAIL", text) for text in data["failures"])]
    verdict = Verdict(passed, True, reason, points) if gates else None
    title = "music-eval distribution report"
    return Document(title, lead, data, sections, records, passed, verdict=verdict)
