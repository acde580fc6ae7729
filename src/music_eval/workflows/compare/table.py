"""`tabulate_runs`: a paper's table of systems by measures, with no overall rank."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.measure import Measure
from music_eval.core.metric import signature_differences
from music_eval.core.rules import folded
from music_eval.core.text import listed_names
from music_eval.core.views import Estimate, Estimates
from music_eval.reports.csv_table import records_csv
from music_eval.reports.document import Document
from music_eval.reports.latex import latex_table
from music_eval.reports.markdown import escape, table_head, table_row
from music_eval.reports.overview import short_names
from music_eval.reports.sections import DataTable, Section, format_number
from music_eval.stats.bootstrap import source_codes
from music_eval.workflows.compare.deltas import SIGNIFICANT, Paired, describe_deltas
from music_eval.workflows.compare.systems import Run, System, gather_systems

SCHEMA_VERSION = 1
_ARROWS = {"higher": " ↑", "lower": " ↓", "neither": ""}
_MOST_DEFAULT_MEASURES = 8


def _chosen(systems: Sequence[System], asked: Sequence[str]) -> dict[str, Measure]:
    known = {path: s.declarations[path] for s in systems for path in s.summaries}
    for path in asked:
        if path not in known:
            raise UsageError(f"no run has a number for {quoted(path)}{suggestion(path, known)}")
    headlines = list(dict.fromkeys(p for s in systems for p in s.headlines if p in known))
    return {path: known[path] for path in asked or headlines[:_MOST_DEFAULT_MEASURES]}


def _signatures(systems: Sequence[System], paths: Iterable[str]) -> dict[str, str]:
    """Return the metrics' signatures; a column must mean the same in every row."""
    first: dict[str, System] = {}
    for metric in dict.fromkeys(path.partition(".")[0] for path in paths):
        for system in (system for system in systems if metric in system.signatures):
            other = first.setdefault(metric, system)
            if other.signatures[metric] != system.signatures[metric]:
                why = signature_differences(other.signatures[metric], system.signatures[metric])
                raise UsageError(
                    f"{quoted(other.name)} and {quoted(system.name)} ran {metric} differently "
                    f"({why}); run them alike, or leave its measures out"
                )
    return {metric: system.signatures[metric] for metric, system in first.items()}


def _against(
    baseline: System, others: Sequence[System], measures: dict[str, Measure]
) -> dict[str, dict[str, Any]]:
    """Return each system's paired test against the baseline, pairing the means of sources."""
    means = {s.name: [s.source_means(path) for path in measures] for s in (baseline, *others)}
    sources = sorted({source for column in means[baseline.name] for source in column})
    if not sources or not others:
        return {}
    values = {
        name: np.array([[column.get(source, np.nan) for column in columns] for source in sources])
        for name, columns in means.items()
    }
    before, codes = values[baseline.name], source_codes(sources)
    nothing = np.zeros(before.shape, bool)
    parts = [Paired(measures, before, values[s.name], nothing, codes) for s in others]
    return dict(zip((s.name for s in others), describe_deltas(parts), strict=True))


def _record(system: System, path: str, measure: Measure, test: Mapping[str, Any]) -> dict[str, Any]:
    summary = system.summaries.get(path, {})
    low, high = summary.get("ci95") or (None, None)
    return {
        "system": system.name,
        "measure": path,
        "unit": measure.unit,
        "direction": measure.direction,
        "n": summary.get("n", 0),
        "missing": summary.get("missing", 0),
        "mean": summary.get("mean"),
        "ci95_low": low,
        "ci95_high": high,
        "paired_sources": test.get("pairs"),
        **{key: test.get(key) for key in ("mean_delta", "p_adjusted", "verdict")},
        "signature": system.signatures.get(path.partition(".")[0]),
    }


def _cell(record: Mapping[str, Any], usual_count: int) -> str | None:
    if record["mean"] is None:
        return None
    text = format_number(record["mean"])
    if record["ci95_low"] is not None:
        text += f" [{format_number(record['ci95_low'])}, {format_number(record['ci95_high'])}]"
    text = text.replace("-", "−") + "†" * (record["verdict"] in SIGNIFICANT)
    if record["missing"]:
        return f"{text} (n = {record['n']}, {record['missing']} missing)"
    return text + (f" (n = {record['n']})" if record["n"] != usual_count else "")


def _table(
    rows: Mapping[str, list[dict[str, Any]]], measures: dict[str, Measure], baseline: str
) -> DataTable:
    heads = [
        name + (f" ({measure.unit})" if measure.unit else "") + _ARROWS[measure.direction]
        for name, measure in zip(short_names(list(measures)), measures.values(), strict=True)
    ]
    cells = []
    for name, records in rows.items():
        count = max(record["n"] for record in records)
        cells.append([name, count, *(_cell(record, count) for record in records)])
    caption = "Means with 95 % intervals. ↑ higher is better, ↓ lower is better. "
    if any(record["verdict"] for records in rows.values() for record in records):
        caption += (
            f"† differs from {baseline}: sign-flip test paired by source, p ≤ 0.05 adjusted "
            "over the table."
        )
    else:
        caption += "No paired test: no two systems share sources."
    return DataTable(["System", "n", *heads], cells, caption)


def tabulate_runs(
    runs: Mapping[str, Run],
    *,
    measures: str | Iterable[str] = (),
    by: str | None = None,
    baseline: str | None = None,
) -> Document:
    """Return a table of systems by measures; `write` adds table.csv, table.md and table.tex.

    Parameters
    ----------
    runs : name → a report of `evaluate` or `compare_distributions`, or its file or folder
    measures : full paths; by default the first headline measures
    by : a label whose values are the systems
    baseline : the system that the others are tested against; by default the first
    """
    systems = gather_systems(runs, by and folded(by))
    chosen = _chosen(systems, listed_names(measures))
    if not chosen:
        raise UsageError("the runs have no numeric measure to tabulate")
    signatures = _signatures(systems, chosen)
    names = [system.name for system in systems]
    baseline = baseline or names[0]
    if baseline not in names:
        raise UsageError(f"no system is called {quoted(baseline)}; they are {', '.join(names)}")
    others = [system for system in systems if system.name != baseline]
    tests = _against(systems[names.index(baseline)], others, chosen)
    rows = {
        s.name: [_record(s, p, m, tests.get(s.name, {}).get(p, {})) for p, m in chosen.items()]
        for s in systems
    }
    records = [record for own in rows.values() for record in own]
    table = _table(rows, chosen, baseline)
    plots = [
        Estimates(
            path,
            [
                Estimate(r["system"], r["mean"], r["ci95_low"], r["ci95_high"], note=r["unit"])
                for r in records
                if r["measure"] == path
            ],
        )
        for path in chosen
    ]
    recipes = list(dict.fromkeys(signatures.values()))
    markdown = table_head(table.columns, table.rows) + "".join(map(table_row, table.rows))
    notes = "".join(f"\n{escape(line)}\n" for line in (table.caption, *recipes))
    return Document(
        "music-eval table",
        f"tabulated {len(systems)} system(s) by {len(chosen)} measure(s)",
        {"schema_version": SCHEMA_VERSION, "kind": "table", "baseline": baseline, "rows": records},
        [
            Section("Systems", [table, *plots]),
            Section("Signatures", [DataTable(["Metric and settings"], [[r] for r in recipes])]),
        ],
        records,
        attachments={
            "table.csv": "".join(records_csv(lambda: records)),
            "table.md": markdown + notes,
            "table.tex": latex_table(table, comments=recipes),
        },
    )
