"""`tabulate_runs`: a paper's table of systems by measures, with no overall rank."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from music_eval.compare.deltas import SIGNIFICANT, UNCHANGED, UNCLEAR
from music_eval.core.measure import Measure
from music_eval.core.project_keywords import takes
from music_eval.core.rules import folded
from music_eval.core.text import StrPath, listed_names
from music_eval.core.views import Curve, Estimate, Estimates, Series
from music_eval.core.wording import counted
from music_eval.reports.csv_table import records_csv
from music_eval.reports.document import Document
from music_eval.reports.loading import refuse_to_replace
from music_eval.reports.sections import DataTable, Notice, Section, meanings_section
from music_eval.tabulate.columns import chosen_measures, column_decimals, column_headings
from music_eval.tabulate.commands import TabulateRuns
from music_eval.tabulate.likeness import (
    common_signatures,
    pairing_warnings,
    recipe_words,
    refuse_other_references,
    set_warnings,
)
from music_eval.tabulate.parts import Run
from music_eval.tabulate.significance import Tests, against, best_systems
from music_eval.tabulate.steps import steps_of
from music_eval.tabulate.systems import System, all_parts, gather_systems, system_called
from music_eval.tabulate.text import BEST, TIED, UNTESTED, WORSE, TableText

SCHEMA_VERSION = 1

Record = dict[str, Any]


def _standing(system: System, path: str, best: System | None, tests: Tests) -> str | None:
    if best is None or not system.can_be_marked(path):
        return None
    if system.mean(path) == best.mean(path):
        return BEST
    test = tests.get((system.name, path), {})
    if test.get("of_set") and test["p_value"] is None:  # even if the shared sources gave a tie
        return UNTESTED
    verdict = test.get("verdict")
    if verdict in (UNCLEAR, UNCHANGED, "better"):  # on shared sources alone, the order may turn
        return TIED
    return WORSE if verdict in SIGNIFICANT else UNTESTED


def _record(system: System, path: str, measure: Measure, test: Mapping[str, Any]) -> Record:
    part = system.part_with(path)
    summary = part.summaries[path] if part else None
    low, high = (summary and summary["ci95"]) or (None, None)
    return {
        "system": system.name,
        "measure": path,
        "unit": measure.unit,
        "direction": measure.direction,
        "n": summary["n"] if summary else 0,
        "missing": summary["missing"] if summary else 0,
        "mean": summary["mean"] if summary else None,
        "ci95_low": low,
        "ci95_high": high,
        "paired_sources": test.get("sources"),
        **{key: test.get(key) for key in ("mean_delta", "p_adjusted", "verdict")},
        "signature": part.signatures[path.partition(".")[0]] if part else None,
    }


def _plots(records: Sequence[Record], steps: Mapping[str, float]) -> Iterator[Curve | Estimates]:
    for path in dict.fromkeys(record["measure"] for record in records):
        column = [record for record in records if record["measure"] == path]
        ends = {record[key] for record in column for key in ("mean", "ci95_low", "ci95_high")}
        if len(column) > 1 and len(ends - {None}) < 2:  # the table says all that a plot could
            continue
        title, unit = column[0]["title"], column[0]["unit"]
        series = [record for record in column if record["system"] in steps]
        series.sort(key=lambda record: steps[record["system"]])
        if series:
            x = [steps[record["system"]] for record in series]
            y, low, high = ([r[key] for r in series] for key in ("mean", "ci95_low", "ci95_high"))
            yield Curve(title, [Series(title, x, y, low, high, "line+points")], "step", unit)
        if len(series) < len(column):
            rows = [Estimate(r["system"], r["mean"], r["ci95_low"], r["ci95_high"]) for r in column]
            yield Estimates(title, rows, unit)


@takes(TabulateRuns)
def tabulate_runs(
    runs: Mapping[str, Run | Sequence[Run]] | Mapping[int, Run],
    *,
    measures: str | Iterable[str] = (),
    by: str | None = None,
    baseline: str | int | None = None,
    systems: str | Iterable[str] = (),
    titles: Mapping[str, str] | Iterable[str] | str = (),
    digits: int | Mapping[str, int] | Iterable[str] | str | None = None,
    intervals: bool = True,
    output: StrPath | None = None,
    config: StrPath | bool | None = None,
) -> Document:
    """Join reports into one table, with a row for each system and a column for each measure.

    Parameters
    ----------
    runs : name or step → a report of `evaluate`, `compare_distributions` or
        `analyze_listening_study`, or its file or folder; or a list of such reports on one system
    measures : the full paths of the columns, in order; by default those that were requested
        or gated, and the headline measures in which the systems differ most
    by : a label whose values are the systems; by default ``system``, where it has several
    baseline : the system that the others are tested against; by default the first
    systems : the rows to show, in order; by default all, with checkpoints by rising step
    titles : path → the heading of its column
    digits : decimals, for all columns or by path; by default those that the intervals support
    intervals : print each value's 95 % interval beside it
    output : a folder for the reports, table.csv, table.md and table.tex
    config : a project file, as for `evaluate`

    Returns
    -------
    A `Document` whose `rows` have one record per system and measure.

    Raises
    ------
    MusicEvalError : for an unknown name, a damaged report, or a metric whose settings differ
        between systems
    """
    rows = gather_systems(runs, by and folded(by))
    for given in runs.values():
        refuse_to_replace(output, *(given if isinstance(given, list | tuple) else [given]))
    named = (system_called(name, rows) for name in listed_names(systems))
    rows = list(dict.fromkeys(named)) or rows
    chosen = chosen_measures(rows, listed_names(measures))
    headings, decimals = column_headings(titles, chosen), column_decimals(digits, chosen)
    signatures = common_signatures(rows, chosen)
    refuse_other_references(rows, chosen)
    first = next((system for system in rows if system.competes), rows[0])
    if baseline not in (None, ""):
        first = system_called(str(baseline), rows)
    best, steps = best_systems(rows, chosen), steps_of([system.name for system in rows])
    tests = against(rows, dict.fromkeys(chosen, first), chosen)
    tests_of_best = against(rows, best, chosen)
    cells = {
        system.name: [
            {
                **_record(system, path, measure, tests.get((system.name, path), {})),
                "title": headings[path],
                "standing": _standing(system, path, best.get(path), tests_of_best),
                "step": steps.get(system.name),
            }
            for path, measure in chosen.items()
        ]
        for system in rows
    }
    records = [record for row in cells.values() for record in row]
    samples = {
        path: part.sample for part in all_parts(rows) if part.sample for path in part.summaries
    }
    warnings = list(dict.fromkeys([*pairing_warnings(rows, first), *set_warnings(rows, headings)]))
    recipes = list(map(recipe_words, signatures))
    text = TableText(cells, chosen, first.name, decimals, intervals, samples, recipes, warnings)
    document = Document(
        "music-eval table",
        f"tabulated {counted(len(rows), 'system')} by {counted(len(chosen), 'measure')}",
        {
            "schema_version": SCHEMA_VERSION,
            "kind": "table",
            "baseline": first.name,
            "rows": records,
            "warnings": warnings,
        },
        [
            Section("Systems", [*map(Notice, warnings), text.plain(), *_plots(records, steps)]),
            meanings_section(chosen),
            Section("Signatures", [DataTable(["Metric and settings"], [[s] for s in signatures])]),
        ],
        records,
        attachments={
            "table.csv": "".join(records_csv(lambda: records)),
            "table.md": text.markdown(signatures),
            "table.tex": text.latex(signatures),
        },
    )
    if output is not None:
        document.write(output)
    return document
